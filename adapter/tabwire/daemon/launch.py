"""Starting the daemon. It inherits the lock and the listening socket, so ten starts at once give one daemon."""

import fcntl
import os
import socket
import subprocess
import sys
from contextlib import suppress

LOG = "tabwire.log"
_LOG_BYTES = 8 * 2**20


def _private(path: str, flags: int) -> int:
    return os.open(path, flags, 0o600)


def launch(home: str, path: str) -> bool:
    """False if a daemon holds the lock."""
    log_path = os.path.join(home, LOG)
    with open(os.path.join(home, "daemon.lock"), "ab", opener=_private) as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            return False
        with suppress(FileNotFoundError):
            os.unlink(path)
        with suppress(FileNotFoundError):
            if os.path.getsize(log_path) > _LOG_BYTES:
                os.replace(log_path, f"{log_path}.1")
        with socket.socket(socket.AF_UNIX) as listener, open(log_path, "ab", opener=_private) as log:
            listener.bind(path)
            os.chmod(path, 0o600)
            listener.listen(128)
            subprocess.run(
                [sys.executable, "-P", "-m", "tabwire.daemon", home, str(listener.fileno())],
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                cwd="/",
                pass_fds=(lock.fileno(), listener.fileno()),
                # A host that cancels a turn signals the subprocess's whole group.
                start_new_session=True,
                umask=0o077,
                check=False,
            )
    return True
