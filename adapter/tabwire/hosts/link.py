"""The daemon's end of one connection, as a dialect sees it."""

import asyncio
import codecs
import json
from collections.abc import AsyncIterator, Callable
from contextlib import suppress
from itertools import count
from typing import Any

from tabwire.contract.frames import KEEP, PROMISE
from tabwire.contract.requests import MAX_REQUEST_BYTES

# Marks undecodable bytes with a lone surrogate, so that only their own line is refused.
codecs.register_error("tabwire-mark", lambda error: ("\udc00", error.end))


class Link:
    def __init__(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter, options: dict[str, Any]) -> None:
        self.options = options
        self._reader = reader
        self._writer = writer
        self._keys = count()

    async def lines(self) -> AsyncIterator[bytes | None]:
        """Each line that is not blank, in UTF-8; None for one that is over the limit, which is skipped unread."""
        line: bytearray | None = bytearray()
        async for data in self._as_utf8():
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

    def write(self, line: bytes) -> None:
        """`line` has no line end. Writing to a caller that has gone does nothing."""
        if not self._writer.is_closing():
            self._writer.write(line + b"\n")

    async def drain(self) -> None:
        with suppress(ConnectionError):
            await self._writer.drain()

    def promise(self, if_the_daemon_dies: bytes) -> Callable[[bytes], None]:
        """Returns the function that writes the real closing line in its place."""
        key = b"%d " % next(self._keys)
        self.write(PROMISE + key + if_the_daemon_dies)
        return lambda line: self.write(KEEP + key + line)

    async def _as_utf8(self) -> AsyncIterator[bytes]:
        with suppress(ConnectionError):
            data = await self._reader.read(2**18)
            decoder = codecs.getincrementaldecoder(json.detect_encoding(data))("tabwire-mark")
            while data:
                yield decoder.decode(data).encode(errors="surrogatepass")
                data = await self._reader.read(2**18)
            yield b"\n"
