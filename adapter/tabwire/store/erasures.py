"""The local delete, and the record of what it has left to erase outside the rows."""

from collections.abc import Sequence
from typing import NamedTuple

from tabwire.contract.ids import ConversationId
from tabwire.store import audit
from tabwire.store.database import Database, Statements, now
from tabwire.store.rows import RunRow, Session, SessionRow
from tabwire.store.sessions import title_of

_CHOSEN = "session_ref = :ref AND (:only IS NULL OR remote_conversation_id = :only)"


class Erasure(NamedTuple):
    run: RunRow
    session: SessionRow
    account_key: str


class Erasures:
    def __init__(self, database: Database) -> None:
        self._database = database

    async def delete_sessions(
        self, sessions: Sequence[Session], *, adopted_too: bool, unless_used_since: str | None = None
    ) -> list[Session]:
        """In one transaction, which nothing rolls back. Returns those that were not spared."""
        deleted = []
        async with self._database.transaction() as execute:
            for session in sessions:
                values = {"ref": session.id, "since": unless_used_since, "now": now()}
                [row] = await execute("SELECT deleted_at, updated_at > :since FROM sessions WHERE id = :ref", values)
                if row[1]:
                    continue
                if not row["deleted_at"]:
                    await execute("UPDATE sessions SET deleted_at = :now, title = NULL WHERE id = :ref", values)
                    await execute("DELETE FROM host_notes WHERE session_ref = :ref", values)
                    await audit.note(execute, session.id, "session.deleted")
                await _delete_rows(execute, session.id, None, adopted_too)
                deleted.append(session)
        return deleted

    async def delete_conversation(self, session: SessionRow, conversation_id: ConversationId) -> None:
        async with self._database.transaction() as execute:
            await _delete_rows(execute, session, conversation_id, True)
            # The title may have come from that conversation.
            left = await execute(
                "SELECT text FROM ai_runtime_runs WHERE session_ref = ? AND text IS NOT NULL ORDER BY id LIMIT 1",
                (session,),
            )
            await execute(
                "UPDATE sessions SET title = ? WHERE id = ?", (title_of(left[0][0]) if left else None, session)
            )

    async def pending(self) -> list[Erasure]:
        rows = await self._database.execute(
            "SELECT id, session_ref, account_key FROM erasures CROSS JOIN ai_runtime_runs ON id = run_id"
        )
        return [Erasure(*row) for row in rows]

    async def done(self, erasures: Sequence[Erasure]) -> None:
        async with self._database.transaction() as execute:
            for erasure in erasures:
                await execute("DELETE FROM erasures WHERE run_id = ?", (erasure.run,))


async def _delete_rows(
    execute: Statements, session: SessionRow, only: ConversationId | None, adopted_too: bool
) -> None:
    values = {"ref": session, "only": only, "adopted": adopted_too, "now": now()}
    await execute(
        f"""UPDATE ai_runtime_runs
            SET deleted_at = :now, text = NULL, result_json = NULL, parts_json = NULL, fingerprint = NULL
            WHERE {_CHOSEN} AND deleted_at IS NULL""",
        values,
    )
    # A turn in a known conversation has nothing left to settle: the conversation goes either way.
    await execute(
        f"""UPDATE ai_runtime_runs SET evidence_json = NULL
            WHERE {_CHOSEN} AND remote_conversation_id IS NOT NULL AND evidence_json IS NOT NULL""",
        values,
    )
    await execute(
        f"""UPDATE ai_external_conversation_bindings
            SET status = 'local_deleted', deleted_at = :now, updated_at = :now, system_digest = NULL
            WHERE {_CHOSEN} AND deleted_at IS NULL""",
        values,
    )
    await execute(
        f"""UPDATE ai_external_conversation_bindings SET retry_at = 0
            WHERE {_CHOSEN} AND status = 'local_deleted' AND (origin = 'created' OR :adopted)""",
        values,
    )
