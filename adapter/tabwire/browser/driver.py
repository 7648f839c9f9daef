"""Playwright's driver, a Node process that takes about as long to start as the daemon's imports."""

import asyncio
import os
from contextlib import suppress
from pathlib import Path

from playwright.async_api import Playwright, async_playwright

# A daemon that has needed no browser by then was started for something else.
_UNUSED_SECONDS = 10
_ahead: list[asyncio.Task[Playwright]] = []


async def start_ahead(cache: Path) -> None:
    """Start a driver for the first browser to take, and stop it if none does."""
    # Its heap otherwise grows by 70 MB before it is collected.
    os.environ["NODE_OPTIONS"] = "--max-semi-space-size=2"
    os.environ["NODE_COMPILE_CACHE"] = str(cache)
    _ahead.append(asyncio.create_task(async_playwright().start()))
    await asyncio.sleep(_UNUSED_SECONDS)
    with suppress(Exception):
        if _ahead:
            await (await _ahead.pop()).stop()


async def start_driver() -> Playwright:
    return await (_ahead.pop() if _ahead else async_playwright().start())
