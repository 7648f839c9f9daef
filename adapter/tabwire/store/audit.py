"""The append-only audit log. It never holds a prompt or an answer."""

from tabwire.contract.requests import Scope
from tabwire.contract.results import AuditEntry
from tabwire.store.database import Database, Statements, now


async def note(
    execute: Statements,
    session_ref: int,
    action: str,
    provider: str | None = None,
    conversation_id: str | None = None,
    detail: str = "",
) -> None:
    await execute(
        """INSERT INTO audit_log
               (user_id, workspace_id, mnote_session_id, action, provider, remote_conversation_id, detail, created_at)
           SELECT user_id, workspace_id, mnote_session_id, ?, ?, ?, ?, ? FROM sessions WHERE id = ?""",
        (action, provider, conversation_id, detail, now(), session_ref),
    )


class AuditLog:
    def __init__(self, database: Database) -> None:
        self._database = database

    async def add(self, session_ref: int, action: str, provider: str, conversation_id: str, detail: str) -> None:
        async with self._database.transaction() as execute:
            await note(execute, session_ref, action, provider, conversation_id, detail)

    async def add_without_session(
        self, scope: Scope, action: str, provider: str, conversation_id: str, detail: str
    ) -> None:
        await self._database.execute(
            """INSERT INTO audit_log
                   (user_id, workspace_id, action, provider, remote_conversation_id, detail, created_at)
               VALUES (?, ?, ?, ?, ?, ?, ?)""",
            (scope.user_id, scope.workspace_id, action, provider, conversation_id, detail, now()),
        )

    async def of(self, scope: Scope) -> list[AuditEntry]:
        rows = await self._database.execute(
            """SELECT created_at AS time, action, mnote_session_id AS session_id, provider,
                      remote_conversation_id, detail
               FROM audit_log WHERE user_id = ?1 AND (?2 IS NULL OR workspace_id = ?2) ORDER BY id""",
            (scope.user_id, scope.workspace_id),
        )
        return [AuditEntry(**row) for row in rows]
