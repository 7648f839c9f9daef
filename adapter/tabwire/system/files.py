"""Where a user's data goes, who may read it, and a lock that a child can inherit."""

import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import BinaryIO


def open_private(path: str) -> BinaryIO:
    """For appending. On Windows a new file takes its directory's permissions."""
    return open(path, "ab", opener=lambda name, flags: os.open(name, flags, 0o600))


if sys.platform == "win32":
    import _winapi
    import msvcrt

    from tabwire.system import windows_security

    _FILE_SHARE_READ, _OPEN_ALWAYS, _ERROR_SHARING_VIOLATION = 1, 4, 32

    def user_data_directory() -> str:
        return os.environ.get("LOCALAPPDATA") or r"~\AppData\Local"

    def keep_private(directory: str) -> None:
        windows_security.keep_private(directory)

    def try_lock(path: str) -> BinaryIO | None:
        """Held until every copy of the file is closed. A byte-range lock would end with the process that took it."""
        try:
            handle = _winapi.CreateFile(path, _winapi.GENERIC_WRITE, _FILE_SHARE_READ, 0, _OPEN_ALWAYS, 0, 0)
        except OSError as error:
            if error.winerror == _ERROR_SHARING_VIOLATION:
                return None
            raise
        return open(msvcrt.open_osfhandle(handle, os.O_WRONLY), "wb")

else:

    def user_data_directory() -> str:
        usual = "~/Library/Application Support" if sys.platform == "darwin" else "~/.local/share"
        return os.environ.get("XDG_DATA_HOME") or usual

    def keep_private(directory: str) -> None:
        found = os.stat(directory)
        if found.st_uid != os.geteuid():
            raise PermissionError(f"{directory} belongs to another user")
        if found.st_mode & 0o077:
            os.chmod(directory, found.st_mode & 0o700)

    def try_lock(path: str) -> BinaryIO | None:
        """Held until every copy of the file is closed."""
        import fcntl

        lock = open_private(path)
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            lock.close()
            return None
        return lock
