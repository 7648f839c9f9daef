"""A state directory that holds many sessions: copies of the rows that one real turn has left."""

import sqlite3
from contextlib import closing

from bench.callers import native

FEW, MANY = 100, 100_000
# The first hundred are half `LIGHT`'s, and half `HEAVY`'s in `WORKSPACE`. The rest are `HEAVY`'s, elsewhere.
LIGHT, HEAVY, WORKSPACE = "light", "heavy", "main"
_TABLES = ("sessions", "ai_external_conversation_bindings", "ai_runtime_runs", "audit_log")
_CHANGED = {
    "id": "n + 1000",
    "session_ref": "n + 1000",
    "user_id": f"iif(n <= {FEW // 2}, '{LIGHT}', '{HEAVY}')",
    "workspace_id": f"iif(n <= {FEW}, '{WORKSPACE}', 'archive')",
    "mnote_session_id": "'copy-' || n",
    "send_request_id": "'copy-' || n",
    "remote_conversation_id": "CAST(n AS TEXT)",
    "released_at": "released_at - 60 * n",
}


async def crowded(stage, sessions):
    """The world, and a `stdio` on it."""
    world = stage.new_world()
    await stage.untimed("doubao", native.ask(world, "doubao", "original"))
    world.stop()
    with closing(sqlite3.connect(world.home / "tabwire.db")) as database, database:
        for table in _TABLES:
            columns = [column[1] for column in database.execute(f"PRAGMA table_info({table})")]
            database.execute(
                f"""INSERT INTO {table}
                    WITH RECURSIVE numbers (n) AS (VALUES (1) UNION ALL SELECT n + 1 FROM numbers LIMIT ?)
                    SELECT {", ".join(_CHANGED.get(name, name) for name in columns)}
                    FROM numbers, (SELECT * FROM {table} LIMIT 1)""",
                (sessions,),
            )
        database.execute("INSERT OR IGNORE INTO unindexed_runs SELECT id FROM ai_runtime_runs")
    return world, await native.Stdio.start(stage, world)
