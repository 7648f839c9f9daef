"""Running the application on a socket, and ending that in a bounded time."""

import asyncio
import socket
from typing import Any, cast

from hypercorn.app_wrappers import ASGIWrapper
from hypercorn.asyncio.tcp_server import TCPServer
from hypercorn.asyncio.worker_context import WorkerContext
from hypercorn.config import Config
from hypercorn.events import Closed
from hypercorn.typing import LifespanState
from starlette.types import ASGIApp

from tabwire.contract.requests import MAX_REQUEST_BYTES
from tabwire.system.streams import close_server

_GRACE_SECONDS = 1


async def serve_until(closing: asyncio.Event, app: ASGIApp, listener: socket.socket) -> None:
    loop, wrapped = asyncio.get_running_loop(), ASGIWrapper(cast(Any, app))
    settings, context, connections = _Settings(), WorkerContext(None), set[asyncio.Task[None]]()

    def accept(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        connection = _Connection(wrapped, loop, settings, context, LifespanState({}), reader, writer)
        connections.add(task := asyncio.create_task(connection.run()))
        task.add_done_callback(connections.discard)

    async def let_them_end() -> None:
        if connections:
            await asyncio.wait(connections, timeout=_GRACE_SECONDS)

    server = await asyncio.start_server(accept, sock=listener)
    await closing.wait()
    await close_server(server)
    await context.terminated.set()
    await let_them_end()
    server.abort_clients()
    await let_them_end()


class _Connection(TCPServer):
    """Hypercorn goes on answering a client that has closed cleanly. Its waiting message would then be sent."""

    async def _read_data(self) -> None:
        await super()._read_data()
        await self.protocol.handle(Closed())


class _Settings(Config):
    errorlog = None
    include_server_header = False
    # Longer than clients keep an idle connection, so that it is never closed under a new request.
    keep_alive_timeout = 120
    # With a bound, the unread body of a refused request would fill the queue and hang its connection.
    max_app_queue_size = 0
    websocket_max_message_size = MAX_REQUEST_BYTES
