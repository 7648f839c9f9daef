"""A DeepSeek answer is one JSON document, built by patches whose path and operation are inherited."""

from typing import Any

from tabwire.contract.errors import changed
from tabwire.contract.events import Finish
from tabwire.sites.deepseek import facts
from tabwire.sites.deepseek.sources import MarkedAnswer, has_searched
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
        self._marked: MarkedAnswer | None = None
        # The reply already has text that is now held back, as when a cut answer goes on.
        self._behind = False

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
            if _holds_text(path) or path == ("response", "search_results"):
                self._show_all()

    def _appended(self, path: tuple[str, ...], holder: Any, text: str) -> None:
        if holder is at(self.response, "fragments", -1) and path[-1] == "content":
            self._show(text_at(holder, "type"), text)
        elif holder is self.response and path[-1] in _TEXT_KEYS and not at(holder, "fragments"):
            self._show("RESPONSE" if path[-1] == "content" else facts.THINKING_FRAGMENT, text)
        elif _holds_text(path):
            self._show_all()

    def conclude(self, finish: Finish) -> None:
        """The text is final: give what was held back, and place the sources."""
        self._show_all(last=True)
        if self._marked:
            self._marked.cite(self.response, self._reply)
        for fragment in list_at(self.response, "fragments"):
            if not facts.KNOWN_FRAGMENT.fullmatch(kind := text_at(fragment, "type")) and at(fragment, "content"):
                self._reply.cannot_read(kind)
        self._reply.conclude(finish)

    def _show(self, kind: str, text: str) -> None:
        if kind == facts.THINKING_FRAGMENT:
            self._reply.think(text)
        elif kind not in facts.ANSWER_FRAGMENTS:
            if not self._marked and has_searched(self.response):
                self._show_all()
        elif self._behind:
            self._show_all()
        else:
            self._reply.append(self._marked.feed(text) if self._marked else text)

    def _show_all(self, *, last: bool = False) -> None:
        text, thinking = texts_of(self.response)
        self._reply.rethink(thinking)
        self._marked = MarkedAnswer() if has_searched(self.response) else None
        if self._marked:
            text = self._marked.feed(text, last=last)
        shown = self._reply.text
        self._behind = bool(self._marked) and not last and len(text) < len(shown) and shown.startswith(text)
        if not self._behind:
            self._reply.replace(text)


def stored_reply(message: Any) -> Reply:
    """A message of the history, read as its stream would be."""
    reply = Reply()
    document = Document(reply)
    document.apply({"v": {"response": message}}, Cursor())
    if finish := facts.FINISHES.get(text_at(message, "status")):
        document.conclude(finish)
    return reply


def _holds_text(path: tuple[str, ...]) -> bool:
    if len(path) < 2:
        return path in ((), ("response",))
    return path[-1] in (*_TEXT_KEYS, "type") or (path[1] == "fragments" and len(path) < 4)
