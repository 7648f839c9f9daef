"""Two Chromes cannot share a data directory: find out who has ours."""

import asyncio
from contextlib import suppress
from pathlib import Path

import psutil

from tabwire.browser.desktop import unavailable
from tabwire.system.processes import chrome_using, kill_tree

_EXIT_SECONDS = 3


async def wait_until_free(directory: Path) -> None:
    """Outwait or end a Chrome that a dead daemon left behind. One that a person runs is never touched."""
    for end in (None, psutil.Process.terminate, kill_tree):
        if not (holder := chrome_using(directory)):
            return
        with suppress(psutil.Error):
            # A process that is exiting has no command line.
            if (line := " ".join(holder.cmdline())) and "--remote-debugging-pipe" not in line:
                raise unavailable(
                    f"Another Chrome (process {holder.pid}) is using {directory}. Close it, then try again."
                )
            if line and end:
                end(holder)
        # It is not our child, so there is no exit to wait on.
        with suppress(TimeoutError):
            async with asyncio.timeout(_EXIT_SECONDS):
                while chrome_using(directory):
                    await asyncio.sleep(0.03)
