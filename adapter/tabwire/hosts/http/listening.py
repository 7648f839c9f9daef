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

_GRACE_SECONDS = 1
_RETRY_SECONDS = 0.1


async def serve_until(closing: asyncio.Event, app: ASGIApp, listener: socket.socket) -> None:
    """No `asyncio.Server`: a client that it is accepting as it closes gets neither an answer nor an end."""
    loop, wrapped = asyncio.get_running_loop(), ASGIWrapper(cast(Any, app))
    settings, context = _Settings(), WorkerContext(None)
    answering, transports = set[asyncio.Task[None]](), set[asyncio.WriteTransport]()

    async def answer(client: socket.socket) -> None:
        reader, writer = await asyncio.open_connection(sock=client)
        transports.add(writer.transport)
        try:
            await _Connection(wrapped, loop, settings, context, LifespanState({}), reader, writer).run()
        finally:
            transports.discard(writer.transport)

    async def accept() -> None:
        while True:
            try:
                client, _ = await loop.sock_accept(listener)
            except OSError:
                # The client has gone already, or there is no file descriptor to spare for now.
                await asyncio.sleep(_RETRY_SECONDS)
                continue
            answering.add(task := asyncio.create_task(answer(client)))
            task.add_done_callback(answering.discard)

    async def let_them_end() -> None:
        if answering:
            await asyncio.wait(answering, timeout=_GRACE_SECONDS)

    with listener:
        listener.setblocking(False)
        async with asyncio.TaskGroup() as tasks:
            accepting = tasks.create_task(accept())
            await closing.wait()
            accepting.cancel()
    await context.terminated.set()
    await let_them_end()
    for transport in transports:
        transport.abort()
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
