"""Turns: one row each, from the queue to the result."""

import json

from pydantic_core import to_json

from tabwire.contract.ids import RequestId
from tabwire.contract.profile import Profile
from tabwire.contract.requests import Scope, Send
from tabwire.store import bindings
from tabwire.store.database import Arguments, Database, now
from tabwire.store.rows import Binding, Remote, Run, SessionRow
from tabwire.store.sessions import Opening, open_session, title_of

# A turn can outlive the delete of its session, and must not write its text back.
_SAVE = """
    UPDATE ai_runtime_runs SET state = :state, remote_conversation_id = :conversation,
        evidence_json = iif(deleted_at IS NULL OR :conversation IS NULL, :evidence, NULL),
        result_json = iif(deleted_at IS NULL, :result, NULL), parts_json = iif(deleted_at IS NULL, :parts, NULL),
        released_at = :released_at, updated_at = :now
    WHERE id = :id"""


def _saved(run: Run) -> Arguments:
    return {
        "id": run.id,
        "state": run.state,
        "conversation": run.remote_conversation_id,
        "evidence": run.evidence and json.dumps(vars(run.evidence)),
        "result": run.result and run.result.model_dump_json(),
        "parts": to_json([(part.event, part) for part in run.parts]).decode() if run.parts else None,
        "released_at": run.released_at,
        "now": now(),
    }


class Runs:
    def __init__(self, database: Database) -> None:
        self._database = database

    async def _where(self, condition: str, *arguments: object) -> list[Run]:
        rows = await self._database.execute(f"SELECT * FROM ai_runtime_runs WHERE {condition}", arguments)
        return [Run.of(row) for row in rows]

    async def find(self, scope: Scope, send_request_id: RequestId) -> Run | None:
        found = await self._where("user_id = ? AND send_request_id = ?", scope.user_id, send_request_id)
        return found[0] if found else None

    async def reload(self, run: Run) -> Run:
        return (await self._where("id = ?", run.id))[0]

    async def of(self, session_ref: SessionRow, epoch: int | None) -> list[Run]:
        """Of one epoch, or of all."""
        chosen = "session_ref = ?1 AND coalesce(epoch = ?2, 1) AND deleted_at IS NULL ORDER BY id"
        return await self._where(chosen, session_ref, epoch)

    async def last_message_ids(self, run: Run) -> set[str]:
        """Those of the turn before `run` in its conversation, as far as they are known."""
        rows = await self._database.execute(
            """SELECT json_extract(result_json, '$.messageId'), json_extract(result_json, '$.replyMessageId')
               FROM ai_runtime_runs WHERE session_ref = ? AND remote_conversation_id = ? AND id <> ?
                   AND state NOT IN ('queued', 'unsent') ORDER BY id DESC LIMIT 1""",
            (run.session_ref, run.remote_conversation_id, run.id),
        )
        return set(filter(None, rows[0])) if rows else set()

    async def unsettled(self) -> list[Run]:
        """Turns that the site's history may yet settle."""
        return await self._where("evidence_json IS NOT NULL ORDER BY id")

    async def release_times(self, account_key: str, since: float) -> list[float]:
        rows = await self._database.execute(
            "SELECT released_at FROM ai_runtime_runs WHERE account_key = ? AND released_at > ? ORDER BY 1",
            (account_key, since),
        )
        return [row[0] for row in rows]

    async def enqueue(self, request: Send, send_request_id: RequestId, profile: Profile, fingerprint: str) -> Run:
        """A new turn, or a fresh start for one that was never sent. Arming it makes this durable."""
        async with self._database.transaction(durable=False) as execute:
            session = await open_session(execute, request, profile, Opening.by(request))
            [row] = await execute(
                """INSERT INTO ai_runtime_runs (session_ref, epoch, user_id, workspace_id, send_request_id, profile,
                       provider, account_key, state, fingerprint, text, created_at, updated_at)
                   VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, 'queued', ?9, ?10, ?11, ?11)
                   ON CONFLICT (user_id, send_request_id) DO UPDATE
                   SET state = 'queued', epoch = ?2, account_key = ?8, updated_at = ?11,
                       result_json = NULL, parts_json = NULL, remote_conversation_id = NULL
                   WHERE state IN ('queued', 'unsent') AND deleted_at IS NULL RETURNING *""",
                (
                    *(session.id, session.epoch, session.user_id, session.workspace_id, send_request_id),
                    *(profile.name, profile.provider, profile.account_key, fingerprint, request.text, now()),
                ),
            )
        return Run.of(row)

    async def save(self, run: Run, title: str | None = None) -> None:
        """`title` is the site's own for the session."""
        if not title:
            await self._database.execute(_SAVE, _saved(run))
            return
        async with self._database.transaction() as execute:
            await execute(_SAVE, _saved(run))
            await execute(
                """UPDATE sessions SET title = ? FROM ai_runtime_runs run
                   WHERE run.id = ? AND run.deleted_at IS NULL AND sessions.id = run.session_ref""",
                (title_of(title), run.id),
            )

    async def acknowledge(self, run: Run, created: Remote | None, system_digest: str | None) -> Binding | None:
        """Save the acknowledgement and, in the same commit, bind the conversation that it created."""
        async with self._database.transaction() as execute:
            binding = await bindings.claim(execute, run.session_ref, run.epoch, created) if created else None
            if created and not binding:
                return None
            await execute(_SAVE, _saved(run))
            if system_digest:
                await execute(
                    f"""UPDATE {bindings.TABLE} SET system_digest = ?
                        WHERE provider = ? AND remote_conversation_id = ? AND deleted_at IS NULL""",
                    (system_digest, run.provider, run.remote_conversation_id),
                )
        return binding
