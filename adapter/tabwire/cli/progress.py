"""A sign of life on standard error while a command waits."""

from __future__ import annotations

import os
import sys
import time

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

WAITS = {
    "queue": "Waiting for an earlier turn",
    "pacing": "Pacing, to be gentle on the account",
    "browser": "Waiting for the site's page",
}


class Progress:
    """On a terminal, one line with a running clock; elsewhere, a line for each thing that is waited for."""

    def __init__(self, doing: str) -> None:
        self._doing = self._usual = doing
        self._live = False
        if os.isatty(2):
            import threading

            self._live, self._lock = True, threading.Lock()
            threading.Thread(target=self._tick, args=(time.monotonic(),), daemon=True).start()

    def waiting(self, data: dict[str, Any]) -> None:
        self.report(WAITS.get(data["reason"], self._usual) + (f" ({data['seconds']:g} s)" if "seconds" in data else ""))

    def report(self, doing: str) -> None:
        if not os.isatty(2) and doing != self._doing:
            print(f"{doing}...", file=sys.stderr, flush=True)
        self._doing = doing

    def now(self, doing: str) -> None:
        self._doing = doing

    def end(self) -> None:
        if self._live:
            with self._lock:
                self._live = False
                os.write(2, b"\r\x1b[K")

    def _tick(self, started: float) -> None:
        while self._live:
            time.sleep(0.3)
            with self._lock:
                if self._live:
                    os.write(2, f"\r\x1b[K{self._doing}... {time.monotonic() - started:.0f} s".encode())
