"""The sign-in's Chrome, on the desktop or on a virtual display, from its start until the person has finished."""

import getpass
import os
import queue
import socket
import stat
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable
from contextlib import ExitStack, suppress
from typing import IO, NamedTuple

from tabwire.browser.desktop import DISPLAY_VARIABLES, did_not_start, unavailable
from tabwire.cli.terminal import tell
from tabwire.contract.errors import Reason, Refusal
from tabwire.system.processes import companion
from tabwire.system.virtual_display import HEIGHT, WIDTH, find_parts, virtual_display

# An ordinary Chrome has no way to say that it is up. One that cannot start ends well within this.
_START_SECONDS = 1.5
# A wait on Windows does not notice Ctrl-C until it ends.
_BREATH_SECONDS = 0.5


class Remote(NamedTuple):
    port: int
    seconds: float


def sign_in_attached() -> None:
    tell("Sign in, and pass any check, in the browser at the profile's cdp_url. Then press Enter here.")
    sys.stdin.readline()


def sign_in_window(command: list[str], remote: Remote | None) -> None:
    """Returns once Chrome has quit and saved its cookies."""
    endings: queue.SimpleQueue[None] = queue.SimpleQueue()
    with ExitStack() as stack:
        errors, environment = stack.enter_context(tempfile.TemporaryFile()), dict(os.environ)
        if remote:
            parts, listener = find_parts(), stack.enter_context(_listen(remote.port))
            display = stack.enter_context(virtual_display(parts.xvnc))
            environment = {k: v for k, v in environment.items() if k not in DISPLAY_VARIABLES} | display.variables
            # There is no window manager to place it.
            command = [*command, "--ozone-platform=x11", "--window-position=0,0", f"--window-size={WIDTH},{HEIGHT}"]
        try:
            chrome = stack.enter_context(companion(command, environment, errors))
        except OSError as error:
            raise did_not_start(command[0], [str(error.strerror)]) from None
        with suppress(subprocess.TimeoutExpired):
            chrome.wait(_START_SECONDS)
            raise did_not_start(command[0], _lines_of(errors))
        if remote:
            from tabwire.viewer.server import viewer

            tunnel = _tunnel_to(listener.getsockname()[1])
            url = stack.enter_context(viewer(listener, parts.novnc, display.vnc_socket, lambda: endings.put(None)))
            tell(f"On your own computer, run:\n  {tunnel}\nand open this link, which works once:\n  {url}")
            tell("Sign in there, and pass any check. Then press Done on that page, or press Enter here.")
        else:
            tell("Sign in, and pass any check, in the browser window. Then press Enter here.")
        _when(chrome.wait, endings)
        if _can_press_enter():
            _when(lambda: os.read(0, 2**10), endings)
        _wait(endings, remote.seconds if remote else float("inf"))
        if chrome.poll():
            raise unavailable(f"Chrome ended with code {chrome.returncode}: {' '.join(_lines_of(errors))[-300:]}")


def _when(happens: Callable[[], object], endings: queue.SimpleQueue[None]) -> None:
    def watch() -> None:
        happens()
        endings.put(None)

    threading.Thread(target=watch, daemon=True).start()


def _wait(endings: queue.SimpleQueue[None], seconds: float) -> None:
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        with suppress(queue.Empty):
            return endings.get(timeout=_BREATH_SECONDS)
    raise Refusal(Reason.TIMEOUT, f"The sign-in was not finished in {seconds:g} seconds. Run this again.")


def _can_press_enter() -> bool:
    """Under a service, or docker exec without -i, input is the null device. Its end is not the person's word."""
    return os.isatty(0) or not stat.S_ISCHR(os.fstat(0).st_mode)


def _lines_of(errors: IO[bytes]) -> list[str]:
    errors.seek(0)
    return errors.read().decode(errors="replace").splitlines()


def _listen(port: int) -> socket.socket:
    try:
        return socket.create_server(("127.0.0.1", port))
    except OSError as error:
        cause = f"Port {port} cannot be used: {os.strerror(error.errno or 0)}."
        raise Refusal(Reason.INVALID_REQUEST, f"{cause} Choose another with --port.") from None


def _tunnel_to(port: int) -> str:
    # The address and port by which this very session came in.
    *_, host, ssh_port = (os.environ.get("SSH_CONNECTION") or f"{socket.gethostname()} 22").split()
    try:
        user = getpass.getuser()
    except KeyError, OSError:
        user = "USER"
    return f"ssh -L {port}:127.0.0.1:{port} -N {'' if ssh_port == '22' else f'-p {ssh_port} '}{user}@{host}"
