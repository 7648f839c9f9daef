"""Stand-ins with a state directory of their own, both gone afterwards."""

import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from tabwire.ipc.client import stop_daemon
from tabwire_smoke.record import Failed


@contextmanager
def throwaway_standins() -> Iterator[tuple[Path, dict[str, str]]]:
    """Yields the state directory, and the variables that keep its browser out of the user's own files."""
    with tempfile.TemporaryDirectory(prefix="tabwire-demo-", ignore_cleanup_errors=True) as scratch:
        home = Path(scratch, "home")
        # Without a session bus, Chrome does not ask for the user's keyring.
        apart = {"DBUS_SESSION_BUS_ADDRESS": ""} | {f"XDG_{kind}_HOME": scratch for kind in ("CONFIG", "CACHE", "DATA")}
        command = [sys.executable, "-P", "-m", "tabwire_standin", "--home", str(home)]
        # In a session of their own, the stand-ins outlive a Ctrl-C until the clean-up is done.
        with subprocess.Popen(command, stdout=subprocess.PIPE, start_new_session=True) as server:
            try:
                if not (server.stdout and server.stdout.readline()):
                    raise Failed("The stand-ins did not start.")
                yield home, apart
            finally:
                try:
                    stop_daemon(str(home))
                finally:
                    server.terminate()
