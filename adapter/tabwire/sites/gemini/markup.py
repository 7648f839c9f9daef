"""Gemini's marks in the model's Markdown: escapes, made-up links, citation markers, suggestions and placeholders."""

import re
from collections.abc import Callable, Iterator
from urllib.parse import unquote

from tabwire.sites.marks import Mark, Marks, Unmarking, claim_before

PLACEHOLDER_HOST = "http://googleusercontent.com/"
_PLACEHOLDER = (
    r"(?P<gap>\n\n?)?(?P<placeholder>http://googleusercontent\.com/(?P<kind>(?:\w|\\_){1,64})/(?:\w{1,64}/){0,4}\d+)"
)
_ATTRIBUTES = r'(?:\s(?:"[^"]{0,2000}"|[^"<>]){0,2000}?)?'
_SUGGESTIONS = (
    rf"(?:\n\n?| )?\\?<(?:FollowUp{_ATTRIBUTES}/\\?>"
    rf"|(?P<tag>FollowUp|ElicitationsGroup){_ATTRIBUTES}>(?s:.{{0,8000}}?)</(?P=tag)>)"
)
_CITE = r"(?P<claim>\\?\[cite\\?_start\\?\])| ?\\?\[cite: ?(?P<numbers>\d[\d, -]{0,200})\\?\]|\\?\[cite\\?_end\\?\]"
_LINK = (
    r"\\?\[(?P<label>(?:[^\s\[\]\\]|\\[^\s\[\]]){1,2000}+)\\?\]"
    r"\((?P<target>(?:https?://|mailto:)(?:[^\s()\\]|\\\S|\([^\s()]{0,200}\)){1,2000}+)\)"
)
# The site's own escapes. Any other, such as `\*`, may be the model's, and the text would read differently without it.
_ESCAPED = "<>_[]"
_STARTS = r"[\[<]| (?=\\?[\[<]|\\?\Z)|h(?=ttp://g|t?t?p?:?/?/?\Z)"
_MARKS = Marks(_STARTS, "|".join((_PLACEHOLDER, _SUGGESTIONS, _CITE, _LINK)), _ESCAPED)
_PLACEHOLDERS = Marks(_STARTS, _PLACEHOLDER)

_HIDDEN_OPENING = "```json?chameleon\n"
_HIDDEN_FENCE = re.compile(re.escape(_HIDDEN_OPENING) + r".*?(?:\n```\n*|\Z)", re.DOTALL)
_TAIL_WINDOW = 2048
_TEMPORARY_FENCE = re.compile(r"\n?[ \t]{0,8}`{3,8}\n?\Z")
_TEMPORARY_ESCAPE = re.compile(r"\\[*`~#(]")
_SCHEME = re.compile(r"\A(?:https?://|mailto:)")


def fill_placeholders(text: str, content: Callable[[str, str], str | None]) -> str:
    """`content` has a placeholder and its kind. Where it gives None, the placeholder stays."""

    def meaning(mark: Mark, offset: int) -> str:
        found = content(_unescaped(mark["placeholder"]), _unescaped(mark["kind"]))
        return mark[0] if found is None else found and ("\n\n" if offset else "") + found

    return Unmarking(_PLACEHOLDERS, meaning).feed(text, last=True) if PLACEHOLDER_HOST in text else text


class FinalText:
    """A whole answer as the model wrote it."""

    def __init__(self, marked: str) -> None:
        self._markers: list[tuple[str, int | None, int]] = []
        self._claim: int | None = None
        self.text = Unmarking(_MARKS, self._meaning).feed(_visible(marked), last=True)

    def claims(self) -> Iterator[tuple[list[str], int, int]]:
        """The source numbers of each citation marker, and the start and end of what they back."""
        for numbers, start, end in self._markers:
            yield re.findall(r"\d+", numbers), claim_before(self.text, end) if start is None else start, end

    def _meaning(self, mark: Mark, offset: int) -> str:
        if mark["claim"]:
            self._claim = offset
        elif mark["numbers"]:
            self._markers.append((mark["numbers"], self._claim, offset))
            self._claim = None
        return mark[0] if mark["placeholder"] else _written(mark)


class GrowingText:
    """Follows the snapshots of an unfinished answer, and reads only what each one adds."""

    def __init__(self) -> None:
        self._marked = self._text = ""
        self._unmarking = Unmarking(_MARKS, _written_so_far)

    def stable_part(self, snapshot: str) -> str:
        """The answer so far, less a tail that the next snapshot may rewrite."""
        marked = _visible(_without_temporary_tail(snapshot))
        if self._marked.startswith(marked):
            return self._text
        if not marked.startswith(self._marked):
            self._marked = self._text = ""
            self._unmarking = Unmarking(_MARKS, _written_so_far)
        self._text += self._unmarking.feed(marked[len(self._marked) :])
        self._marked = marked
        return self._text


def _written_so_far(mark: Mark, offset: int) -> str | None:
    """What a placeholder stands for is whole only when the answer is."""
    return None if mark["placeholder"] else _written(mark)


def _written(mark: Mark) -> str:
    """What the model wrote where the site has `mark`."""
    if not mark["label"]:
        return ""
    label, target = _unescaped(mark["label"]), _unescaped(mark["target"])
    if unquote(target).removeprefix("https://www.google.com/search?q=") == unquote(label) and _SCHEME.match(label):
        return label
    if unquote(label) in (unquote(target), unquote(_SCHEME.sub("", target))):
        return label
    return re.sub(rf"\\([{re.escape(_ESCAPED)}])", r"\1", mark[0])


def _unescaped(text: str) -> str:
    return re.sub(r"\\([!-/:-@\[-`{-~])", r"\1", text)


def _visible(text: str) -> str:
    hidden = _HIDDEN_FENCE.match(text)
    return text[hidden.end() :] if hidden else text


def _without_temporary_tail(text: str) -> str:
    """Until they are whole, the site closes a code block with a fence and escapes half-written Markdown."""
    window = max(0, len(text) - _TAIL_WINDOW)
    if fence := _TEMPORARY_FENCE.search(text, max(window, len(text) - 20)):
        return text[: fence.start()]
    escape = _TEMPORARY_ESCAPE.search(text, max(window, text.rfind("\n", window) + 1))
    return text[: escape.start()] if escape else text
