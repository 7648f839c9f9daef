"""Serves the page and the system's noVNC on loopback, and carries VNC between its WebSocket and the display."""

import asyncio
import secrets
import socket
import sys
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import closing, contextmanager, suppress
from functools import partial
from pathlib import Path

import hypercorn
import hypercorn.asyncio
from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import FileResponse, Response
from starlette.routing import Mount, Route, WebSocketRoute
from starlette.staticfiles import StaticFiles
from starlette.websockets import WebSocket, WebSocketDisconnect

from tabwire.viewer.door import Door

_HERE = Path(__file__).parent
_PAGE_HEADERS = {
    "content-security-policy": "default-src 'self'; style-src 'unsafe-inline'; img-src data:; frame-ancestors 'none'",
    "cache-control": "no-store",
}


@contextmanager
def viewer(listener: socket.socket, novnc: Path, vnc_socket: str, done: Callable[[], None]) -> Iterator[str]:
    """Yields the URL that opens it, once. It is served from a thread, so that the caller can wait on other things."""
    path, port = f"/{secrets.token_urlsafe(24)}", listener.getsockname()[1]

    async def finish(_: Request) -> Response:
        done()
        return Response(status_code=204)

    routes = [
        Route("/", lambda _: FileResponse(_HERE / "page.html", headers=_PAGE_HEADERS)),
        Route("/page.js", lambda _: FileResponse(_HERE / "page.js")),
        Route("/done", finish, methods=["POST"]),
        WebSocketRoute("/vnc", partial(_carry, vnc_socket)),
        Mount("/novnc", StaticFiles(directory=novnc, follow_symlink=True)),
    ]
    door = Door(Starlette(routes=[Mount(path, routes=routes)]), path)
    settings = hypercorn.Config.from_mapping(
        bind=[f"fd://{listener.detach()}"], errorlog=None, include_server_header=False, graceful_timeout=0.5
    )
    closed: Future[None] = Future()

    async def serve() -> None:
        # Connections that are cut as it closes are not the person's concern.
        asyncio.get_running_loop().set_exception_handler(lambda *_: None)
        await hypercorn.asyncio.serve(door, settings, shutdown_trigger=lambda: asyncio.wrap_future(closed))  # type: ignore[arg-type]

    thread = threading.Thread(target=lambda: asyncio.run(serve()), daemon=True)
    thread.start()
    try:
        yield f"http://127.0.0.1:{port}/?token={door.token}"
    finally:
        closed.set_result(None)
        thread.join(2)


async def _carry(vnc_socket: str, page: WebSocket) -> None:
    if sys.platform == "win32":
        raise NotImplementedError("There is no virtual display on Windows.")
    reader, writer = await asyncio.open_unix_connection(vnc_socket)
    await page.accept()

    async def to_the_page() -> None:
        with suppress(OSError, RuntimeError, WebSocketDisconnect):
            while data := await reader.read(2**16):
                await page.send_bytes(data)
            await page.close()

    showing = asyncio.create_task(to_the_page())
    try:
        with closing(writer), suppress(OSError):
            async for data in page.iter_bytes():
                writer.write(data)
                await writer.drain()
    finally:
        showing.cancel()
