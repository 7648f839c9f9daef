"""The closing `result` event of each method other than `send`."""

from enum import StrEnum
from typing import Literal

from pydantic import Field

from tabwire.contract.errors import Reason
from tabwire.contract.events import Event, SendResult, Status, WaitReason, absent
from tabwire.contract.ids import RequestId, SessionId
from tabwire.contract.requests import SessionRef
from tabwire.contract.validation import Model


class BindingStatus(StrEnum):
    ACTIVE = "active"
    REMOTE_MISSING = "remote_missing"
    LOCAL_DELETED = "local_deleted"
    REMOTE_DELETED = "remote_deleted"
    REMOTE_DELETE_FAILED = "remote_delete_failed"
    UNBOUND = "unbound"


class Result(Event):
    event = "result"


class SessionInfo(Model):
    session_id: SessionId
    title: str | None
    updated_at: str
    turns: int
    client: str | None
    profile: str
    temporary: bool
    provider: str
    remote_conversation_id: str | None
    remote_url: str | None
    status: BindingStatus
    superseded_at: str | None = Field(default=None, exclude_if=absent)
    reason: Reason | None = Field(default=None, exclude_if=absent)
    message: str | None = Field(default=None, exclude_if=absent)


class Paged(Result):
    # How many more there are past the request's `limit`.
    more: int | None = Field(default=None, exclude_if=absent)


class Sessions(Paged):
    sessions: list[SessionInfo]

    @property
    def left_on_the_site(self) -> bool:
        return any(row.status is BindingStatus.REMOTE_DELETE_FAILED for row in self.sessions)


class Match(Model):
    session_id: SessionId
    title: str | None
    time: str
    role: Literal["user", "assistant"]
    excerpt: str


class Matches(Result):
    matches: list[Match]
    has_more: bool


class Cancelled(Result):
    """`send_request_ids` is left out for a cancel of one."""

    cancelled: bool
    send_request_ids: list[RequestId] | None = Field(default=None, exclude_if=absent)


class QueuedTurn(Model):
    send_request_id: RequestId
    session_id: SessionId
    profile: str
    state: Literal["waiting", "running"]
    reason: WaitReason | None
    seconds: float | None


class Queue(Result):
    turns: list[QueuedTurn]


class StoredTurn(Model):
    """`text` is as the caller gave it, without system text or quote. A running turn has no result yet."""

    send_request_id: RequestId
    text: str
    status: Status
    result: SendResult | None


class Reservation(Model):
    """A session that was made before its first message. `ref` names it under the user who has it now."""

    ref: SessionRef
    profile: str
    cwd: str | None
    title: str | None
    updated_at: str


class HistoryMessage(Model):
    id: str | None
    role: Literal["user", "assistant"]
    text: str
    status: Status | None = Field(default=None, exclude_if=absent)
    provider: str
    # The paths of tabwire's own copies.
    attachments: list[str] = Field(default_factory=list)
    images: list[str] = Field(default_factory=list)


class History(Result):
    """`notice` is set when the site could not be read, and the messages are the stored turns."""

    title: str | None
    messages: list[HistoryMessage]
    notice: str | None = Field(default=None, exclude_if=absent)


class AuditEntry(Model):
    time: str
    action: str
    session_id: str | None
    provider: str | None
    remote_conversation_id: str | None
    detail: str


class Audit(Paged):
    entries: list[AuditEntry]


class Mode(Model):
    """A value for `mode`."""

    id: str
    title: str


class Modes(Result):
    models: list[Mode]


class AccountStatus(Model):
    profile: str
    provider: str
    login: Literal["signed_in", "signed_out", "unknown"]
    account_id: str | None
    queue: int
    paused: Reason | None
    rest_seconds: float
    pending_deletes: int
    # In the hour that ends now; None without an hourly cap.
    sends_left: int | None
    # None if a message can go at once.
    next_send_at: str | None


class DaemonStatus(Result):
    pid: int | None
    version: str
    home: str
    accounts: list[AccountStatus]
    # Also those whose profile has gone.
    pending_deletes: int
