"""Carrying the SDK's messages over a link, with exactly one response for each request."""

import asyncio
from collections import defaultdict, deque
from collections.abc import Callable
from typing import Any

from acp import RequestError, run_agent
from pydantic_core import from_json, to_json

from tabwire.contract.errors import Reason
from tabwire.contract.requests import MAX_REQUEST_BYTES
from tabwire.core.service import Core
from tabwire.hosts.acp.agent import Agent
from tabwire.hosts.acp.errors import NOT_TO_BE_RETRIED, error
from tabwire.hosts.link import Link

_DAEMON_DIED = error(
    Reason.INTERRUPTED,
    "The daemon stopped before it could answer. A prompt may have been sent: load the session to see.",
    code=NOT_TO_BE_RETRIED,
)


async def serve(core: Core, link: Link) -> int:
    # The SDK answers "method not found" for whatever an agent leaves out of its protocol.
    agent: Any = Agent(core, link)
    await run_agent(agent, _Transport(link))
    return 0


class _Transport:
    def __init__(self, link: Link) -> None:
        self._link = link
        self._lines = link.lines()
        self._unanswered: defaultdict[bytes, deque[Callable[[bytes], None]]] = defaultdict(deque)
        self._answered = asyncio.Event()

    async def receive(self) -> dict[str, Any] | None:
        async for line in self._lines:
            try:
                message = _decode(line)
            except RequestError as problem:
                self._link.write(_failure(None, problem))
                await self._link.drain()
                continue
            if message.get("method") is not None and "id" in message:
                close = self._link.promise(_failure(message["id"], _DAEMON_DIED))
                self._unanswered[to_json(message["id"])].append(close)
            return message
        # At the end of input the SDK drops the requests in flight, so it hears of the end after them.
        while self._unanswered:
            self._answered.clear()
            await self._answered.wait()
        return None

    async def send(self, message: dict[str, Any]) -> None:
        if "method" in message:
            self._link.write(to_json(message))
        else:
            key = to_json(message["id"])
            self._unanswered[key].popleft()(to_json(message))
            if not self._unanswered[key]:
                del self._unanswered[key]
            self._answered.set()
        await self._link.drain()

    async def close(self) -> None:
        """The daemon closes the link."""


def _decode(line: bytes | None) -> dict[str, Any]:
    if line is None:
        raise RequestError.invalid_request({"details": f"A line can have at most {MAX_REQUEST_BYTES:,} bytes."})
    try:
        message = from_json(line, allow_inf_nan=False)
    except ValueError as problem:
        raise RequestError.parse_error({"details": f"The line is not JSON in UTF-8: {problem}."}) from None
    if not isinstance(message, dict) or not isinstance(message.get("method"), str):
        raise RequestError.invalid_request({"details": "A line must be one JSON object with a 'method'."})
    return message


def _failure(request_id: object, problem: RequestError) -> bytes:
    return to_json({"jsonrpc": "2.0", "id": request_id, "error": problem.to_error_obj()})
