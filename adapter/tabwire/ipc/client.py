"""The thin client. A host starts it once per turn, so it imports as little as it can, all from the standard library."""

import json
import os
import sys
import time

from tabwire.contract.frames import END_OF_INPUT, READY, REFUSED, Frames
from tabwire.home import find_home, private_directory
from tabwire.system.channel import Channel, ask_to_listen, connect
from tabwire.version import VERSION

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

_HANDSHAKE_SECONDS = 60
# Longer than a daemon can take to finish its answers, cancel the rest and close its browsers.
_LEAVING_SECONDS = 60
_SILENT_SECONDS = 1
# A holder of the lock that has not signed it is most likely another first call, which is starting the daemon.
_STARTING_SECONDS = 20
_RETRY_SECONDS = 0.02
_STARTS = 3


class DaemonUnavailable(Exception):
    pass


def dial(home: str, dialect: str, options: dict[str, object], *, start: bool = True) -> Channel | None:
    """A channel that speaks `dialect`. Without `start`, no daemon is started or replaced: None if none runs."""
    if not start and not os.path.isdir(home):
        return None
    hello = json.dumps({"version": VERSION, "dialect": dialect, "options": options, "start": start}).encode() + b"\n"
    starts, patience = 0, _Patience(home, may_end_it=start or dialect == "stop")
    try:
        private_directory(home)
        while not (channel := _greet(home, hello)):
            from tabwire.ipc.launch import LOG, launch
            from tabwire.ipc.lock import is_held

            if not start and not is_held(home):
                return None
            if starts == _STARTS:
                raise DaemonUnavailable(f"The daemon does not start. See {os.path.join(home, LOG)} for why.")
            if start and launch(home):
                starts += 1
            else:
                patience.wait()
    except OSError as error:
        raise DaemonUnavailable(f"The state directory {home} cannot be used: {error}.") from None
    return channel


def _greet(home: str, hello: bytes) -> Channel | None:
    channel = None
    try:
        if channel := connect(home, _HANDSHAKE_SECONDS):
            channel.sendall(hello)
            # No further: what follows the greeting belongs to the dialect.
            greeting = channel.recv(len(READY))
            if greeting == READY:
                channel.settimeout(None)
                return channel
            if greeting.startswith(REFUSED):
                with channel, channel.makefile("rb") as rest:
                    raise DaemonUnavailable((greeting + rest.read()).removeprefix(REFUSED).decode().strip())
    except TimeoutError:
        raise _unanswering(home) from None
    except ConnectionError:
        pass
    if channel:
        channel.close()
    return None


def _unanswering(home: str) -> DaemonUnavailable:
    from tabwire.ipc.lock import holder

    process = holder(home) or "(python -m tabwire.daemon)"
    return DaemonUnavailable(f"The daemon of {home} does not answer. End its process {process}, then try again.")


class _Patience:
    """For a daemon that holds the lock but takes no call: it is starting, leaving, or has lost its socket."""

    def __init__(self, home: str, *, may_end_it: bool) -> None:
        self._home = home
        self._may_end_it = may_end_it
        self._since = 0.0
        self._holder: int | None = None
        self._said = False

    def wait(self) -> None:
        from tabwire.ipc.lock import end_holder, holder

        now, pid = time.monotonic(), holder(self._home)
        # Each holder gets its own time: on Windows, one that has just started sends its first callers away once.
        if not self._since or pid != self._holder:
            self._since, self._holder = now, pid
        waited = now - self._since
        if waited > _LEAVING_SECONDS:
            if not (self._may_end_it and end_holder(self._home)):
                raise _unanswering(self._home)
            print("It did not leave, and was ended. Its turns are settled as after a crash.", file=sys.stderr)
            self._since, self._may_end_it = time.monotonic(), False
        if waited > (_SILENT_SECONDS if pid else _STARTING_SECONDS) and not self._said:
            self._said = True
            print("Waiting for the previous daemon to finish its answers and make way...", file=sys.stderr, flush=True)
        if pid:
            ask_to_listen(pid)
        # It is not our child, and no system can wait on a lock with a time limit.
        time.sleep(_RETRY_SECONDS)


class Connection:
    """Iterating gives the dialect's lines. If the daemon dies, the closing lines that it promised come last.

    The daemon takes the end of the connection to mean that its caller has gone. `end_input` does not.
    """

    def __init__(self, channel: Channel) -> None:
        self._channel = channel
        self._lines = channel.makefile("rb")
        self._frames = Frames()

    @classmethod
    def open(cls, dialect: str, **options: object) -> Connection:
        channel = dial(find_home(), dialect, {"cwd": os.getcwd(), **options})
        assert channel
        return cls(channel)

    @property
    def died(self) -> bool:
        """Whether the lines ended before the daemon had finished with this connection."""
        return self._frames.exit_code is None

    @property
    def made_way(self) -> bool:
        """Whether the daemon left for a newer version."""
        return self._frames.making_way

    @property
    def exit_code(self) -> int:
        return 1 if self._frames.exit_code is None else self._frames.exit_code

    def write(self, text: str) -> None:
        """A lone surrogate goes as it is, and gets its own line refused."""
        self._write(text.encode(errors="surrogatepass"))

    def send(self, message: object) -> None:
        self.write(json.dumps(message, ensure_ascii=False) + "\n")

    def end_input(self) -> None:
        self._write(END_OF_INPUT)

    def close(self) -> None:
        self._lines.close()
        self._channel.close()

    def __iter__(self) -> Iterator[bytes]:
        try:
            for frame in self._lines:
                if line := self._frames.take(frame):
                    yield line
        except ConnectionError:
            pass
        yield from self._frames.promised.values()

    def _write(self, data: bytes) -> None:
        try:  # noqa: SIM105
            self._channel.sendall(data)
        except ConnectionError:
            pass


def await_successor(home: str, seconds: float = 5) -> None:
    """After a daemon has made way, let the newer version start the next one."""
    deadline = time.monotonic() + seconds
    while not (channel := dial(home, "stdio", {}, start=False)) and time.monotonic() < deadline:
        time.sleep(_RETRY_SECONDS)
    if channel:
        channel.close()


def stop_daemon(home: str) -> bool:
    """Returns once its process has gone."""
    if running := dial(home, "stop", {}, start=False):
        connection = Connection(running)
        list(connection)
        connection.close()
    return running is not None
