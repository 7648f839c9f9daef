"""A DeepSeek answer is one JSON document, built by patches whose path and operation are inherited."""

from typing import Any

from tabwire.contract.errors import changed
from tabwire.sites.deepseek import facts
from tabwire.sites.reply import Reply
from tabwire.sites.shapes import at, list_at, number_at, text_at

_MAX_NESTING = 16
_TEXT_KEYS = ("content", "thinking_content")


class _Pieces(list[str]):
    """A string that is being appended to; joining it at each token would be quadratic."""


def _text(holder: Any, key: str) -> str:
    value = at(holder, key)
    return "".join(value) if isinstance(value, _Pieces) else text_at(holder, key)


def texts_of(message: Any) -> tuple[str, str]:
    """The text and the thinking of a message. Old clients get a flat one, without fragments."""
    fragments = list_at(message, "fragments")
    text = [_text(part, "content") for part in fragments if text_at(part, "type") in facts.ANSWER_FRAGMENTS]
    thinking = [_text(part, "content") for part in fragments if text_at(part, "type") == facts.THINKING_FRAGMENT]
    return _text(message, "content") + "".join(text), _text(message, "thinking_content") + "".join(thinking)


class Cursor:
    """The current path and operation of a stream or a batch. Each is replaced only when a patch has it."""

    def __init__(self) -> None:
        self.path = ""
        self.operation = "SET"


class Document:
    def __init__(self, reply: Reply) -> None:
        self._reply = reply
        self._root: dict[str, Any] = {}

    @property
    def response(self) -> Any:
        return at(self._root, "document", "response")

    def apply(self, patch: Any, cursor: Cursor, prefix: tuple[str, ...] = (), depth: int = 0) -> None:
        if not isinstance(patch, dict) or "v" not in patch or depth > _MAX_NESTING:
            self._reply.puzzled = True
            return
        cursor.path = patch["p"] if isinstance(patch.get("p"), str) else cursor.path
        cursor.operation = text_at(patch, "o") or cursor.operation
        path, value = (*prefix, *filter(None, cursor.path.split("/"))), patch["v"]
        if cursor.operation == "BATCH":
            fresh = Cursor()
            for child in list_at(value):
                self.apply(child, fresh, path, depth + 1)
        elif cursor.operation in ("SET", "APPEND"):
            self._change(path, value, append=cursor.operation == "APPEND")
        elif _holds_text(path):
            raise changed("stream", "the answer is patched by an unknown operation")

    def _change(self, path: tuple[str, ...], value: Any, *, append: bool) -> None:
        holder: Any = self._root
        key: Any = "document"
        for step in path:
            holder = at(holder, key)
            key = index if isinstance(holder, list) and (index := number_at(step)) is not None else step
        if not (isinstance(holder, dict) or (type(holder) is list and at(holder, key) is not None)):
            if _holds_text(path):
                raise changed("stream", "a patch names a part of the answer that does not exist")
            return
        old = at(holder, key)
        if append and isinstance(value, str):
            if not isinstance(old, _Pieces):
                old = holder[key] = _Pieces([text_at(old)])
            old.append(value)
            self._appended(path, holder, value)
        elif append and type(old) is list and isinstance(value, list):
            old.extend(value)
            for fragment in value if path == ("response", "fragments") else ():
                self._show(text_at(fragment, "type"), text_at(fragment, "content"))
        else:
            holder[key] = value
            if _holds_text(path):
                self._show_all()
        if isinstance(value, list | dict):
            self._cite(value)

    def _appended(self, path: tuple[str, ...], holder: Any, text: str) -> None:
        if holder is at(self.response, "fragments", -1) and path[-1] == "content":
            self._show(text_at(holder, "type"), text)
        elif holder is self.response and path[-1] in _TEXT_KEYS and not at(holder, "fragments"):
            self._show("RESPONSE" if path[-1] == "content" else facts.THINKING_FRAGMENT, text)
        elif _holds_text(path):
            self._show_all()

    def _show(self, kind: str, text: str) -> None:
        if kind in facts.ANSWER_FRAGMENTS:
            self._reply.append(text)
        elif kind == facts.THINKING_FRAGMENT:
            self._reply.think(text)

    def _show_all(self) -> None:
        text, thinking = texts_of(self.response)
        self._reply.rethink(thinking)
        self._reply.replace(text)

    def _cite(self, value: Any) -> None:
        """Search results arrive alone, in a fragment or in a whole document, so look wherever they are."""
        waiting = [value]
        while waiting:
            item = waiting.pop()
            if isinstance(item, dict):
                if "url" in item and "title" in item:
                    self._reply.cite(text_at(item, "url"), text_at(item, "title"))
                waiting += reversed(item.values())
            elif isinstance(item, list):
                waiting += reversed(item)


def _holds_text(path: tuple[str, ...]) -> bool:
    if len(path) < 2:
        return path in ((), ("response",))
    return path[-1] in (*_TEXT_KEYS, "type") or (path[1] == "fragments" and len(path) < 4)
