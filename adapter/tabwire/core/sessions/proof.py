"""Whose conversation a transcript is. A request joins one only on proof that it is the same caller's. No I/O.

The scope must be equal, which `marks` sees to. Beyond that, a hint is proof. So is the same system text, clocks aside,
and so is a history with so much of the site's own answers that nobody could have guessed it.
"""

import re
from collections.abc import Sequence

from tabwire.contract.transcripts import Asking, Message, digest_of
from tabwire.core.sessions.marks import Marked, arguments_of, mark
from tabwire.store.exchanges import Exchange, Step

# Characters. Greetings and small talk, which a site words alike for everybody, stay below it.
UNGUESSABLE = 400
_MONTH = r"(?:Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)[a-z]{0,6}"
_CLOCK = re.compile(
    # The look-ahead lets the search skip most places at once.
    r"(?=[\dADFJMNOSTW星周上下])(?:(?<![\d.:/-])(?:"
    r"(?:19|20)\d\d[-/.年] ?\d\d?[-/.月] ?\d\d?日?|\d\d?[/.]\d\d?[/.](?:19|20)\d\d"
    r"|\d\d?[:点时]\d\d?(?:[:分]\d\d?(?:\.\d{1,9})?)?[分秒]?(?: ?[AaPp][Mm])?|\d\d? o'clock"
    rf"|\d\d?(?:st|nd|rd|th)? {_MONTH},? \d{{4}})(?!\d)"
    rf"|\b{_MONTH} {{1,2}}\d\d?(?:st|nd|rd|th)?\b(?:,? \d{{4}})?"
    r"|\b(?:Mon|Tues?|Wed(?:nes)?|Thu(?:rs)?|Fri|Sat(?:ur)?|Sun)(?:day)?\b|(?:星期|周)[一二三四五六日天]|[上下]午)"
)


def without_clocks(system: str) -> str:
    return digest_of(_CLOCK.sub("\0", system))


def is_evident(exchange: Exchange, asking: Asking, marked: Marked, timeless: str) -> bool:
    """Proof that needs no look at the rest of the conversation."""
    if marked.hint or asking.caller.previous or has_its_call_ids(exchange, asking, marked):
        return True
    return exchange.timeless == timeless if exchange.timeless else exchange.system == digest_of(asking.system)


def is_unguessable(steps: Sequence[Step], marked: Marked) -> bool:
    """Answers that the client itself brought into the conversation, such as examples, do not count."""
    sizes = {step.reply: step.reply_size for step in steps if step.reply}
    return sum(sizes.get(one, 0) for one in set(marked.history_marks)) >= UNGUESSABLE


def has_its_calls(exchange: Exchange, asking: Asking, marked: Marked) -> bool:
    """Two runs of one agent can differ in nothing but their calls' arguments."""
    if not (exchange.arguments and marked.history) or has_its_call_ids(exchange, asking, marked):
        return True
    return exchange.arguments == arguments_of(asking.messages[marked.history - 1].calls)


def ends_with(steps: Sequence[Step], marked: Marked) -> bool:
    """Whether the request's history is the conversation's tail, through whichever interface its turns came."""
    trail = b"".join(
        step.added + (step.reply or b"")
        if step.text is None
        else mark(Message("user", step.text)) + mark(Message("assistant", step.answer or ""))
        for step in steps
    )
    return trail.endswith(b"".join(marked.history_marks))


def has_its_call_ids(exchange: Exchange, asking: Asking, marked: Marked) -> bool:
    calls = asking.messages[marked.history - 1].calls if marked.history else ()
    return bool(calls) and [call.id for call in calls] == list(exchange.calls)
