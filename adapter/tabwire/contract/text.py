"""Text as people save it: UTF-8, or what a byte order mark says. Standard library only: the subprocess uses it."""

import codecs

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Iterator

UNDECODABLE = "\udc00"
# UTF-32's mark starts with UTF-16's, so it comes first.
_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
}

codecs.register_error("tabwire-mark", lambda error: (UNDECODABLE, error.end))


def decode_text(data: bytes) -> str:
    """Raises UnicodeError for anything else."""
    return require_text(data.decode(_encoding_of(data)))


def require_text(text: str) -> str:
    """No text holds NUL, and nearly all UTF-16 without its mark would pass for UTF-8 that does."""
    if "\0" in text or UNDECODABLE in text:
        raise UnicodeError("neither UTF-8 nor marked as UTF-16 or UTF-32")
    return text


def decode_stream(chunks: Iterable[bytes]) -> Iterator[str]:
    """Bad bytes become UNDECODABLE, so that only their own line need be refused."""
    chunks, start = iter(chunks), b""
    while any(mark.startswith(start) and mark != start for mark in _MARKS) and (more := next(chunks, b"")):
        start += more
    decoder = codecs.getincrementaldecoder(_encoding_of(start))("tabwire-mark")
    yield decoder.decode(start)
    yield from map(decoder.decode, chunks)
    yield decoder.decode(b"", final=True)


def _encoding_of(start: bytes) -> str:
    return next((name for mark, name in _MARKS.items() if start.startswith(mark)), "utf-8-sig")
