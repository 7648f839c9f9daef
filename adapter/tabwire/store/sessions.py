"""Sessions, and what hosts note about them."""

from tabwire.contract.errors import Reason, Refusal
from tabwire.contract.profile import Profile
from tabwire.contract.requests import Scope, SessionRef
from tabwire.store import audit
from tabwire.store.database import Database, Statements, now
from tabwire.store.rows import Session


def not_found(session_id: str) -> Refusal:
    return Refusal(
        Reason.SESSION_NOT_FOUND,
        f"This user and workspace have no session '{session_id}'. To list them, run: tabwire sessions",
    )


async def open_session(
    execute: Statements, ref: SessionRef, profile: Profile, agent_id: str | None, acp_session_id: str | None
) -> Session:
    """The live session of that name, made if there is none."""
    rows = await execute(
        """INSERT INTO sessions (user_id, workspace_id, mnote_session_id, acp_session_id, agent_id,
                                 profile, provider, created_at, updated_at)
           VALUES (:user, :workspace, :name, :acp, coalesce(:agent, :profile), :profile, :provider, :now, :now)
           ON CONFLICT (user_id, mnote_session_id) WHERE deleted_at IS NULL DO UPDATE
           SET profile = :profile, provider = :provider, updated_at = :now,
               agent_id = coalesce(:agent, agent_id), acp_session_id = coalesce(:acp, acp_session_id)
           WHERE :workspace IS NULL OR workspace_id = :workspace
           RETURNING *""",
        {
            "user": ref.user_id,
            "workspace": ref.workspace_id,
            "name": ref.session_id,
            "acp": acp_session_id,
            "agent": agent_id,
            "profile": profile.name,
            "provider": profile.provider,
            "now": now(),
        },
    )
    if not rows:
        raise not_found(ref.session_id)
    return Session.of(rows[0])


class Sessions:
    def __init__(self, database: Database) -> None:
        self._database = database

    async def open(self, ref: SessionRef, profile: Profile, acp_session_id: str | None = None) -> Session:
        async with self._database.transaction() as execute:
            return await open_session(execute, ref, profile, None, acp_session_id)

    async def find(self, ref: SessionRef, *, deleted_too: bool = False) -> Session | None:
        rows = await self._database.execute(
            """SELECT * FROM sessions WHERE user_id = ?1 AND mnote_session_id = ?2
                   AND (?3 IS NULL OR workspace_id = ?3) AND (?4 OR deleted_at IS NULL)
               ORDER BY id DESC LIMIT 1""",
            (ref.user_id, ref.session_id, ref.workspace_id, deleted_too),
        )
        return Session.of(rows[0]) if rows else None

    async def get(self, ref: SessionRef, *, deleted_too: bool = False) -> Session:
        if session := await self.find(ref, deleted_too=deleted_too):
            return session
        raise not_found(ref.session_id)

    async def by_ref(self, session_ref: int) -> Session:
        [row] = await self._database.execute("SELECT * FROM sessions WHERE id = ?", (session_ref,))
        return Session.of(row)

    async def of(self, scope: Scope) -> list[Session]:
        rows = await self._database.execute(
            """SELECT * FROM sessions
               WHERE user_id = ?1 AND (?2 IS NULL OR workspace_id = ?2) AND deleted_at IS NULL ORDER BY id""",
            (scope.user_id, scope.workspace_id),
        )
        return [Session.of(row) for row in rows]

    async def remember(self, ref: SessionRef, notes: dict[str, str]) -> None:
        """Keep `notes` for as long as the session lives. A key is unique per user."""
        async with self._database.transaction() as execute:
            for key, value in notes.items():
                await execute(
                    """INSERT OR REPLACE INTO host_notes (user_id, key, session_ref, value)
                       SELECT user_id, ?, id, ? FROM sessions
                       WHERE user_id = ? AND mnote_session_id = ? AND deleted_at IS NULL""",
                    (key, value, ref.user_id, ref.session_id),
                )

    async def recall(self, scope: Scope, key: str) -> tuple[str, str] | None:
        """The session id and the value noted under `key`."""
        rows = await self._database.execute(
            """SELECT mnote_session_id, value FROM host_notes JOIN sessions ON sessions.id = session_ref
               WHERE host_notes.user_id = ?1 AND key = ?2 AND (?3 IS NULL OR workspace_id = ?3)""",
            (scope.user_id, key, scope.workspace_id),
        )
        return (rows[0][0], rows[0][1]) if rows else None

    async def delete(self, session: Session, *, adopted_too: bool, conversation_id: str | None = None) -> None:
        """The local delete of a session, or of one of its conversations. Nothing rolls it back."""
        values = {"ref": session.id, "only": conversation_id, "adopted": adopted_too, "now": now()}
        chosen = "session_ref = :ref AND (:only IS NULL OR remote_conversation_id = :only)"
        async with self._database.transaction() as execute:
            if conversation_id is None and await execute(
                "UPDATE sessions SET deleted_at = :now WHERE id = :ref AND deleted_at IS NULL RETURNING id",
                values,
            ):
                await execute("DELETE FROM host_notes WHERE session_ref = :ref", values)
                await audit.note(execute, session.id, "session.deleted")
            await execute(
                f"""UPDATE ai_runtime_runs SET deleted_at = :now, text = NULL, result_json = NULL, fingerprint = NULL
                    WHERE {chosen} AND deleted_at IS NULL""",
                values,
            )
            # A turn in a known conversation has nothing left to settle: the conversation goes either way.
            await execute(
                f"""UPDATE ai_runtime_runs SET evidence_json = NULL
                    WHERE {chosen} AND remote_conversation_id IS NOT NULL AND evidence_json IS NOT NULL""",
                values,
            )
            await execute(
                f"""UPDATE ai_external_conversation_bindings
                    SET status = 'local_deleted', deleted_at = :now, updated_at = :now, system_digest = NULL
                    WHERE {chosen} AND deleted_at IS NULL""",
                values,
            )
            await execute(
                f"""UPDATE ai_external_conversation_bindings SET retry_at = 0
                    WHERE {chosen} AND status = 'local_deleted' AND (origin = 'created' OR :adopted)""",
                values,
            )
        await self._database.scrub()
