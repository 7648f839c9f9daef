"""The daemon's end of one connection, as a dialect sees it."""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from itertools import count
from typing import Any

from tabwire.contract.frames import END_OF_INPUT, KEEP, PROMISE
from tabwire.contract.requests import MAX_REQUEST_BYTES

_READ_BYTES = 2**18
_READ_AHEAD = 16


class Link:
    """Reads ahead of the dialect, so that a caller's going is seen even while nobody asks for a line."""

    def __init__(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter, options: dict[str, Any]) -> None:
        self.options = options
        self._writer = writer
        self._keys = count()
        self._input: asyncio.Queue[bytes] = asyncio.Queue(_READ_AHEAD)
        self._gone = asyncio.Event()
        self._reading = asyncio.create_task(self._read(reader))

    async def gone(self) -> None:
        """Returns once the connection has closed. A caller that has only ended its input has not gone."""
        await self._gone.wait()

    @asynccontextmanager
    async def while_present(self) -> AsyncIterator[None]:
        """The block is left early if the caller goes."""

        async def expire() -> None:
            await self.gone()
            limit.reschedule(0)

        watching = asyncio.create_task(expire())
        try:
            async with asyncio.timeout(None) as limit:
                yield
        except TimeoutError:
            if not limit.expired():
                raise
        finally:
            watching.cancel()

    async def lines(self) -> AsyncIterator[bytes | None]:
        """Each line that is not blank, until the caller ends its input or goes.

        None stands for a line that is over the limit, which is skipped unread.
        """
        line: bytearray | None = bytearray()
        while data := await self._input.get():
            *ended, rest = data.replace(b"\r", b"\n").split(b"\n")
            for position, piece in enumerate((*ended, rest)):
                if line is not None:
                    line += piece
                    if len(line) > MAX_REQUEST_BYTES:
                        line = None
                        yield None
                if position < len(ended):
                    if line and not line.isspace():
                        yield bytes(line)
                    line = bytearray()
        # The end stays, for whoever asks next.
        self._input.put_nowait(b"")

    def write(self, line: bytes) -> None:
        """`line` has no line end. Writing to a caller that has gone does nothing."""
        if not self._writer.is_closing():
            self._writer.write(line + b"\n")

    async def drain(self) -> None:
        with suppress(OSError):
            await self._writer.drain()

    def promise(self, if_the_daemon_dies: bytes) -> Callable[[bytes], None]:
        """Returns the function that writes the real closing line in its place."""
        key = b"%d " % next(self._keys)
        self.write(PROMISE + key + if_the_daemon_dies)
        return lambda line: self.write(KEEP + key + line)

    def close(self) -> None:
        self._reading.cancel()

    async def _read(self, reader: asyncio.StreamReader) -> None:
        ended = False
        with suppress(OSError):
            while data := await reader.read(_READ_BYTES):
                if not ended:
                    text, end, _ = data.partition(END_OF_INPUT)
                    if ended := bool(end):
                        # Only now is a last line without its line end known to be whole.
                        await self._input.put(text + b"\n")
                    await self._input.put(b"" if ended else text)
        self._gone.set()
        if not ended:
            await self._input.put(b"")
