"""Writing a completion out, whole or as server-sent events, for as long as its client is there."""

import asyncio
import math
from collections.abc import AsyncIterator, Iterable, Iterator, Mapping
from contextlib import AsyncExitStack, suppress

from pydantic_core import to_json
from starlette.requests import HTTPConnection, Request
from starlette.responses import Response
from starlette.types import Receive, Scope, Send

from tabwire.hosts.http import openai_fields
from tabwire.hosts.http.completion.completion import Completion
from tabwire.hosts.http.completion.failures import Failure
from tabwire.hosts.http.completion.pieces import Answer, Delta, Piece
from tabwire.hosts.http.messages import output as anthropic
from tabwire.hosts.http.output import Output, StreamedOutput

_HEARTBEAT_SECONDS = 5
# Long enough for a cold browser to find that it is signed out, which then has its own status.
_SILENCE_SECONDS = 25


def json_response(value: object, status: int = 200, headers: Mapping[str, str] | None = None) -> Response:
    return Response(to_json(value), status, headers, "application/json")


def error_response(failure: Failure, request: HTTPConnection, headers: Mapping[str, str] | None = None) -> Response:
    is_anthropic = request.scope["path"].startswith("/v1/messages") or "anthropic-version" in request.headers
    advice = {"x-should-retry": str(failure.retryable).lower()}
    if failure.retry_after:
        advice["retry-after"] = str(math.ceil(failure.retry_after))
    body = (anthropic if is_anthropic else openai_fields).error_of(failure)
    return json_response(body, failure.status, {**advice, **(headers or {})})


class Delivery(Response):
    """It leaves the completion when the answer is out, or the client has gone."""

    def __init__(self, completion: Completion, output: Output, *, stream: bool) -> None:
        self._completion = completion
        self._output = output
        self._stream = stream
        self._attendance = AsyncExitStack()
        self._refused: Failure | None = None
        self._begun = asyncio.Event()
        self._writing = asyncio.Lock()
        self._ending = False

    async def admit(self, closing: AsyncExitStack) -> None:
        """It takes over what `closing` has to do."""
        try:
            await closing.enter_async_context(self._completion)
        except Failure as failure:
            # Its traceback holds the whole request.
            self._refused = failure.with_traceback(None)
        self._attendance = closing.pop_all()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        self._send, request = send, Request(scope, receive)
        async with self._attendance, asyncio.TaskGroup() as tasks:
            writing = tasks.create_task(self._write_out(request))
            watching = tasks.create_task(_until_gone(receive))
            await asyncio.wait([writing, watching], return_when=asyncio.FIRST_COMPLETED)
            watching.cancel()
            # The server also reports a disconnect from within the last write, which must then run to its end.
            if not self._ending:
                writing.cancel()

    async def _pieces(self) -> AsyncIterator[Piece]:
        if self._refused:
            raise self._refused
        async for piece in self._completion.pieces():
            yield piece

    async def _write_out(self, request: Request) -> None:
        try:
            if self._stream and isinstance(self._output, StreamedOutput):
                return await self._write_events(self._output)
            [answer] = [piece async for piece in self._pieces() if isinstance(piece, Answer)]
            headers = self._identify()
            response = json_response(self._output.whole(answer), 200, headers)
        except Failure as failure:
            response = error_response(failure, request, self._identify())
        self._ending = True
        return await response(request.scope, request.receive, self._send)

    async def _write_events(self, output: StreamedOutput) -> None:
        """The stream begins with its first piece, or with a wait, so that an earlier failure has its own status."""
        beating = asyncio.create_task(self._beat(output))
        try:
            async for piece in self._pieces():
                if isinstance(piece, Delta):
                    await self._write(output, output.delta(piece))
                elif isinstance(piece, Answer):
                    await self._write(output, output.closing(piece), last=True)
                elif piece.reason != "browser":
                    await self._write(output, _heartbeat(output))
        except Failure as failure:
            if not (self._begun.is_set() or output.opens_for(failure)):
                raise
            await self._write(output, output.failed(failure), last=True)
        finally:
            beating.cancel()

    async def _beat(self, output: StreamedOutput) -> None:
        with suppress(TimeoutError):
            async with asyncio.timeout(_SILENCE_SECONDS):
                await self._begun.wait()
        while True:
            await asyncio.sleep(_HEARTBEAT_SECONDS)
            await self._write(output, _heartbeat(output))

    async def _write(self, output: StreamedOutput, events: Iterable[bytes], *, last: bool = False) -> None:
        """`events` is lazy, since they are numbered as they are made."""
        async with self._writing:
            if self._ending:
                return
            opening, self._ending = b"", last
            if not self._begun.is_set():
                self._begun.set()
                headers = self._identify() | {"content-type": "text/event-stream", "cache-control": "no-store"}
                raw = [(name.encode(), value.encode("latin-1")) for name, value in headers.items()]
                await self._send({"type": "http.response.start", "status": 200, "headers": raw})
                opening = b"".join(output.opening(self._completion.input_tokens))
            await self._send({"type": "http.response.body", "body": opening + b"".join(events), "more_body": not last})

    def _identify(self) -> dict[str, str]:
        self._output.turn_id = turn_id = self._completion.id
        session = self._completion.session_id
        named = {"x-session-id": session.encode().decode("latin-1")} if session else {}
        return {"x-request-id": turn_id, "request-id": turn_id} | named


def _heartbeat(output: StreamedOutput) -> Iterator[bytes]:
    yield output.heartbeat()


async def _until_gone(receive: Receive) -> None:
    while (await receive())["type"] != "http.disconnect":
        pass
