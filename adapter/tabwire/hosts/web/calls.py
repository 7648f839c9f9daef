"""Telling tool calls from prose in an answer. No I/O, and the same result wherever the text is cut."""

import re

OPEN, CLOSE = "<tool_call>", "</tool_call>"

# Four spaces would make it a code block. A model may put a fence inside the tags.
_BEGUN = re.compile(rf" {{0,3}}{OPEN}\s{{0,64}}(?P<body>[{{`])?")
_OPENING_FENCE = re.compile(r"(?P<margin>[\s>*+\-\d.)]*+)(?P<marks>`{3,}+(?!.*`)|~{3,})")
_CLOSING_FENCE = re.compile(r"(?P<margin>[ \t>]*)(?P<marks>`{3,}|~{3,})\s*")


class CallSplitter:
    """A call is `OPEN` at the start of a line outside any code block, then JSON, then `CLOSE`."""

    def __init__(self) -> None:
        self.calls: list[str] = []
        self._prose: list[str] = []
        self._line: list[str] = []
        self._fence: re.Match[str] | None = None
        # The start of a line, while it may still turn out to begin a call.
        self._held: str | None = ""
        self._call: _Call | None = None
        self._after_call = False

    def feed(self, text: str) -> str:
        """The part of the text so far that is now known to be prose."""
        position = 0
        while position < len(text):
            end = position + 1
            if self._call:
                self._continue_call(self._call, text[position])
            elif self._held is not None:
                self._consider(self._held, text[position])
            else:
                end = text.find("\n", position) + 1 or len(text)
                self._release(text[position:end])
            position = end
        prose, self._prose = "".join(self._prose), []
        return prose

    def close(self) -> str:
        """The rest of the prose. A last call counts even without its closing tag."""
        if self._call:
            self.calls.append("".join(self._call.characters))
        return self._held or ""

    def _consider(self, held: str, character: str) -> None:
        if self._after_call and character.isspace():
            return
        self._after_call = False
        self._held = held = held + character
        begun = _BEGUN.fullmatch(held)
        if begun and begun["body"]:
            self._held, self._call = "", _Call(character)
        elif not begun and (held.startswith("    ") or not OPEN.startswith(held.lstrip(" "))):
            for piece in re.findall(r".*\n|.+", held):
                self._release(piece)

    def _continue_call(self, call: "_Call", character: str) -> None:
        if call.ends_with(character):
            self.calls.append("".join(call.characters[: -len(CLOSE)]))
            self._call, self._after_call = None, True

    def _release(self, piece: str) -> None:
        """`piece` is within one line."""
        self._prose.append(piece)
        self._line.append(piece)
        self._held = None
        if piece.endswith("\n"):
            line, self._line = "".join(self._line), []
            if not self._fence:
                self._fence = _OPENING_FENCE.match(line)
            elif _closes(line, self._fence):
                self._fence = None
            self._held = None if self._fence else ""


def _closes(line: str, opening: re.Match[str]) -> bool:
    """A fence that is shorter, quoted, or indented further is part of the code."""
    closing = _CLOSING_FENCE.fullmatch(line)
    return bool(
        closing
        and closing["marks"].startswith(opening["marks"])
        and closing["margin"].count(">") == opening["margin"].count(">")
        and len(closing["margin"].expandtabs(4)) < len(opening["margin"].expandtabs(4)) + 4
    )


class _Call:
    """A call's text. A closing tag inside one of its strings does not end it."""

    def __init__(self, first: str) -> None:
        self.characters = [first]
        self._in_string = self._escaped = False

    def ends_with(self, character: str) -> bool:
        self.characters.append(character)
        if character == '"' and not self._escaped:
            self._in_string = not self._in_string
        self._escaped = self._in_string and character == "\\" and not self._escaped
        return character == ">" and not self._in_string and "".join(self.characters[-len(CLOSE) :]) == CLOSE
