"""The closing `result` event of each method other than `send`."""

from enum import StrEnum
from typing import Literal

from pydantic import Field

from tabwire.contract.errors import Reason
from tabwire.contract.events import Event, Status, absent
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
    session_id: str
    provider: str
    remote_conversation_id: str | None
    remote_url: str | None
    status: BindingStatus
    superseded_at: str | None = Field(default=None, exclude_if=absent)
    reason: Reason | None = Field(default=None, exclude_if=absent)
    message: str | None = Field(default=None, exclude_if=absent)


class Sessions(Result):
    sessions: list[SessionInfo]


class Cancelled(Result):
    cancelled: bool


class HistoryMessage(Model):
    id: str | None
    role: Literal["user", "assistant"]
    text: str
    status: Status | None = Field(default=None, exclude_if=absent)


class History(Result):
    """`notice` is set when the site could not be read, and the messages are the stored turns."""

    messages: list[HistoryMessage]
    notice: str | None = Field(default=None, exclude_if=absent)


class AuditEntry(Model):
    time: str
    action: str
    session_id: str | None
    provider: str | None
    remote_conversation_id: str | None
    detail: str


class Audit(Result):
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


class DaemonStatus(Result):
    pid: int | None
    version: str
    home: str
    accounts: list[AccountStatus]
