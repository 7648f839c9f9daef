"""Running the application on a socket, and ending that in a bounded time."""

import asyncio
import socket

import hypercorn
import hypercorn.asyncio
from starlette.types import ASGIApp, Receive, Scope, Send

from tabwire.contract.requests import MAX_REQUEST_BYTES

_GRACE_SECONDS = 1


async def serve_until(closing: asyncio.Event, app: ASGIApp, listener: socket.socket) -> None:
    """Hypercorn waits for every connection before its own time limit begins, so open requests are ended here."""
    requests: set[asyncio.Task[None]] = set()

    async def noting(scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "lifespan" and (task := asyncio.current_task()):
            requests.add(task)
            task.add_done_callback(requests.discard)
        await app(scope, receive, send)

    async with asyncio.TaskGroup() as tasks:
        serving = tasks.create_task(hypercorn.asyncio.serve(noting, _Settings(listener), shutdown_trigger=closing.wait))  # type: ignore[arg-type]
        await closing.wait()
        await asyncio.wait([serving], timeout=_GRACE_SECONDS)
        for request in requests:
            request.cancel()
        # A connection whose client does not read can never finish closing.
        await asyncio.wait([serving], timeout=_GRACE_SECONDS)
        serving.cancel()


class _Settings(hypercorn.Config):
    errorlog = None
    include_server_header = False
    # Longer than clients keep an idle connection, so that it is never closed under a new request.
    keep_alive_timeout = 120
    # With a bound, the unread body of a refused request would fill the queue and hang its connection.
    max_app_queue_size = 0
    websocket_max_message_size = MAX_REQUEST_BYTES

    def __init__(self, listener: socket.socket) -> None:
        self._listener = listener

    def create_sockets(self) -> hypercorn.config.Sockets:
        return hypercorn.config.Sockets([], [self._listener], [])
