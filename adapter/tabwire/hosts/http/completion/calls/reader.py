"""Telling a reply's prose from its calls, in linear time, and with the same result wherever the text is cut.

Prose is given out as it comes. From the first thing that may be a call or a made-up turn, the rest is held, and is
judged once the reply is whole.
"""

import re
from dataclasses import dataclass, field

import regex

from tabwire.hosts.http.completion.calls.forms import CLOSE, NATIVE_OPENING, TAG_OPENING, Written, run_of_calls
from tabwire.hosts.http.completion.calls.loose_json import Unreadable

# Every repeat in these is bounded, so that what is held while it may yet match stays short.
_BODY = r"(?:[{\[<\\]|```|[\w.:/-]{1,128}\s{0,8}[{(<]|[^\n`<]{0,64}(?:\{|[\"']\s{0,4}:))"
_TAGGED = rf"{NATIVE_OPENING}|{TAG_OPENING}\s{{0,64}}{_BODY}"
_KEY = r"\s{0,32}[\"']%s[\"']\s{0,8}:\s{0,8}"
_BARE = (
    r"(?:\[\s{0,32})?\{(?:"
    + _KEY % "(?:name|tool|tool_name|function)"
    + r"[\"'][^\"'\n]{1,128}[\"']\s{0,8},"
    + _KEY % "(?:arguments|parameters|args)"
    + r"[{\"']|"
    + _KEY % "tool_calls"
    + r"\[)"
)
_OWN_TOKEN = r"<[|｜]{1,2}(?:end[▁_ ]of[▁_ ]sentence|user|assistant|system|im_end|im_start|endoftext)[|｜]{1,2}>"
_RESULT = r"\\?<(?:[|｜]{1,2}tool[▁_ ]outputs?|(?:tool|function)\\?_(?:results?|response|output)\b)"
_ROLE = r"(?:user|human|assistant|observation|tool[ _](?:result|output|response)|用户|工具结果)"
_ANYWHERE = regex.compile(
    rf"(?P<call>{_TAGGED})|(?P<bare>{_BARE}|\}}\s{{0,8}}{CLOSE})|(?P<turn>{_OWN_TOKEN})|"
    rf"(?P<mention>{_RESULT} name=)"
    r"|(?P<ticks>`{1,16})[^`]|<(?P<enclosure>/?(?:pre|code|blockquote|think|thinking))>",
    regex.IGNORECASE,
)
_AT_LINE_START = regex.compile(
    rf" {{0,3}}(?:(?P<result>{_RESULT})|(?P<quote>>)"
    rf"|(?P<label>(?:[*#\[]{{1,4}} ?)?{_ROLE}[*\] ]{{0,3}}[:：\]]|<{_ROLE}>|--- I wrote))"
    rf"|(?P<indented> {{4}}| {{0,3}}\t)",
    regex.IGNORECASE,
)
_AT_REPLY_START = regex.compile(
    r"\s{0,64}(?:(?P<thinking><think(?:ing)?>)|(?P<wrapper>(?:`{3,8}|~{3,8})\w{0,16}[ \r]{0,8}\n|`{1,2}|> ?)?"
    rf"\s{{0,64}}(?=(?:{_TAGGED}|{_BARE})))",
    regex.IGNORECASE,
)
_CALL = regex.compile(_TAGGED, regex.IGNORECASE)
_CUT_OFF = re.compile(rf"{TAG_OPENING}\s*+[\w.:/-]*+\s*+\Z|<(?:tool_c|[|｜])[\w▁|｜]*+\Z", re.IGNORECASE)
_NOTABLE = re.compile(r"[<\\\[{}`\n]")
_OPENING_FENCE = re.compile(r"(?P<margin>[\s>*+\-\d.)]*+)(?P<marks>`{3,}+(?!.*`)|~{3,})")
_CLOSING_FENCE = re.compile(r"(?P<margin>[ \t>]*+)(?P<marks>`{3,}+|~{3,}+)\s*")
_END_OF_THINKING = re.compile(r"</think(?:ing)?>\s*", re.IGNORECASE)
_END_OF_A_QUOTATION = re.compile(r"""\s*+</(?:pre|code|blockquote)>|[`"'”」]|\s*+-->""")
_MADE_UP = re.compile(rf"\s*+(?:{_OWN_TOKEN}|{_RESULT})", re.IGNORECASE)
_UNSURE = "it stands among other text, so it may be only a quotation"
_NOT_YOURS = "it has a result or a turn that is not yours to write"


@dataclass(frozen=True)
class Reading:
    """With a `problem` there are no calls. It was `cut` if something that the model wrote after them is left out."""

    prose: str
    calls: list[Written] = field(default_factory=list)
    problem: str | None = None
    cut: bool = False


class CallReader:
    def __init__(self) -> None:
        self._prose: list[str] = []
        self._held = [""]
        self._begun = self._stalled = False
        self._line: list[str] = []
        self._line_checked = self._line_is_quoted = self._in_paragraph = False
        self._fence: re.Match[str] | None = None
        # The marks that would end the inline code, or the element, that is open.
        self._span: str | None = None
        self._enclosure: str | None = None
        # How many pieces of prose came before the first line that is labelled as somebody else's.
        self._label: int | None = None
        # One that has a result within a sentence is quoting those that it was given.
        self._quotes_results = False

    def feed(self, text: str) -> str:
        """The prose that this text has made certain."""
        self._held.append(text)
        if self._stalled:
            return ""
        given = len(self._prose)
        self._scan("".join(self._held), whole=False)
        return "".join(self._prose[given:])

    def close(self) -> Reading:
        """Its prose begins with all that `feed` has given."""
        try:
            calls, cut = self._scan("".join(self._held), whole=True) or ([], False)
        except Unreadable as problem:
            return Reading("".join(self._prose), problem=str(problem))
        return Reading("".join(self._prose), calls, cut=cut)

    def _scan(self, text: str, *, whole: bool) -> tuple[list[Written], bool] | None:
        position = 0
        if not self._begun:
            if (found := _AT_REPLY_START.match(text, partial=not whole)) and not whole:
                self._held, self._stalled = [text], not found.partial
                return None
            self._begun = True
            if found and found["thinking"]:
                if not (end := _END_OF_THINKING.search(text)):
                    raise Unreadable("it has only thinking")
                position = end.end()
            elif found and (calls := _only_calls(text, found)):
                return calls
        while position < len(text):
            if self._fence or self._line_is_quoted:
                position = self._take(text, position, text.find("\n", position) + 1 or len(text))
                continue
            at_start = not self._line and not self._line_checked
            if not at_start:
                notable = _NOTABLE.search(text, position)
                position = self._take(text, position, notable.start() if notable else len(text))
            found = (_AT_LINE_START if at_start else _ANYWHERE).match(text, position, partial=not whole)
            kind = found and not found.partial and found.lastgroup
            if found and not whole and kind not in ("ticks", "enclosure", "quote", "indented"):
                self._held, self._stalled = [text[position:]], not found.partial
                return None
            self._line_checked = True
            if kind in ("call", "bare", "turn", "result", "mention") and (
                end_of_code := self._end_of_code(text, position)
            ):
                position = self._take(text, position, end_of_code)
            elif kind in ("call", "bare"):
                return self._calls(text[position:], bare=kind == "bare")
            elif (kind == "result" and not self._quotes_results) or (
                kind == "turn" and not "".join(self._prose).strip()
            ):
                raise Unreadable(_NOT_YOURS)
            elif kind == "turn":
                return [], True
            elif found:
                position = self._take(text, position, self._note(found))
            elif whole and not (at_start or self._span) and _CUT_OFF.match(text, position):
                raise Unreadable("it is cut off")
            elif not at_start:
                position = self._take(text, position, position + 1)
        self._held = [""]
        return None

    def _note(self, found: regex.Match[str]) -> int:
        """Remember what gives the following text its meaning. Returns up to where that is prose."""
        match found.lastgroup:
            case "ticks":
                self._span = None if self._span == found["ticks"] else self._span or found["ticks"]
                return found.end("ticks")
            case "enclosure":
                self._enclosure = None if found["enclosure"][0] == "/" else f"</{found['enclosure']}>"
                return found.end()
            case "label" | "mention" | "result":
                self._quotes_results |= found.lastgroup == "mention"
                self._label = len(self._prose) if self._label is None else self._label
                return found.start() + (found.lastgroup == "mention")
            case kind:
                # Right below a paragraph, an indent makes no code block.
                self._line_is_quoted = kind == "quote" or not self._in_paragraph
        return found.start()

    def _end_of_code(self, text: str, position: int) -> int | None:
        """Where the inline code or the element ends that `position` is in."""
        span, enclosure, self._span, self._enclosure = self._span, self._enclosure, None, None
        if span:
            end = re.compile(rf"(?<!`){span}(?!`)|(?P<gap>\n[ \t\r]*+\n)").search(text, position)
            if not end or end["gap"]:
                raise Unreadable(_UNSURE)
            return end.end()
        if enclosure and (at := text.find(enclosure, position)) >= 0:
            return at + len(enclosure)
        return None

    def _calls(self, text: str, *, bare: bool) -> tuple[list[Written], bool]:
        if self._label is not None:
            del self._prose[self._label :]
            raise Unreadable(_NOT_YOURS)
        calls, rest = run_of_calls(text, opened=bare)
        before = "".join(self._line)
        in_a_sentence = before.strip() and rest.strip() and not _MADE_UP.match(rest)
        indented = before.expandtabs(4).startswith(" " * 4)
        if bare or in_a_sentence or indented or _END_OF_A_QUOTATION.match(rest) or _END_OF_THINKING.search(rest):
            raise Unreadable(_UNSURE)
        return calls, _goes_on(rest)

    def _take(self, text: str, start: int, end: int) -> int:
        """That much is prose."""
        for piece in re.findall(r".*\n|.+", text[start:end]):
            self._prose.append(piece)
            self._line.append(piece)
            if piece.endswith("\n"):
                line, self._line = "".join(self._line), []
                self._in_paragraph = not (line.isspace() or self._line_is_quoted)
                self._span, self._line_checked, self._line_is_quoted = None, False, False
                if not self._fence:
                    self._fence = _OPENING_FENCE.match(line)
                elif _closes(line, self._fence):
                    self._fence = None
        return end


def read(text: str) -> Reading:
    reader = CallReader()
    reader.feed(text)
    return reader.close()


def _only_calls(text: str, opening: regex.Match[str]) -> tuple[list[Written], bool] | None:
    """A reply that begins with a call, or is nothing but one in a code block. None if it has other text besides."""
    wrapper, body = (opening["wrapper"] or "").strip(), text[opening.end() :].rstrip()
    if not wrapper and _CALL.match(body):
        # Indented, it is a code block if other text follows. Otherwise it is read like a call anywhere else.
        if not opening[0].expandtabs(4).endswith(" " * 4):
            return None
    elif wrapper == ">":
        if all(line.startswith(">") for line in body.splitlines()[1:]) and body.endswith(">"):
            raise Unreadable(_UNSURE)
        return None
    elif wrapper:
        marks = wrapper[0] * wrapper.count(wrapper[0])
        if not body.endswith(marks) and marks in body:
            return None
        body = body.removesuffix(marks)
    calls, rest = run_of_calls(body, opened=True)
    return None if rest.strip() else (calls, False)


def _goes_on(rest: str) -> bool:
    """Whether the model may believe that more has happened than the calls that are handed on."""
    return bool(_CALL.search(rest) or re.search(f"{_OWN_TOKEN}|{_RESULT}", rest, re.IGNORECASE))


def _closes(line: str, opening: re.Match[str]) -> bool:
    """A fence that is shorter, quoted, or indented further is part of the code."""
    closing = _CLOSING_FENCE.fullmatch(line)
    return bool(
        closing
        and closing["marks"].startswith(opening["marks"])
        and closing["margin"].count(">") == opening["margin"].count(">")
        and len(closing["margin"].expandtabs(4)) < len(opening["margin"].expandtabs(4)) + 4
    )
