"""Sessions as callers see them: the latest first, with a row for each conversation."""

import json
import time
from collections.abc import Sequence

from tabwire.contract.errors import Reason
from tabwire.contract.requests import ListSessions
from tabwire.contract.results import SessionInfo, Sessions
from tabwire.store.bindings import TABLE
from tabwire.store.database import Database, timestamp
from tabwire.store.rows import SessionRow

_IN_DOUBT = (
    "The session's first message may have made a chat on the site, and the site's history has not settled it. "
    "Run: tabwire retry-deletes. If this stays, look for the chat on the site and delete it by hand."
)
_ABOUT = "s.mnote_session_id AS session_id, s.title, s.updated_at, s.turns, s.client, s.profile, s.temporary"


class Listing:
    def __init__(self, database: Database) -> None:
        self._database = database

    async def page(self, request: ListSessions, among: Sequence[SessionRow] | None = None) -> Sessions:
        age = request.unused_for_seconds
        filters = {
            "user_id = :user": True,
            "workspace_id = :workspace": request.workspace_id,
            "deleted_at IS NULL": not request.all,
            "listed": not (request.all or request.superseded),
            "id IN (SELECT value FROM json_each(:among))": among is not None,
            "updated_at <= :before": age is not None,
        }
        chosen = "FROM sessions s WHERE " + " AND ".join(filter(filters.get, filters))
        values: dict[str, object] = {
            "user": request.user_id,
            "workspace": request.workspace_id,
            "before": timestamp(time.time() - (age or 0)),
            "among": json.dumps(among),
            "all": request.all,
            "superseded": request.superseded,
            "limit": request.limit or -1,
        }
        rows = await self._rows(f"{chosen} ORDER BY updated_at DESC, id DESC LIMIT :limit", values)
        return Sessions(sessions=rows, more=await self._database.count_past(request.limit, chosen, values))

    async def of(self, sessions: Sequence[SessionRow], *, everything: bool) -> list[SessionInfo]:
        chosen = "FROM sessions s WHERE id IN (SELECT value FROM json_each(:rows))"
        return await self._rows(chosen, {"rows": json.dumps(sessions), "all": everything, "superseded": False})

    async def _rows(self, chosen: str, values: dict[str, object]) -> list[SessionInfo]:
        """A row per binding, one for a session without any, and one per chat that a lost turn may have left."""
        rows = await self._database.execute(
            f"""WITH chosen AS (
                    SELECT s.*, EXISTS (
                        SELECT 1 FROM ai_runtime_runs WHERE s.deleted_at IS NOT NULL AND session_ref = s.id
                            AND remote_conversation_id IS NULL AND +state IN ('armed', 'sending', 'undecided')
                    ) AS in_doubt {chosen})
                SELECT {_ABOUT}, coalesce(b.provider, s.provider) AS provider,
                    b.remote_conversation_id, b.remote_url, b.superseded_at,
                    coalesce(b.status, iif(s.deleted_at IS NULL, 'unbound', 'local_deleted')) AS status,
                    json_extract(b.metadata_json, '$.failure.code') AS reason,
                    json_extract(b.metadata_json, '$.failure.summary') AS message, s.id AS major, b.id AS minor
                FROM chosen s LEFT JOIN {TABLE} b ON b.session_ref = s.id
                    AND (:all OR (b.deleted_at IS NULL AND (:superseded OR b.superseded_at IS NULL)))
                WHERE b.id IS NOT NULL OR NOT s.in_doubt
                UNION ALL
                SELECT {_ABOUT}, provider, NULL, NULL, NULL, 'remote_delete_failed', :reason, :doubt, id, NULL
                FROM chosen s WHERE in_doubt
                ORDER BY 3 DESC, major DESC, minor""",
            values | {"reason": Reason.INTERRUPTED, "doubt": _IN_DOUBT},
        )
        return [SessionInfo(**dict(zip(row.keys()[:-2], row, strict=False))) for row in rows]
