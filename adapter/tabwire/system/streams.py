"""The channel under asyncio: the daemon's accepting end, and a client's streams."""

import asyncio
import sys
from collections.abc import AsyncIterator, Callable, Coroutine
from contextlib import asynccontextmanager, suppress
from typing import Any

from tabwire.system.channel import Channel

type Streams = tuple[asyncio.StreamReader, asyncio.StreamWriter]
type Connected = Callable[[asyncio.StreamReader, asyncio.StreamWriter], Coroutine[Any, Any, None]]

if sys.platform == "win32":
    from tabwire.system.named_pipe import instance, name_in

    # asyncio's own pipe server takes neither an access list nor an inherited pipe, hence the loop's inner methods.

    async def open_streams(channel: Channel, limit: int) -> Streams:
        loop: Any = asyncio.get_running_loop()
        reader, ready = asyncio.StreamReader(limit), loop.create_future()
        protocol = asyncio.StreamReaderProtocol(reader)
        transport = loop._make_duplex_pipe_transport(channel, protocol, ready)
        await ready
        return reader, asyncio.StreamWriter(transport, protocol, reader, loop)

    @asynccontextmanager
    async def accepting(home: str, inherited: int, connected: Connected) -> AsyncIterator[None]:
        loop: Any = asyncio.get_running_loop()

        async def accept(name: str, waiting: Channel) -> None:
            while True:
                # A caller that has come and gone leaves a pipe that reads as ended.
                with suppress(OSError):
                    await loop._proactor.accept_pipe(waiting)
                taken, waiting = waiting, instance(name)
                loop._make_duplex_pipe_transport(taken, asyncio.StreamReaderProtocol(asyncio.StreamReader(), connected))

        name = name_in(home)
        task = asyncio.create_task(accept(name, instance(name)))
        # It has served to keep its caller waiting. A virtual environment's launcher holds a copy of it too, so
        # closing it would end no connection: the caller is sent away, and calls again.
        with Channel(inherited) as first:
            first.disconnect()
        try:
            yield
        finally:
            task.cancel()

else:
    import os
    import signal

    from tabwire.system.unix_socket import SOCKET, listen

    async def open_streams(channel: Channel, limit: int) -> Streams:
        return await asyncio.open_unix_connection(sock=channel, limit=limit)

    @asynccontextmanager
    async def accepting(home: str, inherited: int, connected: Connected) -> AsyncIterator[None]:
        asked = asyncio.Event()
        asyncio.get_running_loop().add_signal_handler(signal.SIGURG, asked.set)
        server = await asyncio.start_unix_server(connected, sock=Channel(fileno=inherited))

        async def listen_again() -> None:
            nonlocal server
            while await asked.wait():
                asked.clear()
                if not os.path.exists(os.path.join(home, SOCKET)):
                    server.close()
                    with suppress(OSError):
                        server = await asyncio.start_unix_server(connected, sock=listen(home))

        task = asyncio.create_task(listen_again())
        try:
            yield
        finally:
            task.cancel()
            # A caller that is being accepted as the server closes would get neither an answer nor an end.
            for listener in server.sockets:
                server.get_loop().remove_reader(listener.fileno())
            await asyncio.sleep(0)
            server.close()
