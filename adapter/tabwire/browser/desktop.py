"""Which Chrome to run, with which arguments, on which desktop."""

import json
import os
import re
import shutil
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from tabwire.contract.errors import Reason, Refusal
from tabwire.contract.profile import Profile
from tabwire.system.browsers import ARGUMENTS, install_command, installed_browsers, is_snap

DISPLAY_VARIABLES = ("DISPLAY", "WAYLAND_DISPLAY", "XAUTHORITY")
DESKTOP_VARIABLES = (*DISPLAY_VARIABLES, "DBUS_SESSION_BUS_ADDRESS", "XDG_CURRENT_DESKTOP")
_LINUX = sys.platform == "linux"
_LOGIN_FILE = "tabwire-login.json"
_WORKING_FILE = "tabwire-browser"


def find_chrome(chosen: str | None = None) -> str:
    return _found(chosen)[0]


def programs_for(directory: Path, profile: Profile) -> list[str]:
    """The browsers to try, in order. There is only one if the owner has chosen it, or has signed in with it."""
    login = Desktop.recorded(directory)
    # Chrome writes this file. Without it, the sign-in's browser never started.
    signed_in_with = login.executable if login and (directory / "Local State").exists() else ""
    found = _found(profile.executable or (signed_in_with if os.path.exists(signed_in_with) else None))
    working = (directory / _WORKING_FILE).read_text("utf-8") if (directory / _WORKING_FILE).exists() else None
    return sorted(found, key=lambda program: program != working)


def note_working(directory: Path, program: str) -> None:
    (directory / _WORKING_FILE).write_text(program, "utf-8")


def _found(chosen: str | None) -> list[str]:
    if chosen := chosen or os.environ.get("TABWIRE_CHROME"):
        if program := shutil.which(os.path.expanduser(chosen)):
            return [program]
        raise unavailable(f"The browser '{chosen}' is not a program. Correct 'executable' or TABWIRE_CHROME.")
    if programs := installed_browsers():
        return programs
    raise unavailable(
        f"No Chrome, Chromium or Edge was found. Set 'executable' in the profile, or run: {install_command()}"
    )


def unavailable(message: str) -> Refusal:
    return Refusal(Reason.BROWSER_UNAVAILABLE, message)


def did_not_start(program: str, said: Sequence[str]) -> Refusal:
    """`said` is the browser's standard error. Its words only choose the line to quote."""
    lines = [text for line in said if (text := re.sub(r"^\[[^\]]*\] ?", "", line).strip())]
    telling = [line for line in lines if re.search(r"sandbox|display|X server|shared librar|denied", line, re.I)]
    cause = (telling or lines or ["it gave no reason"])[0][:200].rstrip(".")
    advice = (
        "It is a snap, which can use only a TABWIRE_HOME that is in your home and not hidden"
        if is_snap(program)
        else "Check 'executable', 'headless' and 'browser_args' in the profile"
    )
    return unavailable(
        f"Chrome did not start ({program}): {cause}. {advice}. For a browser that works here, run: {install_command()}"
    )


@dataclass(frozen=True)
class Desktop:
    """How a browser directory is run. `login` records it, since cookies decrypt only under the same keyring."""

    executable: str
    display: bool
    keyring: bool

    @classmethod
    def here(cls, executable: str, environment: Mapping[str, str]) -> Desktop:
        return cls(
            executable,
            display=not _LINUX or bool(environment.get("DISPLAY") or environment.get("WAYLAND_DISPLAY")),
            keyring=not _LINUX or bool(environment.get("DBUS_SESSION_BUS_ADDRESS")),
        )

    @classmethod
    def for_turns(cls, directory: Path, profile: Profile, environment: Mapping[str, str]) -> Desktop:
        present = cls.here(programs_for(directory, profile)[0], environment)
        if not (login := cls.recorded(directory)):
            return present
        if login.display and not present.display and not profile.headless:
            raise _out_of_reach("display that it was signed in on")
        return present._with_keyring_of(login)

    @classmethod
    def for_sign_in(cls, directory: Path, profile: Profile, environment: Mapping[str, str]) -> Desktop:
        present = cls.here(programs_for(directory, profile)[0], environment)
        if earlier := cls.recorded(directory):
            # The other sites' cookies in this directory decrypt only as they were encrypted.
            return present._with_keyring_of(earlier)
        # An SSH session has a bus too, but after a reboot nobody is there to unlock a keyring.
        return cls(present.executable, present.display, present.keyring and present.display)

    @classmethod
    def recorded(cls, directory: Path) -> Desktop | None:
        path = directory / _LOGIN_FILE
        return cls(**json.loads(path.read_bytes())) if path.exists() else None

    def record(self, directory: Path) -> None:
        (directory / _LOGIN_FILE).write_text(json.dumps(vars(self)), encoding="utf-8")

    def arguments(self, directory: Path, profile: Profile, *, headless: bool) -> list[str]:
        """Not Playwright's list, which turns the sandbox off and swaps the keychain."""
        return [
            f"--user-data-dir={directory}",
            # Otherwise some systems keep the cache outside the directory, where a delete would miss it.
            f"--disk-cache-dir={directory}",
            "--no-first-run",
            "--no-default-browser-check",
            "--hide-crash-restore-bubble",
            *([] if self.keyring else ["--password-store=basic"]),
            *(["--headless", "--window-size=1280,900"] if headless else []),
            *ARGUMENTS,
            *profile.browser_args,
        ]

    def _with_keyring_of(self, login: Desktop) -> Desktop:
        if login.keyring and not self.keyring:
            raise _out_of_reach("keyring that protects its cookies")
        return Desktop(self.executable, self.display, login.keyring)


def _out_of_reach(what: str) -> Refusal:
    return unavailable(
        f"The daemon cannot reach the browser's {what}, as happens under cron or SSH. The login is "
        "intact. From the desktop session, run: tabwire stop, and then your command again."
    )
