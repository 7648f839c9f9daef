"""Two Chromes cannot share a data directory: find out who has ours."""

import asyncio
import os
from contextlib import suppress
from pathlib import Path

import psutil

from tabwire.browser.desktop import unavailable

_EXIT_SECONDS = 3


def _holder(directory: Path) -> psutil.Process | None:
    with suppress(OSError, ValueError, psutil.Error):
        process = psutil.Process(int(os.readlink(directory / "SingletonLock").rpartition("-")[2]))
        # After a reboot the lock can name an unrelated process.
        if f"--user-data-dir={directory}" in " ".join(process.cmdline()):
            return process
    return None


async def wait_until_free(directory: Path) -> None:
    """Outwait or end a Chrome that a dead daemon left behind. One that a person runs is never touched."""
    for end in (None, psutil.Process.terminate, psutil.Process.kill):
        if not (holder := _holder(directory)):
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
                while _holder(directory):
                    await asyncio.sleep(0.03)
