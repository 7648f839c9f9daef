"""The store's rows, as the core sees them."""

import json
import sqlite3
from dataclasses import dataclass, field, fields
from enum import StrEnum
from typing import Any, Literal, NewType, Self

from tabwire.contract.events import EVENTS, Event, SendResult
from tabwire.contract.ids import ConversationId, RequestId, SessionId, UserId
from tabwire.contract.results import BindingStatus

# A session id can be used again after a delete, and so can name several rows. These name one, for ever.
SessionRow = NewType("SessionRow", int)
RunRow = NewType("RunRow", int)


def _columns(kind: Any, row: sqlite3.Row, **converted: object) -> dict[str, Any]:
    names = set(row.keys())
    return {column.name: row[column.name] for column in fields(kind) if column.name in names} | converted


@dataclass(frozen=True)
class Session:
    id: SessionRow
    user_id: UserId
    workspace_id: str | None
    session_id: SessionId
    acp_session_id: str | None
    profile: str
    provider: str
    epoch: int
    title: str | None
    temporary: bool
    updated_at: str
    deleted_at: str | None

    @classmethod
    def of(cls, row: sqlite3.Row) -> Self:
        return cls(**_columns(cls, row, session_id=row["mnote_session_id"]))


@dataclass(frozen=True)
class Remote:
    """A conversation on a site, about to be claimed."""

    profile: str
    provider: str
    conversation_id: ConversationId
    url: str
    account_id: str
    origin: Literal["created", "adopted"]
    account_key: str


@dataclass(frozen=True)
class Binding:
    id: int
    session_ref: SessionRow
    user_id: UserId
    session_id: SessionId
    profile: str
    provider: str
    remote_conversation_id: ConversationId
    remote_url: str
    remote_account_id: str
    account_key: str | None
    confirmed: bool
    origin: str
    status: BindingStatus
    metadata: dict[str, Any]
    system_digest: str | None
    retry_at: float | None
    superseded_at: str | None
    deleted_at: str | None

    @classmethod
    def of(cls, row: sqlite3.Row) -> Self:
        status, metadata = BindingStatus(row["status"]), json.loads(row["metadata_json"])
        return cls(**_columns(cls, row, session_id=row["mnote_session_id"], status=status, metadata=metadata))

    @property
    def live(self) -> bool:
        return not (self.superseded_at or self.deleted_at)


class RunState(StrEnum):
    QUEUED = "queued"  # Nothing has been asked of the page.
    ARMED = "armed"  # The page may have tried to send.
    SENDING = "sending"  # The gate may have let the request go.
    ACKNOWLEDGED = "acknowledged"  # The site has the message; the answer is not whole yet.
    UNDECIDED = "undecided"  # The site's history was read, and proves nothing either way.
    SENT = "sent"
    UNSENT = "unsent"


@dataclass
class Evidence:
    """What it takes to find a turn in the site's history afterwards. Dropped once the turn is settled."""

    account_id: str
    digest: str
    # These three are set when the turn is armed, which is before the evidence is first stored.
    system_digest: str | None = None
    armed_at: float = 0
    # Before this time, a message that is not in the history may still be on its way there.
    doubt_until: float = 0
    conversation_id: ConversationId | None = None
    after_message_id: str | None = None
    earlier_conversations: list[str] = field(default_factory=list)
    prepared_conversation_id: str | None = None
    local_message_id: str | None = None
    message_id: str | None = None


@dataclass
class Run:
    id: RunRow
    session_ref: SessionRow
    epoch: int
    user_id: UserId
    workspace_id: str | None
    send_request_id: RequestId
    profile: str
    provider: str
    account_key: str
    state: RunState
    remote_conversation_id: ConversationId | None
    fingerprint: str | None
    text: str | None
    evidence: Evidence | None
    result: SendResult | None
    # What an answer has beside its text: sources, the title, images that could not be saved.
    parts: list[Event]
    released_at: float | None
    deleted_at: str | None

    @classmethod
    def of(cls, row: sqlite3.Row) -> Self:
        evidence = row["evidence_json"] and Evidence(**json.loads(row["evidence_json"]))
        result = row["result_json"] and SendResult.model_validate_json(row["result_json"])
        parts = [EVENTS[name].model_validate(data) for name, data in json.loads(row["parts_json"] or "[]")]
        return cls(**_columns(cls, row, state=RunState(row["state"]), evidence=evidence, result=result, parts=parts))

    @property
    def may_hide_a_conversation(self) -> bool:
        """A first message that may have reached the site, where it would have made a chat that nobody owns."""
        in_doubt = self.state in (RunState.ARMED, RunState.SENDING, RunState.UNDECIDED)
        return in_doubt and self.remote_conversation_id is None


@dataclass
class AccountState:
    """What outlives a restart about one site in one browser."""

    login_account_id: str | None = None
    seen_account_id: str | None = None
    signed_out: bool = False
    pause_reason: str | None = None
    pause_message: str | None = None
    rest_until: float = 0
    routes_set_aside_until: dict[str, float] = field(default_factory=dict)
    broken_step: str | None = None
    broken_message: str | None = None
