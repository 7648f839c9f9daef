"""The thin client. A host starts it once per turn, so it imports as little as it can, all from the standard library."""

from __future__ import annotations

import json
import os
import socket
import time

from tabwire.contract.frames import READY, Frames
from tabwire.home import find_home, private_directory
from tabwire.version import VERSION

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

_LONGEST_SOCKET_PATH = 100
_HANDSHAKE_SECONDS = 60
_STARTS = 3


class DaemonUnavailable(Exception):
    pass


def socket_path(home: str) -> str:
    path = os.path.join(home, "daemon.sock")
    if len(os.fsencode(path)) <= _LONGEST_SOCKET_PATH:
        return path
    # The kernel limits a socket's path, so a long home gets one in a private directory elsewhere.
    elsewhere, identity = f"/tmp/tabwire-{os.geteuid()}", os.stat(home)
    if os.path.islink(elsewhere):
        raise PermissionError(f"{elsewhere} is a link")
    private_directory(elsewhere)
    return f"{elsewhere}/{identity.st_dev}-{identity.st_ino}.sock"


def dial(home: str, dialect: str, options: dict[str, object], *, start: bool = True) -> socket.socket | None:
    """A socket that speaks `dialect`. None if no daemon is running and `start` is false."""
    if not start and not os.path.isdir(home):
        return None
    hello = json.dumps({"version": VERSION, "dialect": dialect, "options": options}).encode() + b"\n"
    starts = 0
    try:
        private_directory(home)
        path = socket_path(home)
        while not (connection := _greet(path, hello)):
            if not start:
                return None
            from tabwire.daemon.launch import LOG, launch

            if starts == _STARTS:
                raise DaemonUnavailable(f"The daemon does not start. See {os.path.join(home, LOG)} for why.")
            if launch(home, path):
                starts += 1
            else:
                # Another daemon holds the lock: it is starting, or finishing its turns before it makes way.
                time.sleep(0.02)
    except OSError as error:
        raise DaemonUnavailable(f"The state directory {home} cannot be used: {error}.") from None
    return connection


def _greet(path: str, hello: bytes) -> socket.socket | None:
    connection = socket.socket(socket.AF_UNIX)
    try:
        connection.connect(path)
        connection.settimeout(_HANDSHAKE_SECONDS)
        connection.sendall(hello)
        # No further: what follows the greeting belongs to the dialect.
        if connection.recv(len(READY)) == READY:
            connection.settimeout(None)
            return connection
    except TimeoutError:
        raise DaemonUnavailable(f"The daemon at {path} does not answer. End its process, then try again.") from None
    except (FileNotFoundError, ConnectionError):
        pass
    connection.close()
    return None


class Connection:
    """Iterating gives the dialect's lines. If the daemon dies, the closing lines that it promised come last."""

    def __init__(self, connection: socket.socket) -> None:
        self._socket = connection
        self._frames = Frames()

    @classmethod
    def open(cls, dialect: str, **options: object) -> Connection:
        connection = dial(find_home(), dialect, {"cwd": os.getcwd(), **options})
        assert connection
        return cls(connection)

    @property
    def died(self) -> bool:
        """Whether the lines ended before the daemon had finished with this connection."""
        return self._frames.exit_code is None

    @property
    def exit_code(self) -> int:
        return 1 if self._frames.exit_code is None else self._frames.exit_code

    def write(self, data: bytes) -> None:
        try:  # noqa: SIM105
            self._socket.sendall(data)
        except ConnectionError:
            pass

    def send(self, message: object) -> None:
        self.write(json.dumps(message, ensure_ascii=False).encode(errors="surrogatepass") + b"\n")

    def end_input(self) -> None:
        try:  # noqa: SIM105
            self._socket.shutdown(socket.SHUT_WR)
        except OSError:
            pass

    def __iter__(self) -> Iterator[bytes]:
        try:
            for frame in self._socket.makefile("rb"):
                if line := self._frames.take(frame):
                    yield line
        except ConnectionError:
            pass
        yield from self._frames.promised.values()


def stop_daemon(home: str) -> bool:
    """Returns once its process has gone."""
    running = dial(home, "stop", {}, start=False)
    if running:
        with running:
            list(Connection(running))
    return running is not None
