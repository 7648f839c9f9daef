"""A response body with its shape kept and its content gone. Whatever no rule allows is masked.

Text becomes a run of "x" of the same length, and ids become counters, so the body still decodes as it did.
"""

import json
import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from typing import Any

_NAME = re.compile(r"[a-z][a-z_-]{0,47}(?:[A-Z][a-z]+){0,5}(?:_?v?[0-9])?|[0-9]{1,3}")
_SSE_LINE = re.compile(r"(data: ?|id: ?|retry: ?|event: ?)?(.*)", re.DOTALL)
_EVENT_NAME = re.compile(r"[A-Z_]{1,40}|[a-z_.-]{1,40}")
_NOT_SYNTAX = re.compile(r"""[^ \t\r\n{}\[\]()<>:,"'|~=/]""")
# Smaller numbers are states, indexes and error codes; larger ones can be ids, times or places.
_SMALL = 10_000
_LARGEST_CODE = 10**9
_DEEPEST = 64


@dataclass(frozen=True)
class AllowList:
    # For each key, a pattern for the parts of its text that stay. A list's items go by the list's key.
    words: Mapping[str, str]
    # Keys whose whole number stays, up to nine digits.
    codes: Collection[str] = ()
    # Keys whose text is the site's own JSON. Never one that holds a prompt or an answer: those can be JSON too.
    documents: Collection[str] = ()
    # Ids that no key marks as such. The first group is a prefix, which stays.
    ids: str | None = None


@dataclass
class Redactor:
    allowed: AllowList
    _aliases: dict[str, int] = field(default_factory=dict)

    def event_stream(self, body: bytes) -> bytes:
        """Server-sent events, or the JSON document that a site sends in their place."""
        text = body.decode("utf-8-sig", "replace")
        if text.lstrip().startswith("{"):
            return self.document(text).encode()
        return "\n".join(map(self._sse_line, text.split("\n"))).encode()

    def document(self, text: str, depth: int = 0) -> str:
        try:
            value = json.loads(text)
        except ValueError, RecursionError:
            return outline(text)
        return as_json(self.value(value, "", depth))

    def value(self, value: Any, key: str = "", depth: int = 0) -> Any:
        if depth > _DEEPEST:
            return None
        if isinstance(value, dict):
            return {self._key(name): self.value(inner, name, depth + 1) for name, inner in value.items()}
        if isinstance(value, list):
            return [self.value(item, key, depth + 1) for item in value]
        if isinstance(value, str):
            return self.document(value, depth + 1) if key in self.allowed.documents else self.text(value, key)
        if isinstance(value, float):
            return 0.0
        if isinstance(value, int) and abs(value) >= (_LARGEST_CODE if key in self.allowed.codes else _SMALL):
            return self._alias(str(value))
        return value

    def text(self, text: str, key: str = "") -> str:
        if key.endswith("_id") and text not in ("", "0"):
            return str(self._alias(text))
        if self.allowed.ids and (found := re.fullmatch(self.allowed.ids, text)):
            return f"{found[1]}{self._alias(text):016}"
        pieces, position = [], 0
        for kept in re.finditer(self.allowed.words[key], text) if key in self.allowed.words else ():
            pieces += ["x" * (kept.start() - position), kept[0]]
            position = kept.end()
        return "".join(pieces) + "x" * (len(text) - position)

    def _key(self, name: str) -> str:
        """Field names stay, since a renamed field is what a repair must see. A key can also be an id."""
        return name if _NAME.fullmatch(name) else f"key{self._alias(name)}"

    def _alias(self, original: str) -> int:
        return self._aliases.setdefault(original, _SMALL + len(self._aliases))

    def _sse_line(self, line: str) -> str:
        content = line.removesuffix("\r")
        parts = _SSE_LINE.fullmatch(content)
        assert parts
        name, rest = parts[1] or "", parts[2]
        if name.startswith("data"):
            rest = self.document(rest)
        elif not (name.startswith("event") and _EVENT_NAME.fullmatch(rest)):
            rest = outline(rest)
        return name + rest + line[len(content) :]


def outline(text: str) -> str:
    """Of text in no known format, only the punctuation stays."""
    return _NOT_SYNTAX.sub("x", text)


def as_json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"))


def one_of(*words: str) -> str:
    """A pattern for text that is exactly one of `words`."""
    return rf"\A(?:{'|'.join(map(re.escape, words))})\Z"
