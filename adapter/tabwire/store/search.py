"""Searching the stored turns. An index of trigrams finds any part of a word, and so needs no spaces between words."""

import re
import sqlite3

from tabwire.contract.requests import Search
from tabwire.contract.results import Match, Matches
from tabwire.store.database import Database

_TRIGRAM = 3
# The index is written in steps, between which turns get at the store.
_RUNS_PER_STEP, _PAGES_PER_STEP = 200, 200
_BEFORE, _AFTER = 30, 70


class SearchIndex:
    def __init__(self, database: Database) -> None:
        self._database = database

    async def find(self, request: Search) -> Matches:
        """The turns that hold every word of the text, the latest first."""
        await self.catch_up()
        words = list(dict.fromkeys(request.text.split()))[:64]
        indexed = " ".join('"' + word.replace('"', '""') + '"' for word in words if len(word) >= _TRIGRAM)
        short = [re.sub(r"[%_\\]", r"\\\g<0>", word) for word in words if len(word) < _TRIGRAM]
        conditions = [
            *["turn_text MATCH ?"] * bool(indexed),
            *["question || ' ' || answer LIKE '%' || ? || '%' ESCAPE '\\'"] * len(short),
        ]
        rows = await self._database.execute(
            f"""SELECT s.mnote_session_id, s.title, r.created_at, question, answer
                FROM turn_text CROSS JOIN ai_runtime_runs r ON r.id = turn_text.rowid
                    CROSS JOIN sessions s ON s.id = r.session_ref
                WHERE {" AND ".join(conditions)} AND r.deleted_at IS NULL
                    AND s.user_id = ? AND coalesce(s.workspace_id = ?, ?)
                ORDER BY turn_text.rowid DESC LIMIT ?""",
            (
                *filter(None, (indexed, *short)),
                *(request.user_id, request.workspace_id, request.workspace_id is None),
                request.limit + 1 if request.limit else -1,
            ),
        )
        wanted = re.compile(re.escape(max(words, key=len)), re.IGNORECASE)
        matches = [_match(row, wanted) for row in rows[: request.limit]]
        return Matches(matches=matches, has_more=len(rows) > len(matches))

    async def catch_up(self) -> None:
        step = f"SELECT run_id FROM unindexed_runs ORDER BY run_id LIMIT {_RUNS_PER_STEP}"
        while await self._database.execute("SELECT 1 FROM unindexed_runs LIMIT 1"):
            async with self._database.transaction() as execute:
                await execute(f"DELETE FROM turn_text WHERE rowid IN ({step})")
                await execute(
                    f"""INSERT INTO turn_text (rowid, question, answer)
                        SELECT id, text, coalesce(json_extract(result_json, '$.text'), '') FROM ai_runtime_runs
                        WHERE id IN ({step}) AND deleted_at IS NULL AND state NOT IN ('queued', 'unsent')"""
                )
                await execute(f"DELETE FROM unindexed_runs WHERE run_id IN ({step})")

    async def erase_deleted(self) -> None:
        """FTS5 only marks an entry as deleted. Its text goes when the index is merged into one piece."""
        await self._database.execute("DELETE FROM turn_text WHERE rowid IN (SELECT run_id FROM erasures)")
        # A negative count starts a merge of everything. A step that changes under two rows had nothing left to do.
        pages = -_PAGES_PER_STEP
        while True:
            async with self._database.transaction() as execute:
                [(before,)] = await execute("SELECT total_changes()")
                await execute("INSERT INTO turn_text (turn_text, rank) VALUES ('merge', ?)", (pages,))
                [(after,)] = await execute("SELECT total_changes()")
            if after - before < 2:
                return
            pages = _PAGES_PER_STEP


def _match(row: sqlite3.Row, wanted: re.Pattern[str]) -> Match:
    session_id, title, time, question, answer = row
    role, text = ("user", question) if wanted.search(question) else ("assistant", answer)
    start, end = found.span() if (found := wanted.search(text)) else (0, 0)
    start, end = max(0, start - _BEFORE), end + _AFTER
    excerpt = "…" * (start > 0) + " ".join(text[start:end].split()) + "…" * (end < len(text))
    return Match(session_id=session_id, title=title, time=time, role=role, excerpt=excerpt)
