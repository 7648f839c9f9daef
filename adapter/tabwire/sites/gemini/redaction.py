"""What of a Gemini response may go into a diagnosis bundle. Its fields have no names, so no free text stays."""

import json
import re
from base64 import b64encode
from collections.abc import Iterator
from typing import Any

from google.protobuf.empty_pb2 import Empty
from google.protobuf.message import DecodeError
from google.protobuf.unknown_fields import UnknownFieldSet

from tabwire.sites.gemini import facts
from tabwire.sites.gemini.fields import bytes_of
from tabwire.sites.redaction import AllowList, Redactor, as_json, one_of, outline
from tabwire.sites.shapes import at, list_at, text_at

_WORDS = ("wrb.fr", "er", "e", "di", "af.httprm", "xsrf", "noop", "c", "close", facts.NOT_A_TOKEN)
_ALLOWED = AllowList(words={"": one_of(*_WORDS, *facts.CANNED_FAILURES)}, ids=r"(c_|r_|rc_)[0-9a-f]+")
_HEADER = re.compile(r"\s*[0-9]{1,9}\r?\n")
_CONTROL = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f]")
_VARINT, _BYTES = 0, 2
_DEEPEST = 32


def redact(body: bytes) -> bytes:
    redactor, text = Redactor(_ALLOWED), body.decode("utf-8-sig", "replace")
    if text.lstrip().startswith(")"):
        return "\n".join(_rows(line, redactor) for line in text.split("\n")).encode()
    return "".join(_frames(text, redactor)).encode()


def _rows(line: str, redactor: Redactor) -> str:
    try:
        rows = json.loads(line)
    except ValueError, RecursionError:
        return outline(line)
    masked = redactor.value(rows)
    for position, row in enumerate(list_at(rows)):
        if at(row, 0) == "wrb.fr" and (payload := text_at(row, 2)):
            masked[position][2] = redactor.document(payload)
    return as_json(masked)


def _frames(text: str, redactor: Redactor) -> Iterator[str]:
    """Masking changes a frame's length, so each is counted afresh."""
    position, reader = 0, json.JSONDecoder()
    while header := _HEADER.match(text, position):
        try:
            items, position = reader.raw_decode(text, header.end())
        except ValueError, RecursionError:
            yield header[0]
            position = header.end()
            break
        frame = as_json([_item(item, redactor) for item in list_at(items)])
        yield f"{len(frame)}\n{frame}"
    yield outline(text[position:])


def _item(item: Any, redactor: Redactor) -> Any:
    masked, message = redactor.value(item), text_at(item, 1, 0)
    if message and message not in _WORDS:
        try:
            masked[1][0] = b64encode(_protobuf(bytes_of(message), redactor)).decode()
        except ValueError:
            masked[1][0] = "x"
    if status := list_at(item, 1, "__sm__", "status"):
        masked[1] = {"__sm__": {"status": redactor.value(status)}}
    return masked


def _protobuf(data: bytes, redactor: Redactor, depth: int = 0) -> bytes:
    """With no schema, bytes are text if they read as text, unless they start as a message with a first field does."""
    text = data.decode(errors="replace")
    reads_as_text = "\ufffd" not in text and not _CONTROL.search(text)
    try:
        if depth > _DEEPEST or (reads_as_text and not text.startswith("\n")):
            raise DecodeError
        message = Empty.FromString(data)
    except DecodeError:
        return redactor.text(text).encode()
    fields, masked = UnknownFieldSet(message), bytearray()
    for field in map(fields.__getitem__, range(len(fields))):
        if field.wire_type == _BYTES:
            inner = _protobuf(field.data, redactor, depth + 1)
            masked += _varint(field.field_number << 3 | _BYTES) + _varint(len(inner)) + inner
        elif field.wire_type == _VARINT and not reads_as_text:
            masked += _varint(field.field_number << 3) + _varint(redactor.value(field.data))
    return bytes(masked)


def _varint(number: int) -> bytes:
    return bytes([number]) if number < 0x80 else bytes([number & 0x7F | 0x80]) + _varint(number >> 7)
