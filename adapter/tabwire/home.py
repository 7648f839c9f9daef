"""The state directory. Standard library only: the subprocess uses it."""

import os
import sys


def find_home(given: str | os.PathLike[str] | None = None) -> str:
    chosen = given or os.environ.get("TABWIRE_HOME")
    if not chosen:
        usual = "~/Library/Application Support" if sys.platform == "darwin" else "~/.local/share"
        chosen = os.path.join(os.environ.get("XDG_DATA_HOME") or usual, "tabwire")
    return os.path.abspath(os.path.expanduser(chosen))


def private_directory(path: str | os.PathLike[str]) -> None:
    """Make `path` a directory that only this user can enter."""
    os.makedirs(path, mode=0o700, exist_ok=True)
    found = os.stat(path)
    if found.st_uid != os.geteuid():
        raise PermissionError(f"{path} belongs to another user")
    if found.st_mode & 0o077:
        os.chmod(path, found.st_mode & 0o700)
