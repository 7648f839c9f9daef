"""The state directory. Standard library only: the subprocess uses it."""

import os

from tabwire.system.files import keep_private, user_data_directory


def find_home(given: str | os.PathLike[str] | None = None) -> str:
    chosen = given or os.environ.get("TABWIRE_HOME") or os.path.join(user_data_directory(), "tabwire")
    return os.path.abspath(os.path.expanduser(chosen))


def private_directory(path: str | os.PathLike[str]) -> None:
    """Make `path` a directory that only this user can enter."""
    os.makedirs(path, mode=0o700, exist_ok=True)
    keep_private(os.fspath(path))
