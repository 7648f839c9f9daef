"""The stand-ins as the marker flow uses them: through their control calls."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Self
from urllib.request import ProxyHandler, build_opener

from tabwire.contract.validation import nearest
from tabwire_smoke.record import Failed

DELETE_FAULTS = {"delete_fails": "fails", "delete_lies": "lies"}
_CALL_SECONDS = 30


class StandIn:
    def __init__(self, control: str, site: str) -> None:
        self._control = control
        self._site = site

    @classmethod
    def behind(cls, home: Path, site: str, browser_args: Sequence[str]) -> Self | None:
        """The stand-in that filled `home`, if a browser with these arguments talks to it."""
        record = home / "standin-control"
        if not record.exists() or not any(argument.startswith("--host-resolver-rules") for argument in browser_args):
            return None
        standin = cls(record.read_text(encoding="utf-8").strip(), site)
        return standin if set(standin.call("/")["browserArgs"]) <= set(browser_args) else None

    def require_fault(self, fault: str) -> None:
        known = [*self.call(f"/{self._site}/faults"), *DELETE_FAULTS]
        if fault not in known:
            raise Failed(f"The {self._site} stand-in has no fault '{fault}': {nearest(fault, known)}")

    def spoil_next_send(self, fault: str) -> None:
        self.call(f"/{self._site}/next", {"fault": fault})

    def spoil_deletes(self, fault: str | None) -> None:
        self.call(f"/{self._site}/deletes", {"fault": fault and DELETE_FAULTS[fault]})

    def questions(self) -> dict[str, list[str]]:
        """The user's messages in each conversation that the server still has."""
        return {
            chat["id"]: [message["text"] for message in chat["messages"] if message["role"] == "user"]
            for chat in self.call(f"/{self._site}/conversations")
            if not chat["deleted"]
        }

    def call(self, path: str, body: object = None) -> Any:
        data = None if body is None else json.dumps(body).encode()
        try:
            with build_opener(ProxyHandler({})).open(self._control + path, data, _CALL_SECONDS) as response:
                return json.load(response)
        except OSError, ValueError:
            raise Failed(
                "This state directory's stand-in does not answer. Start one with: tabwire standin --home NEW_DIR"
            ) from None
