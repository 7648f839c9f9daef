"""Gemini's three stream forms: the channel in protobuf, the channel in JSON, and StreamGenerate."""

import codecs
import re
from typing import Any

from tabwire.contract.errors import changed
from tabwire.sites.decoding import Decoder, Lines, check_frame
from tabwire.sites.gemini import facts
from tabwire.sites.gemini.fields import Array, Fields, Protobuf
from tabwire.sites.gemini.markup import GrowingText
from tabwire.sites.gemini.payload import read_payload, status_refusal
from tabwire.sites.gemini.rows import result_of, rows_in
from tabwire.sites.reply import Reply
from tabwire.sites.shapes import at, list_at, load

_UNITS = "utf-16-le"
_LONGEST_HEADER = 16
_HEADER = re.compile(r"\s*([0-9]{1,9})\r?\n")
_HEADER_SO_FAR = re.compile(r"\s*[0-9]{0,9}\r?")


class GeminiStream(Decoder):
    def __init__(self, reply: Reply) -> None:
        super().__init__(reply)
        self._is_channel: bool | None = None
        self._text = GrowingText()
        self._lines = Lines()
        self._utf8 = codecs.getincrementaldecoder("utf-8")("replace")
        # The channel's lengths count UTF-16 units, so its frames wait in that encoding.
        self._units = bytearray()

    def _feed(self, data: bytes) -> None:
        if self._is_channel is None:
            if not (data := data.lstrip(codecs.BOM_UTF8 + b" \r\n")):
                return
            self._is_channel = not data.startswith(b")")
        if self._is_channel:
            self._feed_channel(data)
        else:
            for line in self._lines.feed(data):
                self._read_rows(line)

    def _close(self) -> None:
        if self._lines.rest.endswith(b"]]"):
            self._read_rows(bytes(self._lines.rest))

    def _read_rows(self, line: bytes) -> None:
        for row in () if self.reply.over else rows_in(line, "stream"):
            if (payload := result_of(row, "stream")) is not None:
                read_payload(Array(payload), self.reply, self._text)
            self.reply.over |= at(row, 0) == "e"

    def _feed_channel(self, data: bytes) -> None:
        units = self._units
        units += self._utf8.decode(data).encode(_UNITS)
        while units and not self.reply.over:
            start = units[: 2 * _LONGEST_HEADER].decode(_UNITS, "replace")
            if not (header := _HEADER.match(start)):
                if _HEADER_SO_FAR.fullmatch(start) and len(start) < _LONGEST_HEADER:
                    return
                raise changed("stream", "the channel's framing is not as expected")
            check_frame(int(header[1]))
            end = 2 * (header.end() + int(header[1]))
            if len(units) < end:
                return
            frame = units[2 * header.end() : end].decode(_UNITS, "replace")
            del units[:end]
            for item in list_at(load(frame)):
                if not self.reply.over:
                    self._read_item(at(item, 1))

    def _read_item(self, content: Any) -> None:
        if status := at(content, "__sm__", "status", 0, 0):
            raise status_refusal([status] if isinstance(status, dict) else status)
        message = at(content, 0)
        if message == "close":
            self.reply.over = True
        elif message not in ("noop", "c"):
            self._read_message(Protobuf.from_base64(message, "stream") if isinstance(message, str) else Array(message))

    def _read_message(self, message: Fields) -> None:
        if payload := message.at(facts.SNAPSHOT).at(facts.SNAPSHOT_PAYLOAD):
            read_payload(payload, self.reply, self._text)
        elif message.at(facts.END_OF_TURN):
            self.reply.over = True
        elif not message.at((0,)):
            self.reply.puzzled = True
