"""What a site says, as plain values that need no browser."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import Literal

from tabwire.contract.errors import Reason, Refusal
from tabwire.contract.events import Citation, Finish
from tabwire.sites.reply import Image

# How many of its newest conversations a site is asked to list.
RECENT = 20


@dataclass(frozen=True)
class Identity:
    account_id: str
    # A mute stops sends, but not reads or deletes.
    restriction: Refusal | None = None


@dataclass(frozen=True)
class Message:
    id: str
    role: Literal["user", "assistant"]
    text: str
    thinking: str = ""
    # None while an answer is still being written.
    finish: Finish | None = Finish.COMPLETE
    local_id: str | None = None
    time: float | None = None
    images: Sequence[Image] = ()
    citations: Sequence[Citation] = ()


@dataclass(frozen=True)
class Transcript:
    """The end of a conversation's current branch, oldest first."""

    messages: Sequence[Message]
    from_the_start: bool = True
    # What the site wants back with the next send.
    cursor: Mapping[str, str] = field(default_factory=dict)
    # Only from a site whose stream does not carry it.
    title: str = ""

    @property
    def last_id(self) -> str | None:
        return self.messages[-1].id if self.messages else None


@dataclass(frozen=True)
class Claim:
    """What a held request would do, as the site reads it. The gate compares it with what the turn wants."""

    text: str
    # None starts a conversation.
    conversation_id: str | None
    right_mode: bool
    files: int = 0
    parent_id: str | None = None
    local_message_id: str | None = None
    # The empty chat that the page made ahead for this first message.
    prepared_conversation_id: str | None = None


class Verdict(Enum):
    """For a request that carries no new message; one that does gets a `Claim`."""

    PASS = auto()
    TAP = auto()
    # The transport repeats the released request: the site counts the two as one.
    RETRY = auto()
    BLOCK = auto()


def http_refusal(status: int) -> Refusal:
    reasons = {401: Reason.LOGIN_REQUIRED, 429: Reason.RATE_LIMITED}
    return Refusal(reasons.get(status, Reason.SITE_ERROR), f"The site answered HTTP {status}.", code=status)


def signed_out() -> Refusal:
    return Refusal(Reason.LOGIN_REQUIRED, "The site is signed out.")


def coded_refusal(code: int | None, known: Mapping[int, tuple[Reason, str]]) -> Refusal:
    """The site's own wording is left out: it is localised, and can quote the user."""
    reason, what = known.get(code or 0, (Reason.SITE_ERROR, "The site refused the request"))
    return Refusal(reason, f"{what} (code {code}).", code=code)
