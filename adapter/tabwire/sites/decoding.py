"""What decoders share. Bytes in, a `Reply` written, no I/O, and the same result for every way of cutting the bytes."""

from abc import ABC, abstractmethod
from codecs import BOM_UTF8
from typing import Any

from tabwire.contract.errors import Reason, Refusal
from tabwire.sites.reply import Reply
from tabwire.sites.shapes import load

MAX_FRAME_BYTES = 16 * 2**20
MAX_STREAM_BYTES = 512 * 2**20


def check_frame(size: int) -> None:
    if size > MAX_FRAME_BYTES:
        raise Refusal(
            Reason.SITE_ERROR,
            f"The stream was cut at a frame of over {MAX_FRAME_BYTES:,} bytes.",
            step="limit",
        )


class Decoder(ABC):
    """Reads one response body. It never raises: a failure ends the reply with a named error."""

    def __init__(self, reply: Reply) -> None:
        self.reply = reply
        self._size = 0

    def feed(self, data: bytes) -> None:
        self._size += len(data)
        if self._size > MAX_STREAM_BYTES:
            self._give_up(
                Refusal(Reason.SITE_ERROR, f"The stream was cut at {MAX_STREAM_BYTES:,} bytes.", step="limit")
            )
        try:
            if not self.reply.over:
                self._feed(data)
        except Refusal as refusal:
            self._give_up(refusal)

    def close(self) -> None:
        """The body has ended, and was not cut."""
        try:
            if not self.reply.over:
                self._close()
        except Refusal as refusal:
            self._give_up(refusal)

    def _give_up(self, refusal: Refusal) -> None:
        self.reply.fail(refusal)
        self.reply.over = True

    @abstractmethod
    def _feed(self, data: bytes) -> None: ...

    @abstractmethod
    def _close(self) -> None: ...


class Lines:
    """Whole lines out of pieces, ending in LF or CRLF."""

    def __init__(self) -> None:
        self.rest = bytearray()

    def feed(self, data: bytes) -> list[bytes]:
        *whole, rest = data.split(b"\n")
        if whole:
            whole[0] = bytes(self.rest) + whole[0]
            self.rest.clear()
        self.rest += rest
        check_frame(len(self.rest))
        return [line.removesuffix(b"\r") for line in whole]


class EventStream(Decoder):
    """Server-sent events with one line of data each, or the JSON document that a site sends instead to refuse."""

    def __init__(self, reply: Reply) -> None:
        super().__init__(reply)
        self._lines = Lines()
        self._name = ""
        self._started = False
        self._document: bytearray | None = None

    @abstractmethod
    def _event(self, name: str, data: bytes) -> None: ...

    @abstractmethod
    def _refusal(self, document: Any) -> None: ...

    def _feed(self, data: bytes) -> None:
        for line in self._lines.feed(data):
            if not self.reply.over:
                self._line(line)

    def _close(self) -> None:
        rest = bytes(self._lines.rest)
        # A last frame without its line end may be half a frame.
        if not rest.startswith(b"data:") or rest.endswith(b"}"):
            self._line(rest)
        if self._document is not None:
            self._refusal(load(bytes(self._document)))

    def _line(self, line: bytes) -> None:
        if not self._started and (line := line.removeprefix(BOM_UTF8).lstrip()):
            self._started = True
            self._document = bytearray() if line.startswith(b"{") else None
        if self._document is not None:
            self._document += line
            check_frame(len(self._document))
            return
        field, _, value = line.partition(b":")
        if field == b"data":
            self._event(self._name, value)
        elif field == b"event":
            self._name = value.strip().decode(errors="replace")
        elif not line:
            self._name = ""
        elif field not in (b"", b"id", b"retry"):
            self.reply.puzzled = True
