"""A site writes marks of its own into the model's Markdown. This takes them out as the text grows, except in code."""

import re
from collections.abc import Callable

import regex

from tabwire.sites.shapes import encodable

_MARGIN = r"[ \t>]*(?:(?:[-*+]|\d{1,9}[.)])[ \t]+)?"
_OPENING_FENCE = regex.compile(_MARGIN + r"(?:(`{3,}+)[^`\n]*+|(~{3,}+)[^\n]*+)(?:\n|\Z)")
_CLOSING_FENCE = re.compile(r"^[ \t>]*(`{3,}|~{3,})[ \t\r]*$", re.MULTILINE)
_CLOSING_SO_FAR = re.compile(r"[ \t>]*(?:`*|~*)[ \t\r]*")
_TICKS_OR_LINE_END = re.compile(r"`+|\n")
_CLAIM = re.compile(r"(?:\A|(?<=[.!?])\s|(?<=[。！？\n]))[\s>#*-]*(?=[^\s>#*-])")
_LONGEST_CLAIM = 600
_SHORT_TAIL = 1024

Mark = regex.Match[str]


def claim_before(text: str, end: int) -> int:
    """Where the sentence starts that a citation's marker at `end` closes."""
    window = max(0, end - _LONGEST_CLAIM)
    last = window + len(text[window:end].rstrip(" .!?。！？*"))
    return max((found.end() for found in _CLAIM.finditer(text, window, last)), default=window)


class Marks:
    """`pattern` matches one mark, `starts` finds where one may begin, and `escaped` are the signs given a backslash."""

    def __init__(self, starts: str, pattern: str, escaped: str = "") -> None:
        self.escaped = frozenset(escaped)
        self.notable = re.compile(rf"{starts}|[\\`\n]")
        self.pattern = regex.compile(pattern)


class Unmarking:
    """Gives the same text however its input is cut, so nothing that it has given is ever taken back.

    `meaning` has a mark and its offset in the result, and gives what stands for it, or None to wait for the end.
    """

    def __init__(self, marks: Marks, meaning: Callable[[Mark, int], str | None]) -> None:
        self.length = 0
        self._marks = marks
        self._meaning = meaning
        self._fence = ""
        self._line_starts = True
        self._tail = ""
        self._waiting: list[str] = []
        self._waiting_length = 0

    def feed(self, text: str, *, last: bool = False) -> str:
        """What has become certain. An end that may yet turn into a mark, or into code, is held back."""
        self._waiting.append(text)
        self._waiting_length += len(text)
        # Reading a long tail again for each token would be quadratic.
        if not last and len(self._tail) > max(_SHORT_TAIL, 4 * self._waiting_length):
            return ""
        text = self._tail + "".join(self._waiting)
        self._waiting, self._waiting_length = [], 0
        half_pair = text[-1:] if not last and "\ud800" <= text[-1:] <= "\udbff" else ""
        text = encodable(text.removesuffix(half_pair))
        pieces, position = [], 0
        while position < len(text) and (step := self._step(text, position, last)):
            piece, position = step
            pieces.append(piece)
            self.length += len(piece)
            self._line_starts = text[position - 1] == "\n"
        self._tail = text[position:] + half_pair
        return "".join(pieces)

    def _step(self, text: str, at: int, last: bool) -> tuple[str, int] | None:
        """The next piece of the result and where its source ends, or None if that is not yet known."""
        if self._fence:
            end = self._end_of_code(text, at, last)
            return (text[at:end], end) if end > at else None
        mark = self._marks.pattern.match(text, at, partial=not last)
        if mark and not last and mark.end() == len(text):
            return None
        if mark:
            meant = self._meaning(mark, self.length)
            return None if meant is None else (meant, mark.end())
        if self._line_starts and (fence := _OPENING_FENCE.match(text, at, partial=not last)):
            if not last and not fence[0].endswith("\n"):
                return None
            self._fence, end = fence[1] or fence[2], fence.end()
        elif text[at] == "`":
            end = _end_of_span(text, at, last)
        elif text[at] == "\\":
            if (sign := text[at + 1 : at + 2]) in self._marks.escaped:
                return sign, at + 2
            end = at + (2 if sign in ("\\", "`") else 1 if last or sign else 0)
        elif text[at] == "\n":
            end = at + 1
        else:
            notable = self._marks.notable.search(text, at + 1)
            end = notable.start() if notable else len(text)
        return (text[at:end], end) if end > at else None

    def _end_of_code(self, text: str, at: int, last: bool) -> int:
        first_line = at if self._line_starts else text.find("\n", at) + 1 or len(text)
        for fence in _CLOSING_FENCE.finditer(text, first_line):
            if fence[1].startswith(self._fence) and (last or fence.end() < len(text)):
                self._fence = ""
                return fence.end()
        line = max(first_line, text.rfind("\n") + 1)
        return line if not last and _CLOSING_SO_FAR.fullmatch(text, line) else len(text)


def _end_of_span(text: str, at: int, last: bool) -> int:
    """Inline code ends at an equal run of backticks in its line. Without one the backticks are plain text."""
    runs = _TICKS_OR_LINE_END.finditer(text, at)
    opening = next(runs)
    for run in runs:
        if run[0] == "\n":
            return opening.end()
        if run[0] == opening[0] and (last or run.end() < len(text)):
            return run.end()
    return opening.end() if last else at
