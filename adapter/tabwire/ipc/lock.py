"""The lock that one daemon holds for as long as its process lives."""

import os
from contextlib import suppress

from tabwire.system.files import try_lock

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import BinaryIO


def take(home: str) -> BinaryIO | None:
    """None while a daemon holds it."""
    lock = try_lock(os.path.join(home, "daemon.lock"))
    if lock:
        with suppress(FileNotFoundError):
            os.unlink(_pid_file(home))
    return lock


def is_held(home: str) -> bool:
    # A directory that cannot be written has no daemon either.
    with suppress(OSError):
        if not (lock := take(home)):
            return True
        lock.close()
    return False


def sign(home: str) -> None:
    """A full disk costs only the name of the holder."""
    with suppress(OSError), open(_pid_file(home), "w", encoding="ascii") as file:
        file.write(str(os.getpid()))


def holder(home: str) -> int | None:
    with suppress(OSError, ValueError), open(_pid_file(home), encoding="ascii") as file:
        return int(file.read())
    return None


def end_holder(home: str) -> bool:
    """The last resort. It is known by its command line, since one that is stuck may never have signed."""
    import psutil

    ended = False
    for process in psutil.process_iter(["cmdline"]):
        with suppress(psutil.Error, OSError):
            match process.info["cmdline"]:
                case [_, "-P", "-m", "tabwire.daemon", theirs, _] if os.path.samefile(theirs, home):
                    process.kill()
                    ended = True
    return ended


def _pid_file(home: str) -> str:
    return os.path.join(home, "daemon.pid")
