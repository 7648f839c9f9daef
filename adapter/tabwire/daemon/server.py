"""The daemon: it serves the private channel until it is stopped, idle, or outdated."""

import asyncio
import json
import os
import re
import signal
import sys
import time
from contextlib import suppress
from importlib import import_module
from pathlib import Path

import structlog

from tabwire.contract.frames import EXIT, MAKING_WAY, READY, REFUSED
from tabwire.core.service import Core
from tabwire.daemon import logs
from tabwire.hosts import stdio
from tabwire.hosts.link import Link
from tabwire.ipc import lock
from tabwire.system.signals import on_signals
from tabwire.system.streams import accepting
from tabwire.version import VERSION

log = structlog.get_logger()

# Each has `async def serve(core, link) -> int`, and is imported when it is first spoken.
DIALECTS = {
    "stdio": stdio.__name__,
    "login": "tabwire.hosts.login",
    "doctor": "tabwire.hosts.doctor",
    "openclaw": "tabwire.hosts.openclaw.dialect",
    "acp": "tabwire.hosts.acp.dialect",
    "serve": "tabwire.hosts.http.server",
}
# How long answers that are under way may take, after a stop and when a newer version is waiting.
_GRACE_SECONDS = 10
_HAND_OVER_SECONDS = 30


def _release(version: str) -> list[int]:
    return [int(number) for number in re.findall(r"\d+", version)[:3]]


class Daemon:
    def __init__(self, home: str) -> None:
        self._home = home
        self._core = Core(Path(home))
        self._idle_seconds = float(os.environ.get("TABWIRE_IDLE_SECONDS") or 1800)
        self._connections: set[asyncio.StreamWriter] = set()
        self._links: set[Link] = set()
        self._last_used = time.monotonic()
        self._leaving = asyncio.Event()
        # One for each way of being told to leave. The first to end lets the daemon go.
        self._drains: dict[float, asyncio.Task[None]] = {}
        self._drained = asyncio.Event()

    async def serve(self, listener: int) -> None:
        with on_signals(lambda: self._leave(_GRACE_SECONDS), signal.SIGTERM, signal.SIGINT):
            async with accepting(self._home, listener, self._connected):
                lock.sign(self._home)
                self._core.start()
                log.info("Daemon started", pid=os.getpid(), version=VERSION)
                await self._until_unneeded()
                await self._drained.wait()
            await self._core.close()
            log.info("Daemon stopped")

    async def _until_unneeded(self) -> None:
        while not self._leaving.is_set():
            rest = self._last_used + self._idle_seconds - time.monotonic()
            if self._connections or self._core.has_work:
                rest = self._idle_seconds
            if rest <= 0:
                self._leave(0)
            with suppress(TimeoutError):
                await asyncio.wait_for(self._leaving.wait(), rest)

    def _leave(self, grace: float) -> None:
        self._leaving.set()
        if grace not in self._drains:
            self._drains[grace] = drain = asyncio.create_task(self._core.drain(grace))
            drain.add_done_callback(lambda _: self._drained.set())

    def _make_way(self, version: str) -> None:
        if not self._leaving.is_set():
            log.info("Making way for a newer version", version=version)
            for link in self._links:
                link.write(MAKING_WAY)
            self._leave(_HAND_OVER_SECONDS)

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
            self._leave(_GRACE_SECONDS)
            writer.write(READY)
            # The caller learns that the process has gone when this connection ends with it.
            await asyncio.Event().wait()
        # A caller that would start no daemon only wants a look at this one, even as it leaves.
        if hello.get("start", True):
            if _release(hello["version"]) > _release(VERSION):
                self._make_way(hello["version"])
            if self._leaving.is_set():
                return
        try:
            name = DIALECTS[hello["dialect"]]
            dialect = import_module(name) if name in sys.modules else await asyncio.to_thread(import_module, name)
        except KeyError, ImportError:
            cause = f"The running daemon, tabwire {VERSION}, cannot speak '{hello['dialect']}'."
            writer.write(REFUSED + f"{cause} Run: tabwire stop, and then your command again.\n".encode())
            return
        writer.write(READY)
        self._links.add(link := Link(reader, writer, hello["options"]))
        try:
            link.write(EXIT + b"%d" % await dialect.serve(self._core, link))
            await link.drain()
        finally:
            self._links.discard(link)
            link.close()


async def run(home: str, listener: int) -> None:
    logs.configure()
    await Daemon(home).serve(listener)
    # Connections that are still open hold nothing that needs finishing.
    os._exit(0)
