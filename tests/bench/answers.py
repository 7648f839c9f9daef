"""What the stand-ins are told to answer, and how a caller's text compares with it."""

import re
from dataclasses import dataclass
from itertools import count

TOKEN_MS = 20
_MARKDOWN = (
    "Some |**bold** |and |*italic* |text, |`inline code` |and |a |[link](https://example.com/a).\n\n|"
    "- first |item\n|- 第二|项 |👩‍💻\n|- third |🙂\n\n|```python\n|def |double(x):\n|    return |2 * x\n|\n\n|"
    "print(double(21))\n|```\n\n"
)
_PARAGRAPH = "Line {:06} has **bold** words, `code`, 中文 and enough plain text to fill a line of an answer.\n\n"
# opencli takes an answer that it has seen before for an old one.
_tags = count(1000)


@dataclass(frozen=True)
class Answer:
    tokens: list[str]
    token_ms: float

    @property
    def text(self):
        return "".join(self.tokens)

    @property
    def script(self):
        return {"tokens": self.tokens, "tokenDelayMs": self.token_ms}

    def is_whole_in(self, text):
        """Whether `text` has every word in order. Rendering loses the marks, link targets and fence names."""
        shown = iter(re.findall(r"\w+", text))
        return all(word in shown for word in re.findall(r"\w+", re.sub(r"\]\(.*?\)|```\w+", " ", self.text)))


def standard(tokens=50):
    """Markdown, CJK, emoji and a code block."""
    start = [f"# Reply {next(_tags)}\n\n", *_MARKDOWN.split("|")]
    return Answer([*start, *(f"word{n} " for n in range(tokens - len(start) - 1)), "Done."], TOKEN_MS)


def short(token_ms=TOKEN_MS):
    """For measures of the first text alone."""
    return Answer([f"Reply {next(_tags)} ", "is ", "short."], token_ms)


def words(count):
    """Plain words, so that each token can be found in the stream as it was written."""
    return Answer([f"Reply{next(_tags)}", *(f" word{n}" for n in range(1, count))], TOKEN_MS)


def long(size, step=100):
    """`size` bytes in tokens of `step` characters, written as fast as the stand-in can."""
    text = prose(size)
    return Answer([text[at : at + step] for at in range(0, len(text), step)], 0)


def prose(size):
    """About `size` bytes, and no more, in many lines."""
    lines = (size - 20) // len(_PARAGRAPH.format(0).encode())
    return f"Text {next(_tags)}\n\n" + "".join(map(_PARAGRAPH.format, range(lines))) + "End."


def question():
    return f"Question {next(_tags)}, please?"
