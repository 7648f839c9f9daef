"""Writing an answer out: whole, or as server-sent events."""

import asyncio
from collections.abc import AsyncIterator, Iterable
from typing import Protocol

from starlette.responses import Response, StreamingResponse
from starlette.types import Send

from tabwire.core.service import as_refusal
from tabwire.hosts.web.answering import Answer, Answering, Delta
from tabwire.hosts.web.failures import Failure, json_response

_HEARTBEAT_SECONDS = 15


class Shape(Protocol):
    """One API's way to put an answer."""

    def whole(self, answer: Answer) -> object: ...
    def opening(self) -> Iterable[bytes]: ...
    def delta(self, delta: Delta) -> Iterable[bytes]: ...
    def closing(self, answer: Answer) -> Iterable[bytes]: ...
    def failed(self, failure: Failure) -> Iterable[bytes]: ...


async def deliver(answering: Answering, shape: Shape, *, stream: bool) -> Response:
    """A stream begins only with its first piece, so that a failure before it has its own status."""
    headers = {"x-request-id": answering.id}
    if answering.session_id:
        headers["x-session-id"] = answering.session_id.encode().decode("latin-1")
    try:
        piece = await anext(answering.pieces)
        if stream:
            return _EventStream(_events(piece, answering.pieces, shape), 200, headers | {"cache-control": "no-store"})
        while not isinstance(piece, Answer):
            piece = await anext(answering.pieces)
    except Failure as failure:
        failure.headers |= headers
        raise
    return json_response(shape.whole(piece), 200, headers)


async def _events(piece: Delta | Answer, rest: AsyncIterator[Delta | Answer], shape: Shape) -> AsyncIterator[bytes]:
    before = b"".join(shape.opening())
    try:
        while not isinstance(piece, Answer):
            yield before + b"".join(shape.delta(piece))
            before, piece = b"", await anext(rest)
        yield before + b"".join(shape.closing(piece))
    except Exception as error:
        yield b"".join(shape.failed(error if isinstance(error, Failure) else Failure.of_refusal(as_refusal(error))))


class _EventStream(StreamingResponse):
    media_type = "text/event-stream"

    async def stream_response(self, send: Send) -> None:
        async def beat() -> None:
            while True:
                await asyncio.sleep(_HEARTBEAT_SECONDS)
                await send({"type": "http.response.body", "body": b": waiting\n\n", "more_body": True})

        beating = asyncio.create_task(beat())
        try:
            await super().stream_response(send)
        finally:
            beating.cancel()
