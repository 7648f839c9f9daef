"""Text files as people save them. Standard library only: the subprocess uses it."""

import json


def decode_text(data: bytes) -> str:
    """UTF-8, UTF-16 or UTF-32, with or without a byte order mark. A legacy code page is never guessed."""
    return data.decode(json.detect_encoding(data))
