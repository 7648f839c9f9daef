"""A display that only this user can open or watch: TigerVNC's Xvnc, on Linux."""

import os
import select
import shutil
import struct
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from tabwire.system.browsers import package_command
from tabwire.system.processes import companion

WIDTH, HEIGHT = 1280, 900
_NOVNC_FOLDERS = ("/usr/share/novnc", "/usr/share/webapps/novnc", "/usr/local/share/novnc")
_START_SECONDS = 30
_ANY_HOST = 0xFFFF


class NoDisplay(Exception):
    pass


@dataclass(frozen=True)
class Parts:
    xvnc: str
    novnc: Path


@dataclass(frozen=True)
class Display:
    variables: dict[str, str]
    vnc_socket: str


def find_parts() -> Parts:
    if sys.platform != "linux":
        raise NoDisplay("A remote sign-in needs Linux. Here, run tabwire login without --remote, on the desktop.")
    # Other makers' servers are called Xvnc too, and take other options.
    xvnc = shutil.which("Xtigervnc") or shutil.which("Xvnc")
    folders = [chosen] if (chosen := os.environ.get("TABWIRE_NOVNC")) else _NOVNC_FOLDERS
    novnc = next((Path(folder) for folder in folders if Path(folder, "core/rfb.js").is_file()), None)
    if xvnc and novnc:
        return Parts(xvnc, novnc)
    missing = " and ".join(name for name, found in (("TigerVNC's Xvnc", xvnc), ("noVNC", novnc)) if not found)
    command = package_command(
        apt="tigervnc-standalone-server novnc fonts-noto-cjk",
        dnf="tigervnc-server novnc google-noto-sans-cjk-fonts",
    )
    raise NoDisplay(f"Signing in without a display needs {missing}. Run: {command}")


@contextmanager
def virtual_display(xvnc: str) -> Iterator[Display]:
    # In /tmp, since a socket's path must be short, and a snap reads an authority file from nowhere else.
    with tempfile.TemporaryDirectory(prefix="tabwire-display-", dir="/tmp") as private:
        authority, vnc_socket, log = (Path(private, name) for name in ("Xauthority", "vnc", "log"))
        authority.touch(0o600)
        authority.write_bytes(_authority_entry(os.urandom(16)))
        ours, theirs = os.pipe()
        command = [
            *(xvnc, "-displayfd", str(theirs), "-geometry", f"{WIDTH}x{HEIGHT}", "-depth", "24"),
            *("-auth", str(authority), "-nolisten", "tcp"),
            # No port. The socket's permissions stand in for VNC's own weak password.
            *("-rfbport", "-1", "-rfbunixpath", str(vnc_socket), "-SecurityTypes", "None"),
            *("-AlwaysShared", "-AcceptSetDesktopSize=0"),
        ]
        with open(ours, "rb") as ready, log.open("wb") as errors, companion(command, os.environ, errors, [theirs]):
            os.close(theirs)
            number = ready.readline().strip() if select.select([ready], [], [], _START_SECONDS)[0] else b""
            if not number:
                said = " ".join(log.read_text("utf-8", "replace").split())[-300:]
                raise NoDisplay(f"{xvnc} did not start. It must be TigerVNC's. It said: {said or 'nothing'}")
            yield Display({"DISPLAY": f":{number.decode()}", "XAUTHORITY": str(authority)}, str(vnc_socket))


def _authority_entry(cookie: bytes) -> bytes:
    """For any host and display, since the server picks its number only after it has read this."""
    fields = (b"", b"", b"MIT-MAGIC-COOKIE-1", cookie)
    return struct.pack(">H", _ANY_HOST) + b"".join(struct.pack(">H", len(field)) + field for field in fields)
