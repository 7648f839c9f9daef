"""A sign of life on standard error while a command waits."""

import os
import sys
import time

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

ERASE_LINE = "\r\x1b[K"
_WAITS = {
    "queue": "Waiting for an earlier turn",
    "pacing": "Pacing, to be gentle on the account",
    "browser": "Waiting for the site's page",
}


def waiting_for(data: dict[str, Any]) -> str:
    return _WAITS[data["reason"]] + (f" ({data['seconds']:g} s)" if "seconds" in data else "")


class Progress:
    """On a terminal, one line with a running clock; elsewhere, a line for each thing that is waited for."""

    def __init__(self, doing: str) -> None:
        self._doing = doing
        self._live = False
        if os.isatty(2):
            import threading

            self._live, self._lock = True, threading.Lock()
            threading.Thread(target=self._tick, args=(time.monotonic(),), daemon=True).start()

    def waiting(self, data: dict[str, Any]) -> None:
        self.report(waiting_for(data))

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
                os.write(2, ERASE_LINE.encode())

    def _tick(self, started: float) -> None:
        while self._live:
            time.sleep(0.3)
            with self._lock:
                if self._live:
                    os.write(2, f"{ERASE_LINE}{self._doing}... {time.monotonic() - started:.0f} s".encode())
