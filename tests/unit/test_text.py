"""Input is UTF-8, or what its byte order mark says. Nothing is guessed."""

import pytest

from tabwire.contract.text import UNDECODABLE, decode_stream, decode_text

TEXT = "你好, é 😊\n"


def byte_by_byte(data):
    return "".join(decode_stream(bytes([byte]) for byte in data))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be"])
def test_a_mark_names_the_encoding_however_the_bytes_are_cut(encoding):
    data = f"\ufeff{TEXT}".encode(encoding)

    assert decode_text(data) == byte_by_byte(data) == TEXT


@pytest.mark.parametrize("text", ["你好\n", "hello"])
@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be", "utf-32-le"])
def test_wide_text_without_its_mark_is_refused(text, encoding):
    with pytest.raises(UnicodeError):
        decode_text(text.encode(encoding))


def test_in_a_stream_bad_bytes_spoil_only_their_own_line():
    assert byte_by_byte(b"caf\xe9\nok\n\xe4") == f"caf{UNDECODABLE}\nok\n{UNDECODABLE}"
    assert byte_by_byte(b"") == ""
