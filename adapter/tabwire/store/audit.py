"""The append-only audit log. It never holds a prompt or an answer."""

from tabwire.contract.requests import Page, Scope
from tabwire.contract.results import Audit, AuditEntry
from tabwire.store.database import Database, Statements, now
from tabwire.store.rows import SessionRow


async def note(
    execute: Statements,
    session_ref: SessionRow,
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

    async def add(self, session_ref: SessionRow, action: str, provider: str, conversation_id: str, detail: str) -> None:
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

    async def of(self, page: Page) -> Audit:
        """The latest entries, oldest first."""
        chosen = "FROM audit_log WHERE user_id = :user" + (
            " AND workspace_id = :workspace" if page.workspace_id else ""
        )
        values = {"user": page.user_id, "workspace": page.workspace_id, "limit": page.limit or -1}
        rows = await self._database.execute(
            f"""SELECT created_at AS time, action, mnote_session_id AS session_id, provider,
                       remote_conversation_id, detail {chosen} ORDER BY id DESC LIMIT :limit""",
            values,
        )
        more = await self._database.count_past(page.limit, chosen, values)
        return Audit(entries=[AuditEntry(**row) for row in reversed(rows)], more=more)
