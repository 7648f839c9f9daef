"""A fresh conversation, or a large tool result, can be more than a site takes in one message.

Compacting does not help there: OpenClaw keeps more of a transcript than Gemini's limit holds.
"""

from collections.abc import Iterator
from dataclasses import replace

from tabwire.contract.transcripts import Message
from tabwire.hosts.clients.openclaw import is_summary
from tabwire.hosts.http.completion.question import Question

_LONGEST, _SHORTEST = 32_000, 500
_LEFT_OUT = "\n[… left out, since the site cannot take it all …]\n"


def ever_shorter(question: Question) -> Iterator[Question]:
    """Each keeps half as much of every long text as the last, and half of the earlier turns."""
    messages, known, room = list(question.messages), question.caller.known, _LONGEST
    while room >= _SHORTEST // 2:
        yield replace(question, messages=list(messages), caller=replace(question.caller, known=known))
        turns = [at for at, message in enumerate(messages) if message.role == "user" and not is_summary(message.text)]
        if turns:
            start, end = turns[0], turns[(len(turns) - 1) // 2]
            del messages[start:end]
            known -= max(0, min(known, end) - start)
        *earlier, last = messages
        # A person's new message goes whole, or not at all.
        messages = [*(_cut(message, room) for message in earlier), last if last.role == "user" else _cut(last, room)]
        room //= 2


def _cut(message: Message, room: int) -> Message:
    text = message.text
    return replace(message, text=text[: room // 2] + _LEFT_OUT + text[-room // 2 :]) if len(text) > room else message
