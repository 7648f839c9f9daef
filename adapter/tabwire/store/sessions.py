"""Sessions, and what hosts note about them."""

import json
from collections.abc import Collection
from dataclasses import dataclass
from typing import Self

from tabwire.contract.errors import Reason, Refusal
from tabwire.contract.profile import Profile
from tabwire.contract.requests import Scope, Send, SessionRef
from tabwire.store.database import Database, Statements, now
from tabwire.store.rows import Session, SessionRow

_TITLE_CHARACTERS = 60


def not_found(session_id: str) -> Refusal:
    return Refusal(
        Reason.SESSION_NOT_FOUND,
        f"This user and workspace have no session '{session_id}'. To list them, run: tabwire sessions",
    )


def title_of(text: str) -> str:
    return " ".join(text.lstrip()[:_TITLE_CHARACTERS].split())


@dataclass(frozen=True)
class Opening:
    """What a session is told by whoever opens it, or sends to it."""

    agent_id: str | None = None
    acp_session_id: str | None = None
    client: str | None = None
    title: str | None = None
    temporary: bool = False
    # It is wanted for its own sake, and so is listed even if no message ever reaches the site.
    reserved: bool = False

    @classmethod
    def by(cls, send: Send) -> Self:
        title, temporary = title_of(send.title or send.text), send.temporary or send.side_call
        return cls(send.agent_id, send.acp_session_id, send.client, title, temporary)


async def open_session(execute: Statements, ref: SessionRef, profile: Profile, opening: Opening) -> Session:
    """The live session of that name, made if there is none."""
    rows = await execute(
        """INSERT INTO sessions (user_id, workspace_id, mnote_session_id, acp_session_id, agent_id, client, title,
                                 temporary, reserved, profile, provider, created_at, updated_at)
           VALUES (:user, :workspace, :name, :acp_session_id, coalesce(:agent_id, :profile), :client, :title,
                   :temporary, :reserved, :profile, :provider, :now, :now)
           ON CONFLICT (user_id, mnote_session_id) WHERE deleted_at IS NULL DO UPDATE
           SET profile = :profile, provider = :provider, updated_at = :now, listed = 1,
               agent_id = coalesce(:agent_id, agent_id), acp_session_id = coalesce(:acp_session_id, acp_session_id),
               client = coalesce(client, :client), title = coalesce(iif(listed, title, NULL), :title),
               temporary = (temporary AND listed) OR :temporary, reserved = reserved OR :reserved
           WHERE :workspace IS NULL OR workspace_id = :workspace
           RETURNING *""",
        vars(opening)
        | {"user": ref.user_id, "workspace": ref.workspace_id, "name": ref.session_id}
        | {"profile": profile.name, "provider": profile.provider, "now": now()},
    )
    if not rows:
        raise not_found(ref.session_id)
    return Session.of(rows[0])


class Sessions:
    def __init__(self, database: Database) -> None:
        self._database = database

    async def open(self, ref: SessionRef, profile: Profile, opening: Opening) -> Session:
        async with self._database.transaction() as execute:
            return await open_session(execute, ref, profile, opening)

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

    async def by_ref(self, session_ref: SessionRow) -> Session:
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

    async def recall(self, scope: Scope, key: str) -> str | None:
        rows = await self._database.execute(
            """SELECT value FROM host_notes JOIN sessions ON sessions.id = session_ref
               WHERE host_notes.user_id = ?1 AND key = ?2 AND (?3 IS NULL OR workspace_id = ?3)""",
            (scope.user_id, key, scope.workspace_id),
        )
        return rows[0][0] if rows else None

    async def profiles(self) -> list[str]:
        """Those that live sessions use."""
        rows = await self._database.execute("SELECT DISTINCT profile FROM sessions WHERE deleted_at IS NULL")
        return [row[0] for row in rows]

    async def least_recent(self, profile: str, limit: int, *, temporary_only: bool) -> list[Session]:
        rows = await self._database.execute(
            f"""SELECT * FROM sessions WHERE profile = ? AND deleted_at IS NULL {"AND temporary" * temporary_only}
                ORDER BY updated_at LIMIT ?""",
            (profile, limit),
        )
        return [Session.of(row) for row in rows]

    async def forget_unlisted(self, before: str, running: Collection[int]) -> None:
        """Remove what is left of requests that were refused or cut off before anything of their session was sent."""
        async with self._database.transaction() as execute:
            await execute(
                """UPDATE ai_runtime_runs SET state = 'unsent'
                   WHERE state = 'queued' AND updated_at < ? AND id NOT IN (SELECT value FROM json_each(?))""",
                (before, json.dumps(list(running))),
            )
            chosen = "SELECT id FROM sessions WHERE NOT listed AND deleted_at IS NULL AND updated_at < :before"
            runs = f"SELECT id FROM ai_runtime_runs WHERE session_ref IN ({chosen})"
            for rows in (
                f"ai_runtime_events WHERE run_id IN ({runs})",
                f"exchanges WHERE run_id IN ({runs})",
                f"ai_runtime_runs WHERE session_ref IN ({chosen})",
                f"host_notes WHERE session_ref IN ({chosen})",
                f"sessions WHERE id IN ({chosen})",
            ):
                await execute(f"DELETE FROM {rows}", {"before": before})
