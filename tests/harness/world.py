"""A state directory whose profiles point at the stand-ins, and the ways in which a user reaches it."""

import json
import os
import re
import shutil
import sqlite3
import subprocess
import sys
import tomllib
from contextlib import closing, suppress
from pathlib import Path

import psutil

from harness import SITES
from harness.standins import eventually
from harness.stdio import Stdio
from tabwire.contract.profile import Profile
from tabwire.ipc.client import stop_daemon

TABWIRE = str(Path(sys.executable).with_name("tabwire"))
WHOLE = ("confirmed_sent", "complete", None)
_LIMITS = ("page_seconds", "step_seconds")


def refused(reason):
    return "rejected_before_send", None, reason


def is_gone(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def _running(matches, among=None):
    """A child shows its parent's command line until it starts its own program, so such children are left out."""
    parents = {}
    for process in psutil.process_iter() if among is None else among:
        with suppress(psutil.Error):
            if matches(" ".join(process.cmdline())):
                parents[process] = process.ppid()
    return [process for process, parent in parents.items() if parent not in {other.pid for other in parents}]


class World:
    def __init__(self, standins, home):
        self.standins = standins
        self.home = home
        self.user = "local"
        self.env = os.environ | {"TABWIRE_HOME": str(home)}
        self.configured = False
        # Everything that tabwire has said to a caller, for the search for secrets.
        self.heard = []
        self._stdio = None
        self._reloads = 0
        shutil.copytree(standins.home / "profiles", home / "profiles")
        # Playwright's driver then starts as it does in a state directory that has been used before.
        (compiled := standins.home / "driver-cache").mkdir(exist_ok=True)
        (home / "driver-cache").symlink_to(compiled)

    def __getitem__(self, site):
        return self.standins[site]

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.stop()

    def cli(self, *arguments, input=None, env=None, **options):
        """Run a command to its end. Its output is bytes only if its input is."""
        done = subprocess.run(
            [TABWIRE, *map(str, arguments)],
            env=self.env | (env or {}),
            input=input or "",
            capture_output=True,
            encoding=None if isinstance(input, bytes) else "utf-8",
            **options,
        )
        self.heard += [text if isinstance(text, bytes) else text.encode() for text in (done.stdout, done.stderr)]
        return done

    def stdio(self):
        return Stdio([TABWIRE, "stdio"], self.env, self.heard)

    def start(self, method, **params):
        self._stdio = self._stdio or self.stdio()
        return self._stdio.start(method, **{"userId": self.user} | params)

    def call(self, method, **params):
        return self.start(method, **params).until()

    def send(self, site, text, session="s", **params):
        """Start a turn. `site` is a stand-in, or a profile's name."""
        return self.start("send", profile=getattr(site, "name", site), text=text, sessionId=session, **params)

    def ask(self, site, text, session="s", **params):
        return self.send(site, text, session, **params).until()

    def delete(self, session="s", **params):
        return self.call("deleteSession", sessionId=session, **params)

    def statuses(self, **params):
        """(session, status) for each row, deleted ones too. The sessions are in the order of their making."""
        rows = self.call("sessions", all=True, **params)["sessions"]
        made = [row["name"] for row in self.rows("SELECT mnote_session_id AS name FROM sessions ORDER BY id")]
        return [(row["sessionId"], row["status"]) for row in sorted(rows, key=lambda row: made.index(row["sessionId"]))]

    def configure(self, site, *, name=None, **settings):
        """Change a shipped profile, or with `name`, make a profile from it."""
        path = self.home / "profiles" / f"openclaw-{getattr(site, 'name', site)}-chat.toml"
        lines = [
            f"{key}.{inner} = {json.dumps(text, ensure_ascii=False)}" if inner else f"{key} = {json.dumps(text)}"
            for key, value in (tomllib.loads(path.read_text("utf-8")) | settings).items()
            for inner, text in (value.items() if isinstance(value, dict) else [(None, value)])
        ]
        (path.with_stem(name) if name else path).write_text("\n".join(lines) + "\n", "utf-8")
        self.configured = True

    def reload_pages(self):
        """Put the profiles back, but for a trifling change in their time limits, on which tabwire reloads its tabs."""
        given = self.standins.home / "profiles"
        # Without its file, a profile would point at the real site.
        shutil.copytree(given, self.home / "profiles", dirs_exist_ok=True)
        for path in (self.home / "profiles").iterdir():
            if not (given / path.name).exists():
                path.unlink()
        self._reloads += 1
        for site in SITES:
            self.configure(site, **{key: Profile.model_fields[key].default + self._reloads / 10**6 for key in _LIMITS})
        self.configured = False

    def hang_up(self):
        if self._stdio:
            self._stdio.__exit__()
            self._stdio = None

    def stop(self):
        """The next call starts the daemon and the browser again."""
        self.hang_up()
        stop_daemon(str(self.home))

    def daemon(self):
        return psutil.Process(self.call("status")["pid"])

    def daemons(self):
        """The daemons of this state directory, without starting one."""
        return _running(lambda line: f"tabwire.daemon {self.home} " in line)

    def chromes(self):
        """The main process of each browser that runs on this state directory."""
        return _running(lambda line: f"--user-data-dir={self.home}/" in line and "--type=" not in line)

    def helpers(self, kind):
        """The daemon's `driver` (Playwright's) or its browser's `renderer` processes."""
        mark, found = {"driver": "run-driver", "renderer": "--type=renderer"}[kind], []
        for daemon in self.daemons():
            with suppress(psutil.Error):
                found += _running(lambda line: mark in line, daemon.children(recursive=True))
        return found

    def kill(self, process):
        process.kill()
        eventually(lambda: is_gone(process))

    def connect(self):
        return sqlite3.connect(f"file:{self.home / 'tabwire.db'}?mode=ro", uri=True)

    def rows(self, sql, *arguments):
        with closing(self.connect()) as database:
            database.row_factory = sqlite3.Row
            return [dict(row) for row in database.execute(sql, arguments)]

    def log(self):
        path = self.home / "tabwire.log"
        return path.read_text("utf-8") if path.exists() else ""

    def written(self):
        """The bytes of every file that tabwire itself has written, the browser's aside."""
        return b"".join(path.read_bytes() for path in self.home.iterdir() if path.is_file())

    def leaks(self):
        """The stand-ins' planted secrets that have got into a file or an event."""
        everything = self.written() + b"".join(self.heard)
        return re.findall(rb"(?:PLANTED|203\.0\.113\.77).{0,40}", everything)
