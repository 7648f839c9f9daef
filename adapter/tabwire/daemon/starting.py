"""Playwright's driver starts on one core while the rest of tabwire is imported on another."""

import asyncio
import gc
from importlib import import_module
from pathlib import Path

from tabwire.browser.driver import start_ahead


def start(home: str, listener: int) -> None:
    async def main() -> None:
        driver = asyncio.create_task(start_ahead(Path(home, "driver-cache")))
        server = await asyncio.to_thread(import_module, "tabwire.daemon.server")
        # What the imports made lives for ever, so collections need not walk it.
        gc.freeze()
        # A long transcript is thousands of small objects, all of them in use.
        gc.set_threshold(20_000)
        gc.enable()
        await asyncio.gather(driver, server.run(home, listener))

    asyncio.run(main())
