"""Exchanges: the turns of callers that resend their whole transcript, found again by digest."""

import json
import sqlite3
import time
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, fields
from datetime import datetime
from typing import Any, NamedTuple, Self

from tabwire.contract.ids import RequestId, SessionId
from tabwire.contract.requests import Scope
from tabwire.store.database import Database
from tabwire.store.rows import RunRow, SessionRow

# A repair's request id is that of its exchange, then this, then its number.
REPAIR = "-repair-"
# For how long a caller may have missed an answer, so that an identical request is a retry.
SECONDS_AFTER_DELIVERY = 30
SECONDS_WITHOUT_DELIVERY = 3600

_RUNNING = "{0}.id IN (SELECT value FROM json_each(:running))"
# A turn that is, or may yet be, in its conversation. One that a crash left in the queue is not.
_COUNTS = f"({{0}}.state NOT IN ('queued', 'unsent') OR {_RUNNING})"
_IN_SCOPE = "s.user_id = :user AND s.workspace_id IS :workspace"
# CROSS JOIN keeps the planner on the digests' indexes, and off a walk through all of the user's runs.
_JOINED = "exchanges e CROSS JOIN ai_runtime_runs r ON r.id = e.run_id CROSS JOIN sessions s ON s.id = r.session_ref"
_IN_EPOCH = f"r.session_ref = s.id AND r.epoch = s.epoch AND r.deleted_at IS NULL AND {_COUNTS.format('r')}"
_RUN = "(SELECT id FROM ai_runtime_runs WHERE user_id = :user AND send_request_id = :id AND deleted_at IS NULL)"
_LIKELIEST_FIRST = "e.timeless IS :timeless DESC, last DESC,"


@dataclass(frozen=True)
class Asked:
    """What is noted of a request. The migrations describe each column."""

    idempotency_key: str | None
    hint: str | None
    owner: str
    request: str
    timeless: str
    asked: str
    added: bytes
    known: int
    blind: bool
    tokens: int


@dataclass(frozen=True)
class Answered:
    tokens: int
    answered: str | None = None
    tip: str | None = None
    reply: bytes | None = None
    reply_size: int = 0
    notes: Mapping[str, object] = field(default_factory=dict)


@dataclass(frozen=True)
class Exchange:
    """It `counts` if it was or may be sent, is `last` if its session ends with it, and `stray` if it bound nothing."""

    run_id: RunRow
    id: RequestId
    session_ref: SessionRow
    session_id: SessionId
    epoch: int
    profile: str
    text: str | None
    fingerprint: str | None
    hint: str | None
    owner: str | None
    request: str
    system: str | None
    timeless: str | None
    asked: str
    answered: str | None
    known: int
    blind: bool
    tokens: int
    briefing: dict[str, Any]
    calls: dict[str, str]
    arguments: str | None
    cut: bool
    delivered_at: float | None
    changed_at: float
    running: bool
    counts: bool
    last: bool
    stray: bool

    @classmethod
    def of(cls, row: sqlite3.Row) -> Self:
        values: dict[str, Any] = {"calls": {}, "arguments": None, "cut": False} | dict(row)
        values |= json.loads(row["answer_json"] or "{}")
        values["briefing"] = json.loads(row["notes_json"] or "{}")
        values["changed_at"] = datetime.fromisoformat(row["updated_at"]).timestamp()
        return cls(**{column.name: values[column.name] for column in fields(cls)})

    @property
    def end(self) -> str:
        return self.answered or self.asked

    @property
    def may_be_unheard(self) -> bool:
        if self.delivered_at:
            return time.time() < self.delivered_at + SECONDS_AFTER_DELIVERY
        return self.running or time.time() < self.changed_at + SECONDS_WITHOUT_DELIVERY


class Step(NamedTuple):
    """A turn of a conversation: the marks of an exchange, or the `text` and `answer` of any other."""

    added: bytes
    reply: bytes | None
    reply_size: int
    text: str | None
    answer: str | None


class Occupancy(NamedTuple):
    """A session. It is `vacant` if a message would be the first since it began, or was rebound."""

    ref: SessionRow
    workspace_id: str | None
    profile: str
    vacant: bool
    owner: str | None


class Exchanges:
    """`running` is a live view of the ids of the turns that are running."""

    def __init__(self, database: Database, running: Collection[int]) -> None:
        self._database = database
        self._running = running

    async def by_key(self, scope: Scope, key: str, first_key: str) -> list[Exchange]:
        """`first_key` is its digest in the store's first version."""
        return await self._where(scope, "e.idempotency_key IN (:key, :first_key)", key=key, first_key=first_key)

    async def by_request(self, scope: Scope, request: str, hint: str | None) -> list[Exchange]:
        """With those of the store's first version that a caller may still be waiting for."""
        old = "SELECT run_id FROM exchanges WHERE owner IS NULL AND asked IS NOT NULL AND delivered_at IS NULL"
        chosen = f"e.run_id IN (SELECT run_id FROM exchanges WHERE request = :request UNION ALL {old})"
        return await self._where(
            scope, f"{chosen} AND (e.owner IS NOT NULL OR e.hint IS :hint)", request=request, hint=hint
        )

    async def by_id(self, scope: Scope, send_request_id: str) -> Exchange | None:
        return next(iter(await self._where(scope, f"e.run_id = {_RUN}", id=send_request_id)), None)

    async def by_transcript(self, scope: Scope, digests: Collection[str], timeless: str) -> list[Exchange]:
        given = "(SELECT value FROM json_each(:digests))"
        condition = f"(e.asked IN {given} OR e.answered IN {given})"
        return await self._where(
            scope, condition, _LIKELIEST_FIRST, digests=json.dumps(list(digests)), timeless=timeless
        )

    async def by_tip(self, scope: Scope, tip: str, timeless: str) -> list[Exchange]:
        return await self._where(scope, "e.tip = :tip", _LIKELIEST_FIRST, tip=tip, timeless=timeless)

    async def latest(self, scope: Scope, session: SessionRow, provider: str) -> Exchange | None:
        """In the session's present conversation."""
        newest = f"""SELECT r.id FROM sessions s JOIN ai_runtime_runs r ON {_IN_EPOCH} JOIN exchanges ON run_id = r.id
                     WHERE s.id = :ref AND r.provider = :provider ORDER BY r.id DESC LIMIT 1"""
        return next(iter(await self._where(scope, f"e.run_id = ({newest})", ref=session, provider=provider)), None)

    async def latest_under(self, scope: Scope, hint: str, owner: str, profile: str) -> Exchange | None:
        condition = f"e.hint = :hint AND e.owner = :owner AND r.profile = :profile AND {_IN_EPOCH}"
        return next(iter(await self._where(scope, condition, hint=hint, owner=owner, profile=profile)), None)

    async def sessions_under(self, scope: Scope, hint: str) -> list[str]:
        """As for a delete, no workspace stands for all."""
        rows = await self._execute(
            f"""SELECT DISTINCT s.mnote_session_id FROM {_JOINED}
                WHERE e.hint = :hint AND s.user_id = :user AND (:workspace IS NULL OR s.workspace_id = :workspace)""",
            hint=hint,
            user=scope.user_id,
            workspace=scope.workspace_id,
        )
        return [row[0] for row in rows]

    async def occupancy(self, scope: Scope, session_id: str, provider: str | None = None) -> Occupancy | None:
        """A name is taken in all workspaces. With `provider`, turns on other sites leave the session vacant."""
        rows = await self._execute(
            f"""SELECT s.id, s.workspace_id, s.profile,
                    NOT EXISTS (SELECT 1 FROM ai_runtime_runs r
                                WHERE {_IN_EPOCH} AND coalesce(r.provider = :provider, 1)),
                    (SELECT coalesce(e.owner, '') FROM ai_runtime_runs r LEFT JOIN exchanges e ON e.run_id = r.id
                     WHERE r.session_ref = s.id AND {_COUNTS.format("r")} ORDER BY e.owner IS NULL, r.id DESC LIMIT 1)
                FROM sessions s WHERE s.user_id = :user AND s.mnote_session_id = :name AND s.deleted_at IS NULL""",
            user=scope.user_id,
            name=session_id,
            provider=provider,
        )
        return Occupancy(*rows[0]) if rows else None

    async def steps(self, session: SessionRow) -> list[Step]:
        """Of the session's present conversation, without repairs."""
        rows = await self._execute(
            f"""SELECT coalesce(e.added, x''), e.reply, coalesce(e.reply_size, 0), iif(e.run_id IS NULL, r.text, NULL),
                    iif(e.run_id IS NULL, json_extract(r.result_json, '$.text'), NULL)
                FROM sessions s JOIN ai_runtime_runs r ON {_IN_EPOCH} LEFT JOIN exchanges e ON e.run_id = r.id
                WHERE s.id = :ref AND r.send_request_id NOT GLOB '*{REPAIR}*' ORDER BY r.id""",
            ref=session,
        )
        return [Step(*row) for row in rows]

    async def turns_up_to(self, last: Exchange) -> list[tuple[str, str]]:
        """What was sent and answered in its conversation, to the end of its repairs."""
        rows = await self._execute(
            f"""SELECT r.text, coalesce(json_extract(r.result_json, '$.text'), '') FROM ai_runtime_runs r
                WHERE r.session_ref = :ref AND r.epoch = :epoch AND r.deleted_at IS NULL AND {_COUNTS.format("r")}
                    AND (r.id <= :run OR r.send_request_id GLOB :id || '{REPAIR}*') ORDER BY r.id""",
            ref=last.session_ref,
            epoch=last.epoch,
            run=last.run_id,
            id=last.id,
        )
        return [(text, answer) for text, answer in rows]

    async def add(self, scope: Scope, send_request_id: str, asked: Asked, briefing: Mapping[str, Any]) -> None:
        """Nothing is stored for a turn that was refused without a run, or has been deleted already."""
        await self._database.execute(
            f"""INSERT INTO exchanges (run_id, notes_json, {", ".join(vars(asked))})
                SELECT id, :briefing, :{", :".join(vars(asked))} FROM {_RUN}""",
            vars(asked) | {"user": scope.user_id, "id": send_request_id, "briefing": json.dumps(briefing)},
            durable=False,
        )

    async def deliver(self, scope: Scope, send_request_id: str, answer: Answered) -> None:
        await self._execute(
            f"""UPDATE exchanges SET answered = :answered, tip = :tip, reply = :reply, reply_size = :reply_size,
                    answer_json = :notes, tokens = tokens + iif(delivered_at IS NULL, :tokens, 0),
                    delivered_at = coalesce(delivered_at, :now)
                WHERE run_id = {_RUN}""",
            **vars(answer) | {"user": scope.user_id, "id": send_request_id, "notes": json.dumps(answer.notes)},
            now=time.time(),
        )

    async def _where(self, scope: Scope, condition: str, order: str = "", **values: object) -> list[Exchange]:
        rows = await self._execute(
            f"""SELECT e.*, r.send_request_id AS id, r.session_ref, r.epoch, r.profile, r.updated_at, r.fingerprint,
                    r.text, s.mnote_session_id AS session_id, {_RUNNING.format("r")} AS running,
                    {_COUNTS.format("r")} AS counts, r.state = 'sent' AND r.remote_conversation_id IS NULL AS stray,
                    r.epoch = s.epoch AND NOT EXISTS (
                        SELECT 1 FROM ai_runtime_runs later WHERE later.session_ref = s.id AND later.id > r.id
                            AND later.deleted_at IS NULL AND {_COUNTS.format("later")}
                            AND later.send_request_id NOT GLOB r.send_request_id || '{REPAIR}*') AS last
                FROM {_JOINED} WHERE {condition} AND {_IN_SCOPE} ORDER BY {order} e.run_id DESC LIMIT 32""",
            user=scope.user_id,
            workspace=scope.workspace_id,
            **values,
        )
        return [Exchange.of(row) for row in rows]

    async def _execute(self, sql: str, **values: object) -> list[sqlite3.Row]:
        return await self._database.execute(sql, values | {"running": json.dumps(list(self._running))})
