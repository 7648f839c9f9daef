"""The channel on POSIX: a socket in the state directory."""

import os
import socket
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

assert sys.platform != "win32"

SOCKET = "daemon.sock"
_LONGEST_PATH = 100


def connect(home: str, seconds: float) -> socket.socket | None:
    """None if nobody listens."""
    connection = socket.socket(socket.AF_UNIX)
    connection.settimeout(seconds)
    try:
        _at_the_socket(home, connection.connect)
    except FileNotFoundError, ConnectionError, BlockingIOError:
        connection.close()
        return None
    return connection


def listen(home: str) -> socket.socket:
    """Only for the holder of the lock. Callers can connect from now on."""
    path = os.path.join(home, SOCKET)
    if os.path.lexists(path):
        os.unlink(path)
    listener = socket.socket(socket.AF_UNIX)
    _at_the_socket(home, listener.bind)
    os.chmod(path, 0o600)
    listener.listen(128)
    return listener


def ask_to_listen(pid: int) -> None:
    """Have a daemon make its socket again if it was removed. Any other process ignores this signal."""
    import signal
    from contextlib import suppress

    with suppress(OSError):
        os.kill(pid, signal.SIGURG)


def _at_the_socket(home: str, act: Callable[[str], None]) -> None:
    path = os.path.join(home, SOCKET)
    if len(os.fsencode(path)) <= _LONGEST_PATH:
        return act(path)
    from tempfile import TemporaryDirectory

    # The kernel limits only the path that it is given. The socket itself stays where no cleaner of /tmp finds it.
    with TemporaryDirectory(prefix="tabwire-", dir="/tmp") as short:
        os.symlink(home, f"{short}/home")
        return act(f"{short}/home/{SOCKET}")
