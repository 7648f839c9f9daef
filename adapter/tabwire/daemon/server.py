"""The daemon: it serves the private socket until it is stopped, idle, or outdated."""

import asyncio
import gc
import json
import os
import re
import signal
import socket
import sys
import time
from contextlib import suppress
from importlib import import_module
from pathlib import Path

import structlog

from tabwire.contract.frames import EXIT, READY
from tabwire.core.accounts import HOUR
from tabwire.core.service import Core
from tabwire.daemon import logs
from tabwire.hosts import stdio
from tabwire.hosts.link import Link
from tabwire.version import VERSION

log = structlog.get_logger()

# Each has `async def serve(core, link) -> int`, and is imported when it is first spoken.
DIALECTS = {
    "stdio": stdio.__name__,
    "login": "tabwire.hosts.login",
    "doctor": "tabwire.hosts.doctor",
    "openclaw": "tabwire.hosts.openclaw.dialect",
    "acp": "tabwire.hosts.acp.dialect",
    "serve": "tabwire.hosts.web.dialect",
}
_GRACE_SECONDS = 10


def _release(version: str) -> list[int]:
    return [int(number) for number in re.findall(r"\d+", version)[:3]]


class Daemon:
    def __init__(self, home: str) -> None:
        self._core = Core(Path(home))
        self._idle_seconds = float(os.environ.get("TABWIRE_IDLE_SECONDS") or 1800)
        self._connections: set[asyncio.StreamWriter] = set()
        self._last_used = time.monotonic()
        # Its result is how long running turns may take to finish; None is as long as they need.
        self._stopping: asyncio.Future[float | None] = asyncio.get_running_loop().create_future()

    async def serve(self, listener: socket.socket) -> None:
        for number in (signal.SIGTERM, signal.SIGINT):
            asyncio.get_running_loop().add_signal_handler(number, self._stop, _GRACE_SECONDS)
        server = await asyncio.start_unix_server(self._connected, sock=listener)
        self._core.start()
        log.info("Daemon started", pid=os.getpid(), version=VERSION)
        while not self._stopping.done():
            rest = self._last_used + self._idle_seconds - time.monotonic()
            if self._connections or self._core.turns.running or self._core.upkeep.due < time.time() + HOUR:
                rest = self._idle_seconds
            if rest <= 0:
                break
            await asyncio.wait([self._stopping], timeout=rest)
        server.close()
        await self._core.drain(self._stopping.result() if self._stopping.done() else 0)
        await self._core.close()
        log.info("Daemon stopped")

    def _stop(self, grace: float | None) -> None:
        if not self._stopping.done():
            self._stopping.set_result(grace)

    async def _connected(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self._connections.add(writer)
        try:
            with suppress(ConnectionError, json.JSONDecodeError):
                await self._converse(reader, writer)
        finally:
            self._connections.discard(writer)
            self._last_used = time.monotonic()
            writer.close()

    async def _converse(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        hello = json.loads(await reader.readline())
        if hello["dialect"] == "stop":
            self._stop(_GRACE_SECONDS)
            writer.write(READY)
            # The caller learns that the process has gone when this connection ends with it.
            await asyncio.Event().wait()
        if _release(hello["version"]) > _release(VERSION):
            self._stop(None)
        if self._stopping.done():
            return
        name = DIALECTS[hello["dialect"]]
        dialect = import_module(name) if name in sys.modules else await asyncio.to_thread(import_module, name)
        writer.write(READY)
        link = Link(reader, writer, hello["options"])
        link.write(EXIT + b"%d" % await dialect.serve(self._core, link))
        await link.drain()


def run(home: str, listener: int) -> None:
    async def main() -> None:
        logs.configure()
        await Daemon(home).serve(socket.socket(fileno=listener))
        # Connections that are still open hold nothing that needs finishing.
        os._exit(0)

    # For Playwright's driver, whose heap otherwise grows by 70 MB before it is collected.
    os.environ["NODE_OPTIONS"] = "--max-semi-space-size=2"
    # What the imports made lives for ever, so collections need not walk it.
    gc.freeze()
    gc.enable()
    asyncio.run(main())
