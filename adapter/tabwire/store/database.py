"""The SQLite file: opening, migrating, and one transaction at a time."""

import asyncio
import os
import sqlite3
import time
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import asynccontextmanager, suppress
from datetime import UTC, datetime
from pathlib import Path

import aiosqlite

from tabwire.contract.errors import Reason, Refusal

MIGRATIONS = sorted(Path(__file__).with_name("migrations").glob("*.sql"))
_SETTINGS = """
    PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA fullfsync = ON;
    PRAGMA secure_delete = ON; PRAGMA foreign_keys = ON;
"""

type Arguments = Sequence[object] | Mapping[str, object]


def timestamp(seconds: float) -> str:
    return datetime.fromtimestamp(seconds, UTC).isoformat(timespec="milliseconds")


def now() -> str:
    return timestamp(time.time())


class Statements:
    """The connection, while the caller has it to itself."""

    def __init__(self, connection: aiosqlite.Connection) -> None:
        self._connection = connection

    async def __call__(self, sql: str, arguments: Arguments = ()) -> list[sqlite3.Row]:
        return list(await self._connection.execute_fetchall(sql, arguments))


class Database:
    """Opened on first use, so that a file which cannot be used refuses requests instead of the daemon.

    A commit that is not `durable` outlives a crash, but a power cut only once a durable one has followed it.
    """

    def __init__(self, path: Path) -> None:
        self.path = path
        self._connection: aiosqlite.Connection | None = None
        self._durable: bool | None = None
        self._lock = asyncio.Lock()

    async def execute(self, sql: str, arguments: Arguments = (), *, durable: bool = True) -> list[sqlite3.Row]:
        """Run one statement, which commits by itself."""
        async with self._alone(durable=durable) as connection:
            return await Statements(connection)(sql, arguments)

    async def count_past(self, limit: int | None, source: str, arguments: Arguments) -> int | None:
        """How many rows of `source`, a FROM clause, lie past a page's limit."""
        return limit and max(0, (await self.execute(f"SELECT count(*) {source}", arguments))[0][0] - limit)

    @asynccontextmanager
    async def transaction(self, *, durable: bool = True) -> AsyncIterator[Statements]:
        async with self._alone(durable=durable) as connection:
            execute = Statements(connection)
            try:
                await execute("BEGIN IMMEDIATE")
                yield execute
                await connection.commit()
            except BaseException:
                await asyncio.shield(connection.rollback())
                raise

    async def cut_log(self) -> bool:
        """Erased text stays in the write-ahead log until that is folded in and cut. False if a reader prevents it."""
        async with self._alone() as connection:
            await connection.execute("PRAGMA busy_timeout = 50")
            try:
                [(busy, _, _)] = await connection.execute_fetchall("PRAGMA wal_checkpoint(TRUNCATE)")
            finally:
                await asyncio.shield(connection.execute_fetchall("PRAGMA busy_timeout = 5000"))
        return not busy

    async def close(self) -> None:
        async with self._lock:
            self._durable = None
            if self._connection:
                connection, self._connection = self._connection, None
                with suppress(sqlite3.Error):
                    await connection.close()

    @asynccontextmanager
    async def _alone(self, *, durable: bool = True) -> AsyncIterator[aiosqlite.Connection]:
        async with self._lock:
            try:
                self._connection = self._connection or await self._open()
                if durable is not self._durable:
                    self._durable = None
                    await self._connection.execute_fetchall(f"PRAGMA synchronous = {'FULL' if durable else 'NORMAL'}")
                    self._durable = durable
                yield self._connection
            except (sqlite3.Error, OSError) as error:
                raise self._unusable(
                    f"{error}. Free some disk space, or restore the file or its permissions"
                ) from error

    async def _open(self) -> aiosqlite.Connection:
        if not self.path.exists():
            os.close(os.open(self.path, os.O_CREAT | os.O_WRONLY, 0o600))
        connection = await aiosqlite.connect(self.path, isolation_level=None)
        try:
            connection.row_factory = sqlite3.Row
            [(version,)] = await connection.execute_fetchall("PRAGMA user_version")
            if version > len(MIGRATIONS):
                raise self._unusable("it was written by a newer tabwire. Upgrade tabwire")
            await connection.executescript(_SETTINGS)
            for number, migration in enumerate(MIGRATIONS[version:], version + 1):
                script = migration.read_text(encoding="utf-8")
                await connection.executescript(f"BEGIN; {script} PRAGMA user_version = {number}; COMMIT;")
        except BaseException:
            await connection.close()
            raise
        return connection

    def _unusable(self, why: str) -> Refusal:
        return Refusal(Reason.STORAGE_ERROR, f"The store {self.path} cannot be used: {why}.")
