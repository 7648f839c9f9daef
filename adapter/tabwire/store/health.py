"""Checking the SQLite file without changing it, also while a daemon has it open."""

import os
import sqlite3
from contextlib import closing
from pathlib import Path

from tabwire.store.database import MIGRATIONS

_RESTORE = "Run tabwire stop, then restore it from a backup. Moving it away starts afresh, without its bindings."


def trouble_with(path: Path) -> tuple[str, str] | None:
    """What is wrong, and the fix."""
    if not os.access(path, os.R_OK | os.W_OK):
        return f"{path} cannot be read and written.", "Make it yours, with mode 600."
    try:
        with closing(sqlite3.connect(f"{path.as_uri()}?mode=ro", uri=True)) as database:
            [version] = database.execute("PRAGMA user_version").fetchone()
            [finding] = database.execute("PRAGMA quick_check(1)").fetchone()
    except sqlite3.Error as error:
        return f"{path} cannot be read: {error}.", _RESTORE
    if version > len(MIGRATIONS):
        return f"{path} was written by a newer tabwire.", "Upgrade tabwire."
    return None if finding == "ok" else (f"{path} is damaged.", _RESTORE)
