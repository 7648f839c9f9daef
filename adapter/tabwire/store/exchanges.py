"""Exchanges: the turns of callers that resend their whole transcript, found again by digest."""

import json
import sqlite3
import time
from collections.abc import Collection
from dataclasses import dataclass, fields
from datetime import datetime
from typing import Any, Self

from tabwire.contract.requests import Scope
from tabwire.store.database import Database
from tabwire.store.rows import RunRow, SessionRow

# A turn that is, or may yet be, in its conversation. One that a crash left in the queue is not.
_COUNTS = "({0}.state NOT IN ('queued', 'unsent') OR {0}.id IN (SELECT value FROM json_each(:running)))"
_IN_SCOPE = "s.user_id = :user AND (:workspace IS NULL OR s.workspace_id = :workspace)"
# CROSS JOIN keeps the planner on the digests' indexes, and off a walk through all of the user's runs.
_JOINED = "exchanges e CROSS JOIN ai_runtime_runs r ON r.id = e.run_id CROSS JOIN sessions s ON s.id = r.session_ref"
_NEWEST = 32


@dataclass(frozen=True)
class Marks:
    """What an exchange is found by."""

    idempotency_key: str | None
    hint: str | None
    request: str
    system: str
    asked: str


@dataclass(frozen=True)
class Exchange(Marks):
    """It `counts` if it was or may be sent, is `last` if its session ends with it, and `stray` if it bound nothing."""

    run_id: RunRow
    send_request_id: str
    session_ref: SessionRow
    session_id: str
    epoch: int
    profile: str
    text: str | None
    answered: str | None
    known: int
    notes: dict[str, str]
    delivered_at: float | None
    changed_at: float
    counts: bool
    last: bool
    stray: bool

    @classmethod
    def of(cls, row: sqlite3.Row) -> Self:
        values: dict[str, Any] = dict(row) | {
            "notes": json.loads(row["notes_json"] or "{}"),
            "changed_at": datetime.fromisoformat(row["updated_at"]).timestamp(),
        }
        return cls(**{column.name: values[column.name] for column in fields(cls)})


class Exchanges:
    """`running` is a live view of the ids of the turns that are running."""

    def __init__(self, database: Database, running: Collection[RunRow]) -> None:
        self._database = database
        self._running = running

    async def by_key(self, scope: Scope, key: str) -> list[Exchange]:
        return await self._where(scope, "e.idempotency_key = :value", key)

    async def by_request(self, scope: Scope, request: str) -> list[Exchange]:
        return await self._where(scope, "e.request = :value", request)

    async def by_id(self, scope: Scope, send_request_id: str) -> list[Exchange]:
        run = "SELECT id FROM ai_runtime_runs WHERE user_id = :user AND send_request_id = :value"
        return await self._where(scope, f"e.run_id = ({run}) AND r.deleted_at IS NULL", send_request_id)

    async def by_transcript(self, scope: Scope, digests: Collection[str], hint: str | None) -> list[Exchange]:
        """With a hint, only those of that session and of the sessions that branched off it."""
        given = "(SELECT value FROM json_each(:value))"
        hinted = "(:hint IS NULL OR :hint IN (e.hint, s.mnote_session_id))"
        condition = f"(e.asked IN {given} OR e.answered IN {given}) AND {hinted}"
        return await self._where(scope, condition, json.dumps(list(digests)), hint)

    async def is_vacant(self, scope: Scope, session_id: str) -> bool:
        """Whether a message under that name would be the first since the session began, or was rebound."""
        return not await self._database.execute(
            f"""SELECT 1 FROM sessions s JOIN ai_runtime_runs r ON r.session_ref = s.id AND r.epoch = s.epoch
                WHERE s.user_id = :user AND s.mnote_session_id = :name AND s.deleted_at IS NULL
                    AND r.deleted_at IS NULL AND {_COUNTS.format("r")} LIMIT 1""",
            self._values(scope, name=session_id),
        )

    async def sessions_under(self, scope: Scope, hint: str) -> list[str]:
        rows = await self._database.execute(
            f"SELECT DISTINCT s.mnote_session_id FROM {_JOINED} WHERE e.hint = :hint AND {_IN_SCOPE}",
            self._values(scope, hint=hint),
        )
        return [row[0] for row in rows]

    async def add(self, scope: Scope, send_request_id: str, marks: Marks, known: int, notes: dict[str, str]) -> None:
        """Nothing is stored for a turn that was refused without a run, or has been deleted already."""
        await self._database.execute(
            """INSERT INTO exchanges (run_id, idempotency_key, hint, request, system, asked, known, notes_json)
               SELECT id, :idempotency_key, :hint, :request, :system, :asked, :known, :notes FROM ai_runtime_runs
               WHERE user_id = :user AND send_request_id = :id AND deleted_at IS NULL""",
            self._values(scope, id=send_request_id, known=known, notes=json.dumps(notes), **vars(marks)),
        )

    async def deliver(self, scope: Scope, send_request_id: str, answered: str | None, notes: dict[str, str]) -> None:
        await self._database.execute(
            """UPDATE exchanges SET answered = :answered, notes_json = json_patch(notes_json, :notes),
                   delivered_at = coalesce(delivered_at, :now)
               WHERE run_id = (SELECT id FROM ai_runtime_runs
                               WHERE user_id = :user AND send_request_id = :id AND deleted_at IS NULL)""",
            self._values(scope, id=send_request_id, answered=answered, notes=json.dumps(notes), now=time.time()),
        )

    async def _where(self, scope: Scope, condition: str, value: str, hint: str | None = None) -> list[Exchange]:
        rows = await self._database.execute(
            f"""SELECT e.*, r.send_request_id, r.session_ref, r.epoch, r.profile, r.text, r.updated_at,
                    s.mnote_session_id AS session_id, {_COUNTS.format("r")} AS counts,
                    r.state = 'sent' AND r.remote_conversation_id IS NULL AS stray,
                    r.epoch = s.epoch AND NOT EXISTS (
                        SELECT 1 FROM ai_runtime_runs later WHERE later.session_ref = s.id AND later.id > r.id
                            AND later.deleted_at IS NULL AND {_COUNTS.format("later")}) AS last
                FROM {_JOINED} WHERE {condition} AND {_IN_SCOPE} ORDER BY e.run_id DESC LIMIT {_NEWEST}""",
            self._values(scope, value=value, hint=hint),
        )
        return [Exchange.of(row) for row in rows]

    def _values(self, scope: Scope, **more: object) -> dict[str, object]:
        running = json.dumps(list(self._running))
        return {"user": scope.user_id, "workspace": scope.workspace_id, "running": running} | more
