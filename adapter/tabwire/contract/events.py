"""What a request reports while it runs, and how a send ends."""

from collections.abc import Callable
from enum import StrEnum
from typing import ClassVar, Literal, Self

from pydantic import Field

from tabwire.contract.errors import Reason, Refusal
from tabwire.contract.validation import Model


def absent(value: object) -> bool:
    return value is None


class Status(StrEnum):
    CONFIRMED_SENT = "confirmed_sent"
    REJECTED_BEFORE_SEND = "rejected_before_send"
    DELIVERY_UNKNOWN = "delivery_unknown"


class Finish(StrEnum):
    COMPLETE = "complete"
    CANCELLED = "cancelled"
    FILTERED = "filtered"
    TRUNCATED = "truncated"


class Event(Model):
    event: ClassVar[str]


class ConversationEvent(Event):
    provider: str
    remote_conversation_id: str | None
    remote_url: str | None


class Bound(ConversationEvent):
    event = "provider.conversation.bound"


class Deleted(ConversationEvent):
    event = "provider.conversation.deleted"


class ConversationFailure(ConversationEvent):
    reason: Reason
    message: str


class Missing(ConversationFailure):
    event = "provider.conversation.missing"


class DeleteFailed(ConversationFailure):
    event = "provider.conversation.delete_failed"


WaitReason = Literal["queue", "pacing", "browser"]


class Waiting(Event):
    """A delete waits too, and has no `send_request_id`."""

    event = "run.waiting"
    send_request_id: str | None = Field(default=None, exclude_if=absent)
    reason: WaitReason
    seconds: float | None = Field(default=None, exclude_if=absent)


class TextDelta(Event):
    event = "text.delta"
    text: str


class TextReplaced(Event):
    """The site rewrote its answer: `text` is the whole of it so far."""

    event = "text.replaced"
    text: str


class ThinkingDelta(Event):
    event = "thinking.delta"
    text: str


class Citation(Event):
    """A source. `start` and `end` count code points of the final text, and enclose the claim that it backs."""

    event = "citation"
    url: str
    title: str
    start: int | None = Field(default=None, exclude_if=absent)
    end: int | None = Field(default=None, exclude_if=absent)


class Title(Event):
    event = "title"
    text: str


class Media(Event):
    event = "media"
    path: str | None = Field(default=None, exclude_if=absent)
    url: str | None = Field(default=None, exclude_if=absent)


class SendResult(Event):
    """The last event of every send. `text` is the authority, whatever was streamed."""

    event = "send.result"
    send_request_id: str | None
    status: Status
    reason: Reason | None = None
    message: str | None = None
    retry_after_seconds: float | None = None
    text: str = ""
    thinking: str = ""
    finish: Finish | None = None
    remote_conversation_id: str | None = None
    message_id: str | None = None
    reply_message_id: str | None = None

    @classmethod
    def refused(cls, send_request_id: str | None, refusal: Refusal) -> Self:
        return cls(
            send_request_id=send_request_id,
            status=Status.REJECTED_BEFORE_SEND,
            reason=refusal.reason,
            message=refusal.message,
            retry_after_seconds=refusal.retry_after,
        )


class Error(Event):
    event = "error"
    reason: Reason
    message: str


type Emit = Callable[[Event], None]

EVENTS: dict[str, type[Event]] = {
    kind.event: kind
    for kind in (
        *(Bound, Missing, Deleted, DeleteFailed, Waiting),
        *(TextDelta, TextReplaced, ThinkingDelta, Citation, Title, Media, SendResult, Error),
    )
}
