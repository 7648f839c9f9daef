"""What Chrome keeps of the chats that it has shown. It can be removed only while Chrome is not running.

Cookies, local storage and whatever else may hold a login or a device id stay.
"""

import shutil
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from tabwire.system.processes import chrome_using

_MARK = "erase-chats"
# Responses; the titles and addresses of pages; and open tabs, with what was typed into them.
_KEPT_BY_CHROME = ("Cache", "History*", "Top Sites*", "Favicons*", "Shortcuts*", "Sessions*", "Session Storage")


def marked_in(browsers: Path) -> list[str]:
    return [mark.parent.name for mark in browsers.glob(f"*/{_MARK}")]


class Traces:
    def __init__(self, directory: Path, hosts_that_store_chats: Sequence[str]) -> None:
        self._directory = directory
        self._patterns = [*_KEPT_BY_CHROME, *(f"IndexedDB/https_{host}_*" for host in hosts_that_store_chats)]

    def mark(self) -> None:
        """They are to go at the next chance, also after a crash. A browser that the owner runs has none here."""
        if (self._directory / "Default").is_dir():
            with suppress(OSError):
                (self._directory / _MARK).touch()

    def erase_if_marked(self) -> None:
        mark = self._directory / _MARK
        if mark.exists() and not chrome_using(self._directory):
            # The mark stays if a file cannot be removed.
            with suppress(OSError):
                for path in [path for pattern in self._patterns for path in self._directory.glob(f"Default/{pattern}")]:
                    (shutil.rmtree if path.is_dir() else Path.unlink)(path)
                mark.unlink()
