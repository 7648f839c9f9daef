"""One profile of one state directory, reached as a host reaches it: by a new subprocess for each call."""

import json
import os
import sqlite3
import subprocess
import sys
from collections.abc import Mapping
from contextlib import closing
from pathlib import Path
from typing import Any

from tabwire.core.service import Profiles, short_name
from tabwire.ipc.client import Connection, dial, stop_daemon
from tabwire.ipc.launch import LOG
from tabwire.sites.catalog import SITES
from tabwire_smoke.record import Failed
from tabwire_smoke.standin import StandIn

_BINDINGS = "SELECT * FROM ai_external_conversation_bindings WHERE user_id = 'local' AND mnote_session_id = ?"


class Target:
    def __init__(
        self, home: Path, profile: str, environment: Mapping[str, str] | None = None, *, headed: bool = False
    ) -> None:
        settings = Profiles(home / "profiles").get(profile)
        self.home = home
        self.profile = short_name(settings.name)
        self.provider = settings.provider
        self.headed = headed
        self.standin = StandIn.behind(home, SITES[settings.provider].name, settings.browser_args)
        self._environment = {**os.environ, **(environment or {}), "TABWIRE_HOME": str(home)}
        if headed:
            self._environment["TABWIRE_HEADED"] = "1"

    def call(self, method: str, **params: object) -> list[dict[str, Any]]:
        """The request's events; the last one closes it."""
        done = subprocess.run(
            [sys.executable, "-P", "-m", "tabwire", "stdio"],
            input=json.dumps({"id": method, "method": method, "params": params}).encode() + b"\n",
            env=self._environment,
            capture_output=True,
        )
        if not done.stdout:
            raise Failed(done.stderr.decode(errors="replace").strip().removeprefix("tabwire: "))
        return [json.loads(line) for line in done.stdout.splitlines()]

    def look(self, conversation_id: str, *, screenshot: bool) -> dict[str, Any]:
        """The conversation as the site has it now, read through the daemon's browser."""
        options = {"task": "look", "profile": self.profile, "conversation": conversation_id, "screenshot": screenshot}
        if daemon := dial(str(self.home), "doctor", options, start=False):
            with daemon:
                for answer in map(json.loads, list(Connection(daemon))):
                    if "error" in answer:
                        raise Failed(answer["error"])
                    return dict(answer)
        raise Failed("The daemon stopped.")

    def stop(self) -> None:
        stop_daemon(str(self.home))

    def bindings(self, session: str) -> list[dict[str, Any]]:
        """Straight from the file, so that the daemon does not vouch for itself."""
        try:
            with closing(sqlite3.connect(f"{(self.home / 'tabwire.db').as_uri()}?mode=ro", uri=True)) as database:
                database.row_factory = sqlite3.Row
                return [dict(row) for row in database.execute(_BINDINGS, (session,))]
        except sqlite3.Error as error:
            raise Failed(f"The store cannot be read: {error}.") from None

    def times_captured(self, conversation_id: str) -> int:
        # A start of the daemon can rotate the log.
        lines = (line for log in self.home.glob(f"{LOG}*") for line in log.read_text("utf-8", "replace").splitlines())
        return sum("Captured conversation_id" in line and f'"{conversation_id}"' in line for line in lines)
