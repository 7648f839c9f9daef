"""Which commits wait for the disk."""

import asyncio
from contextlib import suppress

from tabwire.store.database import Database

NORMAL, FULL = 1, 2


def test_only_a_commit_that_asks_for_it_goes_unsynced_even_if_it_is_cancelled(run_async, tmp_path):
    async def level(database, **how):
        return (await database.execute("PRAGMA synchronous", **how))[0][0]

    async def levels():
        database = Database(tmp_path / "tabwire.db")
        seen = [await level(database, durable=False), await level(database)]
        for steps in range(1, 6):
            unsynced = asyncio.create_task(level(database, durable=False))
            for _ in range(steps):
                await asyncio.sleep(0)
            unsynced.cancel()
            with suppress(asyncio.CancelledError):
                await unsynced
            seen.append(await level(database))
        await database.close()
        return seen

    assert run_async(levels()) == [NORMAL] + [FULL] * 6
