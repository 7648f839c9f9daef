"""Which remote conversation belongs to which session, and the delete queue."""

import json

from tabwire.contract.errors import Refusal
from tabwire.contract.requests import Scope
from tabwire.contract.results import BindingStatus
from tabwire.store import audit
from tabwire.store.database import Database, Statements, now
from tabwire.store.rows import Binding, Remote, Session, SessionRow

TABLE = "ai_external_conversation_bindings"


async def claim(execute: Statements, session_ref: SessionRow, epoch: int | None, remote: Remote) -> Binding | None:
    """Make the session the owner of `remote`, unless it has ever had an owner.

    The binding is live only if the session is, is still in `epoch`, and has no other for that provider.
    A session that was deleted meanwhile gets it straight into the delete queue.
    """
    rows = await execute(
        f"""INSERT INTO {TABLE} (session_ref, user_id, workspace_id, mnote_session_id, acp_session_id, agent_id,
                profile, provider, remote_conversation_id, remote_url, remote_account_id, account_key, origin,
                confirmed, status, deleted_at, retry_at, superseded_at, created_at, updated_at)
            SELECT id, user_id, workspace_id, mnote_session_id, acp_session_id, agent_id,
                :profile, :provider, :conversation_id, :url, :account_id, :account_key, :origin, :origin = 'adopted',
                iif(deleted_at IS NULL, 'active', 'local_deleted'), deleted_at,
                iif(deleted_at IS NOT NULL AND :origin = 'created', 0, NULL),
                iif(epoch IS :epoch AND NOT EXISTS (
                    SELECT 1 FROM {TABLE} WHERE session_ref = :ref AND provider = :provider
                        AND deleted_at IS NULL AND superseded_at IS NULL), NULL, :now),
                :now, :now
            FROM sessions WHERE id = :ref
            ON CONFLICT (provider, remote_conversation_id) DO NOTHING RETURNING *""",
        vars(remote) | {"ref": session_ref, "epoch": epoch, "now": now()},
    )
    action, detail = ("conversation.bound", remote.origin) if rows else ("claim.refused", "it has an owner")
    await audit.note(execute, session_ref, action, remote.provider, remote.conversation_id, detail)
    return Binding.of(rows[0]) if rows else None


class Bindings:
    def __init__(self, database: Database) -> None:
        self._database = database

    async def _where(self, condition: str, *arguments: object) -> list[Binding]:
        rows = await self._database.execute(f"SELECT * FROM {TABLE} WHERE {condition}", arguments)
        return [Binding.of(row) for row in rows]

    async def of(self, session_ref: SessionRow) -> list[Binding]:
        return await self._where("session_ref = ? ORDER BY id", session_ref)

    async def live(self, session_ref: SessionRow, provider: str) -> Binding | None:
        found = await self._where(
            "session_ref = ? AND +provider = ? AND deleted_at IS NULL AND superseded_at IS NULL",
            session_ref,
            provider,
        )
        return found[0] if found else None

    async def owner(self, provider: str, conversation_id: str) -> Binding | None:
        """Across all users, since a conversation has one owner for ever."""
        found = await self._where("provider = ? AND remote_conversation_id = ?", provider, conversation_id)
        return found[0] if found else None

    async def owned_by(self, scope: Scope, provider: str, conversation_id: str) -> Binding | None:
        found = await self._where(
            "provider = ?1 AND remote_conversation_id = ?2 AND user_id = ?3 AND (?4 IS NULL OR workspace_id = ?4)",
            *(provider, conversation_id, scope.user_id, scope.workspace_id),
        )
        return found[0] if found else None

    async def pending_deletes(self, scope: Scope | None = None) -> list[Binding]:
        return await self._where(
            """retry_at IS NOT NULL AND (?1 IS NULL OR user_id = ?1) AND (?2 IS NULL OR workspace_id = ?2)
               ORDER BY retry_at""",
            *((scope.user_id, scope.workspace_id) if scope else (None, None)),
        )

    async def next_delete_at(self) -> float | None:
        [(due,)] = await self._database.execute(f"SELECT min(retry_at) FROM {TABLE} WHERE retry_at IS NOT NULL")
        return None if due is None else float(due)

    async def adopt(self, session_ref: SessionRow, epoch: int | None, remote: Remote) -> Binding | None:
        async with self._database.transaction() as execute:
            return await claim(execute, session_ref, epoch, remote)

    async def supersede(self, session: Session, successor: Remote | None) -> bool:
        """Start a new epoch, on `successor` or on no conversation yet. False if `successor` has an owner."""
        async with self._database.transaction() as execute:
            added = successor and await claim(execute, session.id, None, successor)
            if successor and not added:
                return False
            await execute("UPDATE sessions SET epoch = epoch + 1 WHERE id = ?", (session.id,))
            await execute(
                f"""UPDATE {TABLE} SET superseded_at = ?1, updated_at = ?1
                    WHERE session_ref = ?2 AND superseded_at IS NULL AND deleted_at IS NULL""",
                (now(), session.id),
            )
            if added:
                await execute(f"UPDATE {TABLE} SET superseded_at = NULL WHERE id = ?", (added.id,))
            await audit.note(execute, session.id, "session.rebound")
        return True

    async def confirm(self, provider: str, conversation_id: str) -> None:
        await self._database.execute(
            f"UPDATE {TABLE} SET confirmed = 1 WHERE provider = ? AND remote_conversation_id = ? AND NOT confirmed",
            (provider, conversation_id),
        )

    async def mark_missing(self, binding: Binding) -> None:
        await self._move(binding, BindingStatus.REMOTE_MISSING, {"missing_at": now()}, None, "status = 'active'")

    async def mark_deleted(self, binding: Binding) -> None:
        await self._move(binding, BindingStatus.REMOTE_DELETED, {"failure": None}, None, "retry_at IS NOT NULL")

    async def mark_delete_failed(self, binding: Binding, refusal: Refusal, retry_at: float | None) -> None:
        metadata = {
            "failure": {"code": refusal.reason, "summary": refusal.message, "time": now()},
            "attempts": binding.metadata.get("attempts", 0) + 1,
        }
        await self._move(binding, BindingStatus.REMOTE_DELETE_FAILED, metadata, retry_at, "retry_at IS NOT NULL")

    async def _move(
        self, binding: Binding, status: BindingStatus, metadata: object, retry_at: float | None, only_if: str
    ) -> None:
        async with self._database.transaction() as execute:
            moved = await execute(
                f"""UPDATE {TABLE} SET status = ?, metadata_json = json_patch(metadata_json, ?), retry_at = ?,
                        updated_at = ?
                    WHERE id = ? AND {only_if} RETURNING id""",
                (status, json.dumps(metadata), retry_at, now(), binding.id),
            )
            if moved and status != binding.status:
                conversation = binding.remote_conversation_id
                await audit.note(execute, binding.session_ref, status, binding.provider, conversation)
