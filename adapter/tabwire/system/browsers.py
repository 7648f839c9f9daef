"""Where each system keeps Chrome, Chromium and Edge, and how to get one that runs there."""

import os
import platform
import shlex
import shutil
import sys
from contextlib import suppress
from pathlib import Path

_WRAPPER_BYTES = 2**14

if sys.platform == "win32":
    _FOLDERS = [os.environ.get(name, "") for name in ("PROGRAMFILES", "PROGRAMFILES(X86)", "LOCALAPPDATA")]
    _PROGRAMS = [
        rf"{folder}\{maker}\Application\{program}.exe"
        for maker, program in ((r"Google\Chrome", "chrome"), ("Chromium", "chrome"), (r"Microsoft\Edge", "msedge"))
        for folder in filter(None, _FOLDERS)
    ]
    _PLAYWRIGHT_CACHE, _PLAYWRIGHT_BUILD = rf"{_FOLDERS[-1]}\ms-playwright", "chrome-win*/chrome.exe"
    # Edge would otherwise start itself again, and the process that was started would end.
    ARGUMENTS = ["--edge-skip-compat-layer-relaunch"]
else:
    if sys.platform == "darwin":
        _APPS = ("Google Chrome", "Chromium", "Microsoft Edge")
        _PROGRAMS = [*(f"/Applications/{app}.app/Contents/MacOS/{app}" for app in _APPS), "chromium"]
        _PLAYWRIGHT_CACHE, _PLAYWRIGHT_BUILD = "~/Library/Caches/ms-playwright", "chrome-mac*/*.app/Contents/MacOS/*"
    else:
        _PROGRAMS = [
            *("google-chrome", "google-chrome-stable", "chromium", "chromium-browser"),
            *("microsoft-edge", "microsoft-edge-stable", "/opt/google/chrome/chrome"),
        ]
        _PLAYWRIGHT_CACHE, _PLAYWRIGHT_BUILD = "~/.cache/ms-playwright", "chrome-linux*/chrome"
    # Chrome does not start as root with its sandbox. For everyone else it stays on.
    ARGUMENTS = ["--no-sandbox"] if os.geteuid() == 0 else []


def installed_browsers() -> list[str]:
    """The likeliest to work first. A snap comes last: it may start and yet keep its data where nobody looks."""
    found = list(filter(None, map(shutil.which, _PROGRAMS)))
    for cache in filter(None, (os.environ.get("PLAYWRIGHT_BROWSERS_PATH"), _PLAYWRIGHT_CACHE)):
        found += map(str, sorted(Path(cache).expanduser().glob(f"chromium-*/{_PLAYWRIGHT_BUILD}"))[-1:])
    distinct: dict[str, str] = {}
    for program in found:
        distinct.setdefault(os.path.realpath(program), program)
    return sorted(distinct.values(), key=is_snap)


def is_snap(program: str) -> bool:
    """A snap's command is a link to snap itself, and Ubuntu's chromium-browser is a script that runs that."""
    if os.path.basename(os.path.realpath(program)) == "snap":
        return True
    with suppress(OSError), open(program, "rb") as file:
        return file.read(2) == b"#!" and b"/snap/bin/" in file.read(_WRAPPER_BYTES)
    return False


def install_command() -> str:
    if sys.platform == "win32":
        return "winget install Google.Chrome"
    if sys.platform == "darwin":
        return "brew install --cask google-chrome"
    if _is_ubuntu():
        # Its Chromium is a snap, and from 23.10 it denies a downloaded Chromium its sandbox. Google's package has one.
        return f"{shlex.quote(sys.executable)} -m playwright install chrome"
    return package_command(apt="chromium chromium-sandbox", dnf="chromium")


def package_command(*, apt: str, dnf: str) -> str:
    return f"sudo dnf install {dnf}" if shutil.which("dnf") else f"sudo apt-get install {apt}"


def _is_ubuntu() -> bool:
    with suppress(OSError):
        return platform.freedesktop_os_release()["ID"] == "ubuntu"
    return False
