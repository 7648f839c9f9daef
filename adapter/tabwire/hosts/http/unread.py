"""A request that is answered before its body has been read.

Hypercorn then closes the connection without saying so. That resets a client which is still writing, and fails the
next request of one that is not.
"""

from starlette.datastructures import Headers, MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from tabwire.hosts.http.body import MAX_BODY_BYTES


class UnreadBodies:
    """Discards the rest of the body first or, if it is over the limit, announces the close."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        declared, size, more = int(Headers(scope=scope).get("content-length", 0)), 0, True

        async def counting() -> Message:
            nonlocal size, more
            message = await receive()
            size, more = size + len(message.get("body", b"")), message.get("more_body", False)
            return message

        async def after_the_body(message: Message) -> None:
            if message["type"] == "http.response.start":
                while more and max(declared, size) <= MAX_BODY_BYTES:
                    await counting()
                if more:
                    MutableHeaders(scope=message)["connection"] = "close"
            await send(message)

        return await self._app(scope, counting, after_the_body)
