"""Programs that run for as long as a command does, and the Chrome that has a data directory."""

import os
import signal
import subprocess
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

import psutil

from tabwire.system.signals import TERMINATIONS, held_back

_QUIT_SECONDS = 30
_PR_SET_PDEATHSIG = 1


@contextmanager
def companion(
    command: Sequence[str], environment: Mapping[str, str], errors: IO[bytes], inherit: Sequence[int] = ()
) -> Iterator[subprocess.Popen[bytes]]:
    """After the block it is asked to quit, since a Chrome that is killed loses its fresh cookies."""
    process = _start(command, environment, errors, inherit)
    try:
        yield process
    finally:
        with held_back(signal.SIGINT, *TERMINATIONS):
            if process.poll() is None:
                _ask_to_quit(process)
            try:
                process.wait(_QUIT_SECONDS)
            except subprocess.TimeoutExpired:
                kill_tree(psutil.Process(process.pid))
                process.wait()


def kill_tree(root: psutil.Process) -> None:
    with suppress(psutil.Error):
        for process in [root, *root.children(recursive=True)]:
            with suppress(psutil.Error):
                process.kill()


def chrome_using(directory: Path) -> psutil.Process | None:
    for pid in _suspects(directory):
        # After a reboot, a lock can name an unrelated process.
        with suppress(psutil.Error):
            line = " ".join((process := psutil.Process(pid)).cmdline()) + " "
            if f"--user-data-dir={directory} " in line and "--type=" not in line:
                return process
    return None


if sys.platform == "win32":

    def _start(
        command: Sequence[str], environment: Mapping[str, str], errors: IO[bytes], inherit: Sequence[int]
    ) -> subprocess.Popen[bytes]:
        quiet, apart = subprocess.DEVNULL, subprocess.CREATE_NEW_PROCESS_GROUP
        return subprocess.Popen(command, env=environment, stdin=quiet, stdout=quiet, stderr=errors, creationflags=apart)

    def _ask_to_quit(process: subprocess.Popen[bytes]) -> None:
        # Without /F, this closes the process's windows as a person would.
        taskkill = os.path.join(os.environ["SYSTEMROOT"], "System32", "taskkill.exe")
        subprocess.run([taskkill, "/PID", str(process.pid)], capture_output=True, check=False)

    def _suspects(directory: Path) -> list[int]:
        """Chrome's lock names nobody here, but it goes with its holder."""
        return psutil.pids() if (directory / "lockfile").exists() else []

else:

    def _start(
        command: Sequence[str], environment: Mapping[str, str], errors: IO[bytes], inherit: Sequence[int]
    ) -> subprocess.Popen[bytes]:
        import ctypes

        libc = ctypes.CDLL(None)

        def prepare() -> None:
            # A background job ignores this signal, and a program that is still starting would inherit that.
            signal.signal(signal.SIGINT, signal.SIG_DFL)
            if sys.platform == "linux":
                # It then quits even if this process is killed.
                libc.prctl(_PR_SET_PDEATHSIG, signal.SIGINT)

        return subprocess.Popen(
            command,
            env=environment,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=errors,
            pass_fds=inherit,
            umask=0o077,
            # Ctrl-C must not reach a display before the Chrome on it has quit.
            start_new_session=True,
            preexec_fn=prepare,
        )

    def _ask_to_quit(process: subprocess.Popen[bytes]) -> None:
        # Not its group: the helper that writes Chrome's cookies is in it.
        process.send_signal(signal.SIGINT)

    def _suspects(directory: Path) -> list[int]:
        with suppress(OSError, ValueError):
            return [int(os.readlink(directory / "SingletonLock").rpartition("-")[2])]
        return []
