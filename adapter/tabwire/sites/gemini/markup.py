"""Gemini's Markdown: what in it is not the answer, and which end of a snapshot may yet change."""

import re

_CODE_OR_EXTRA = re.compile(
    r"(?P<code>^[ \t]*```.*?(?:^[ \t]*```|\Z)|`[^`\n]*`)"
    r"|(?:\n\n?)?(?:<FollowUp\b[^<]*?/>|<ElicitationsGroup\b.*?(?:</ElicitationsGroup>|\Z)"
    r"|http://googleusercontent\.com/(?:\w+/)+\d+)",
    re.DOTALL | re.MULTILINE,
)
_EXTRA_SIGNS = ("<FollowUp", "<ElicitationsGroup", "http://googleusercontent.com/")
_HIDDEN_FENCE = re.compile(r"```json\?chameleon\n.*?(?:\n```\n*|\Z)", re.DOTALL)
_TAIL_WINDOW = 2048
_CLOSING_FENCE = re.compile(r"\n?[ \t]{0,8}`{3,8}\n?\Z")
_UNSTABLE_IN_LINE = re.compile(r"\\[*_`\[~#(]|\\\Z|<[EF][^>]*\Z|<\Z|[\ud800-\udbff]\Z")
_LINK_LIKE = re.compile(r"\A\[|[.:/]\S|\A(?:https?:?|www\.?)\Z")
_ASCII_WORD_BACKWARDS = re.compile(r"[!-~]*")


def answer_text(text: str) -> str:
    """Without suggestion tags and media placeholders. Code keeps them: an answer can quote one."""
    if hidden := _HIDDEN_FENCE.match(text):
        text = text[hidden.end() :]
    if any(sign in text for sign in _EXTRA_SIGNS):
        return _CODE_OR_EXTRA.sub(lambda found: found["code"] or "", text)
    return text


def stable_part(text: str) -> str:
    """An unfinished snapshot, less the tail that the next may rewrite.

    That is a temporary closing fence, Markdown escaped until it is whole, or a URL that is becoming a link.
    """
    window = max(0, len(text) - _TAIL_WINDOW)
    if fence := _CLOSING_FENCE.search(text, max(window, len(text) - 20)):
        return text[: fence.start()]
    line = max(window, text.rfind("\n", window) + 1)
    unstable = _UNSTABLE_IN_LINE.search(text, line)
    end = unstable.start() if unstable else len(text)
    backwards = _ASCII_WORD_BACKWARDS.match(text[line:end][::-1])
    word = end - (backwards.end() if backwards else 0)
    return text[: word if _LINK_LIKE.search(text[word:end]) else end]
