"""Which Chrome to run, with which arguments, on which desktop."""

import json
import os
import shutil
import sys
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from tabwire.contract.errors import Reason, Refusal
from tabwire.contract.profile import Profile

DESKTOP_VARIABLES = (
    "DISPLAY",
    "WAYLAND_DISPLAY",
    "XAUTHORITY",
    "DBUS_SESSION_BUS_ADDRESS",
    "XDG_CURRENT_DESKTOP",
)
_PROGRAMS = (
    *("google-chrome", "google-chrome-stable", "chromium", "chromium-browser"),
    *("microsoft-edge", "microsoft-edge-stable", "/opt/google/chrome/chrome"),
    *(f"/Applications/{app}.app/Contents/MacOS/{app}" for app in ("Google Chrome", "Chromium", "Microsoft Edge")),
)
_PLAYWRIGHT_CACHES = ("~/.cache/ms-playwright", "~/Library/Caches/ms-playwright")
_PLAYWRIGHT_BUILDS = ("chromium-*/chrome-linux*/chrome", "chromium-*/chrome-mac*/*.app/Contents/MacOS/*")
_LINUX = sys.platform == "linux"


def find_chrome(chosen: str | None = None) -> str:
    chosen = chosen or os.environ.get("TABWIRE_CHROME")
    if chosen:
        if found := shutil.which(os.path.expanduser(chosen)):
            return found
        raise unavailable(f"The browser '{chosen}' is not a program. Correct 'executable' or TABWIRE_CHROME.")
    for program in _PROGRAMS:
        if found := shutil.which(program):
            return found
    for cache in filter(None, (os.environ.get("PLAYWRIGHT_BROWSERS_PATH"), *_PLAYWRIGHT_CACHES)):
        for pattern in _PLAYWRIGHT_BUILDS:
            if builds := sorted(Path(cache).expanduser().glob(pattern)):
                return str(builds[-1])
    raise unavailable(
        "No Chrome, Chromium or Edge was found. Install one (on Debian: sudo apt-get install chromium), "
        "or set 'executable' in the profile."
    )


def unavailable(message: str) -> Refusal:
    return Refusal(Reason.BROWSER_UNAVAILABLE, message)


@dataclass(frozen=True)
class Desktop:
    """How a browser directory is run. `login` records it, since cookies decrypt only under the same keyring."""

    executable: str
    display: bool
    keyring: bool

    @classmethod
    def here(cls, executable: str, environment: Mapping[str, str]) -> "Desktop":
        return cls(
            executable,
            display=not _LINUX or bool(environment.get("DISPLAY") or environment.get("WAYLAND_DISPLAY")),
            keyring=not _LINUX or bool(environment.get("DBUS_SESSION_BUS_ADDRESS")),
        )

    @classmethod
    def for_turns(cls, directory: Path, profile: Profile, environment: Mapping[str, str]) -> "Desktop":
        login = cls.recorded(directory)
        remembered = login.executable if login and os.path.exists(login.executable) else None
        present = cls.here(find_chrome(profile.executable or remembered), environment)
        if login is None:
            return present
        for lacking, what in (
            (login.keyring and not present.keyring, "keyring that protects its cookies"),
            (
                login.display and not present.display and not profile.headless,
                "display that it was signed in on",
            ),
        ):
            if lacking:
                raise unavailable(
                    f"The daemon cannot reach the browser's {what}, as happens under cron or SSH. The login is "
                    "intact. From the desktop session, run: tabwire stop, and then your command again."
                )
        return cls(present.executable, present.display, login.keyring)

    @classmethod
    def recorded(cls, directory: Path) -> "Desktop | None":
        path = directory / "tabwire-login.json"
        return cls(**json.loads(path.read_bytes())) if path.exists() else None

    def record(self, directory: Path) -> None:
        (directory / "tabwire-login.json").write_text(json.dumps(vars(self)), encoding="utf-8")

    def arguments(self, directory: Path, profile: Profile, *, headless: bool) -> list[str]:
        """Not Playwright's list, which turns the sandbox off and swaps the keychain."""
        return [
            f"--user-data-dir={directory}",
            "--no-first-run",
            "--no-default-browser-check",
            "--hide-crash-restore-bubble",
            *([] if self.keyring else ["--password-store=basic"]),
            *(["--headless", "--window-size=1280,900"] if headless else []),
            *(["--no-sandbox"] if os.geteuid() == 0 else []),
            *profile.browser_args,
        ]
