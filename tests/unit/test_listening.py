"""tabwire's HTTP server and the stand-ins' both tell an application that its client has gone."""

import asyncio
import socket
from contextlib import asynccontextmanager, suppress

import pytest

from tabwire.hosts.http.listening import serve_until
from tabwire_standin.listener import Listener

HEAD = b"POST / HTTP/1.1\r\nhost: localhost\r\ncontent-length: 2\r\n\r\n"


@asynccontextmanager
async def served(app):
    listener, closing = socket.create_server(("127.0.0.1", 0)), asyncio.Event()
    serving = asyncio.create_task(serve_until(closing, app, listener))
    yield listener.getsockname()[1]
    closing.set()
    await serving


@pytest.mark.parametrize("server", [served, Listener], ids=["tabwire", "stand-ins"])
@pytest.mark.parametrize("body", [b"{}", b"{"], ids=["whole request", "half a request"])
def test_a_client_that_closes_its_connection_cleanly_has_gone(run_async, server, body):
    async def ask_and_leave():
        asked, gone = asyncio.Event(), asyncio.Event()

        async def app(scope, receive, send):
            if scope["type"] == "http":
                while (await receive())["type"] != "http.disconnect":
                    asked.set()
                gone.set()

        async with server(app) as port:
            _, client = await asyncio.open_connection("127.0.0.1", port)
            client.write(HEAD + body)
            await asked.wait()
            client.close()
            return await asyncio.wait_for(gone.wait(), 30)

    assert run_async(ask_and_leave())


@pytest.mark.parametrize("steps", range(5))
def test_a_client_that_connects_as_the_server_closes_is_not_left_waiting(run_async, steps):
    async def connect_at_the_last_moment():
        async with served(None) as port:
            await asyncio.sleep(0)
            await asyncio.sleep(0)
            client = socket.create_connection(("127.0.0.1", port), timeout=30)
            for _ in range(steps):
                await asyncio.sleep(0)
        with client, suppress(ConnectionError):
            return await asyncio.to_thread(client.recv, 1)
        return b""

    assert run_async(connect_at_the_last_moment()) == b""
