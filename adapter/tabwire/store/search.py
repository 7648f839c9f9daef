"""Searching the stored turns.

FTS5 keeps a deleted entry's words until its whole index is rewritten. So the index is in parts, each for a range of
turns, and a delete drops one part, which is then made again.
"""

import asyncio
import json
import re
import sqlite3

from tabwire.contract.requests import Search
from tabwire.contract.results import Match, Matches
from tabwire.store.database import Database, Statements

_RUNS_PER_PART = 2048
# The index is written in steps, between which turns get at the store.
_RUNS_PER_STEP = 256
_MOST_WORDS = 64
_BEFORE, _AFTER = 30, 70
# Thai, Lao, Myanmar, Khmer, kana, Han and Hangul. Words are not set apart there, so each character counts as one.
_UNSPACED = re.compile(
    "[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af\uf900-\ufaff\U00020000-\U0003ffff]+"
)
_ANSWER = "coalesce(json_extract(r.result_json, '$.text'), '')"
_SEARCHABLE = "r.deleted_at IS NULL AND r.state NOT IN ('queued', 'unsent')"


class SearchIndex:
    def __init__(self, database: Database) -> None:
        self._database = database

    async def find(self, request: Search) -> Matches:
        """The turns that hold every word of the text, or its beginning, the latest first."""
        words = list(dict.fromkeys(request.text.split()))[:_MOST_WORDS]
        query = " ".join(
            '"{}"*'.format(_spaced(word).replace('"', '""')) for word in words if re.search(r"[^\W_]", word)
        )
        # The index knows no punctuation.
        exact = [word for word in words if not word.isalnum()]
        holds = f" AND instr(lower(r.text || ' ' || {_ANSWER}), lower(?))" * len(exact)
        rows: list[sqlite3.Row] = []
        await self.catch_up()
        async with self._database.transaction() as execute:
            for part in await _parts(execute):
                source = f"turn_text_{part}" + "(?)" * bool(query)
                rows += await execute(
                    f"""SELECT s.mnote_session_id, s.title, r.created_at, r.text, {_ANSWER}
                        FROM {source} found CROSS JOIN ai_runtime_runs r ON r.id = found.rowid
                            CROSS JOIN sessions s ON s.id = r.session_ref
                        WHERE {_SEARCHABLE} AND s.user_id = ? AND coalesce(s.workspace_id = ?, ?) {holds}
                        ORDER BY found.rowid DESC LIMIT ?""",
                    (
                        *[query] * bool(query),
                        *(request.user_id, request.workspace_id, request.workspace_id is None, *exact),
                        request.limit + 1 if request.limit else -1,
                    ),
                )
                if request.limit and len(rows) > request.limit:
                    break
        wanted = re.compile(re.escape(max(words, key=len)), re.IGNORECASE)
        matches = [_match(row, wanted) for row in rows[: request.limit]]
        return Matches(matches=matches, has_more=len(rows) > len(matches))

    async def catch_up(self) -> None:
        while await self._database.execute("SELECT 1 FROM unindexed_runs LIMIT 1"):
            async with self._database.transaction() as execute:
                for (first,) in await execute("SELECT run_id FROM unindexed_runs ORDER BY run_id LIMIT 1"):
                    await _index_from(execute, first)

    async def erase_deleted(self) -> None:
        async with self._database.transaction() as execute:
            for (part,) in await execute(f"SELECT DISTINCT run_id / {_RUNS_PER_PART} FROM erasures"):
                await _drop(execute, part)


async def _parts(execute: Statements) -> list[int]:
    rows = await execute("SELECT name FROM sqlite_schema WHERE name GLOB 'turn_text_*[0-9]'")
    return sorted((int(name.rpartition("_")[2]) for (name,) in rows), reverse=True)


async def _index_from(execute: Statements, first: int) -> None:
    part = first // _RUNS_PER_PART
    table, last = f"turn_text_{part}", min(first + _RUNS_PER_STEP, (part + 1) * _RUNS_PER_PART) - 1
    step = f"SELECT run_id FROM unindexed_runs WHERE run_id <= {last}"
    await execute(f"CREATE VIRTUAL TABLE IF NOT EXISTS {table} USING fts5 (text, content = '')")
    if await execute(f"SELECT 1 FROM {table} WHERE rowid IN ({step})"):
        # An answer was recovered after its turn had been indexed, and an entry cannot be changed.
        return await _drop(execute, part)
    turns = await execute(
        f"SELECT r.id, r.text || ' ' || {_ANSWER} FROM ai_runtime_runs r WHERE r.id IN ({step}) AND {_SEARCHABLE}"
    )
    entries = await asyncio.to_thread(
        lambda: json.dumps({run: _spaced(text) for run, text in turns}, ensure_ascii=False)
    )
    await execute(f"INSERT INTO {table} (rowid, text) SELECT CAST(key AS INTEGER), value FROM json_each(?)", (entries,))
    await execute(f"DELETE FROM unindexed_runs WHERE run_id <= {last}")
    return None


async def _drop(execute: Statements, part: int) -> None:
    await execute(f"DROP TABLE IF EXISTS turn_text_{part}")
    await execute(
        f"""INSERT OR IGNORE INTO unindexed_runs
            SELECT id FROM ai_runtime_runs r WHERE id BETWEEN ? AND ? AND {_SEARCHABLE}""",
        (part * _RUNS_PER_PART, (part + 1) * _RUNS_PER_PART - 1),
    )


def _spaced(text: str) -> str:
    # SQLite's JSON ends a string at a NUL.
    return _UNSPACED.sub(lambda run: f" {' '.join(run[0])} ", text.replace("\0", " ")).strip()


def _match(row: sqlite3.Row, wanted: re.Pattern[str]) -> Match:
    session_id, title, time, question, answer = row
    role, text = ("assistant", answer) if not wanted.search(question) and wanted.search(answer) else ("user", question)
    start, end = found.span() if (found := wanted.search(text)) else (0, 0)
    start, end = max(0, start - _BEFORE), end + _AFTER
    excerpt = "…" * (start > 0) + " ".join(text[start:end].split()) + "…" * (end < len(text))
    return Match(session_id=session_id, title=title, time=time, role=role, excerpt=excerpt)
