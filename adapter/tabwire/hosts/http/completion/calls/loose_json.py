"""JSON with the slips that have only one reading.

Libraries that repair JSON also guess: they close a string that was cut off, and drop an unknown escape's backslash.
"""

import json
import re
from typing import Any

_TOKEN = re.compile(
    r"""\s*+(?:(?P<string>"(?:[^"\\]++|\\.)*+"|'(?:[^'\\]++|\\.)*+')|(?P<word>[\w.+$-]++)|(?P<mark>[\[\]{}:,：，]))""",
    re.DOTALL,
)
_SAME = {"True": "true", "False": "false", "None": "null", "：": ":", "，": ","}
_ESCAPE = re.compile(r"\\(u[0-9a-fA-F]{4}|.)", re.DOTALL)
_JSON_ESCAPES = frozenset('"\\/bfnrt')
# Valid JSON, but what was meant is a Windows path, a LaTeX command or a regular expression's word boundary.
_SWALLOWED = re.compile(r"[\b\f]|(?:\A[a-z]|(?<!\w)[C-Z]):(?:[\t\r]\w|\n[a-z]{1,40}[.\t\r\\]\w)")
_PATH_KEY = re.compile(r"(?:path|file|filename|dir|directory|folder|cwd)\"\Z", re.IGNORECASE)
_BACKSLASHES = "a string has a single backslash that can be read in two ways (write each one as \\\\)"


class Unreadable(Exception):
    """Its text says what was wrong, in words for the model."""


def value_at(text: str, start: int, closer: re.Pattern[str] | None = None) -> tuple[Any, int]:
    """The object or array that begins at `start`, and its end. Its last brace may be left out before `closer`."""
    tokens: list[str] = []
    depth, objects, position = 0, 0, start
    while depth or not tokens:
        found = _TOKEN.match(text, position)
        if not found:
            # With an object among the arguments, the brace could be missing from either.
            if depth == 1 and objects == 2 and tokens[-1] == "}" and closer and closer.match(text, position):
                tokens.append("}")
                break
            raise Unreadable("its JSON is cut off or malformed")
        position, token = found.end(), found[found.lastgroup or 0]
        if found["string"]:
            token = _string(token, tokens[-2] if len(tokens) > 1 and tokens[-1] == ":" else "")
        token = _SAME.get(token, token)
        if token == ":" and tokens and tokens[-1].isidentifier():
            tokens[-1] = f'"{tokens[-1]}"'
        elif token in ("}", "]") and len(tokens) > 2 and tokens[-1] == ",":
            tokens.pop()
        depth += (token in ("{", "[")) - (token in ("}", "]"))
        objects += token == "{"
        tokens.append(token)
    return strictly(" ".join(tokens)), position


def whole_value(text: str) -> Any:
    value, end = value_at(text, 0)
    if text[end:].strip():
        raise Unreadable("there is more after its JSON")
    return value


def strictly(text: str) -> Any:
    try:
        value = json.loads(text, strict=False, object_pairs_hook=_without_repeats)
        # This refuses NaN, numbers that overflow and half a surrogate pair.
        json.dumps(value, allow_nan=False, ensure_ascii=False).encode()
    except ValueError, RecursionError:
        raise Unreadable("its JSON is malformed") from None
    return value


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(value := dict(pairs)) < len(pairs):
        raise Unreadable("its JSON has the same key twice")
    return value


def _string(token: str, key: str) -> str:
    inner = token[1:-1]
    if token[0] == "'":
        inner = re.sub(r'\\.|"', lambda found: {"\\'": "'", '"': '\\"'}.get(found[0], found[0]), inner, flags=re.DOTALL)
    escapes = set(_ESCAPE.findall(inner))
    if unknown := {escape for escape in escapes if len(escape) == 1} - _JSON_ESCAPES:
        # Before a letter it can only be a backslash. Before punctuation it may be Markdown's.
        if unknown != escapes or not all(map(str.isalnum, unknown)):
            raise Unreadable(_BACKSLASHES)
        return json.dumps(inner)
    if escapes & set("bfnrt"):
        value = strictly(f'"{inner}"')
        if _SWALLOWED.search(value) or (_PATH_KEY.search(key[-16:]) and " " not in value):
            raise Unreadable(_BACKSLASHES)
    return f'"{inner}"'
