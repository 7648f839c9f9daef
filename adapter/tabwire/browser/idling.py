"""Giving memory back: a tab that nothing has used for a while is closed, and the browser after its last tab."""

import asyncio
from collections.abc import Callable, Collection

from tabwire.browser.tab import Tab

_SOONEST_SECONDS = 1


async def until_unused(tabs: Collection[Tab], limit: float, browser_idle_seconds: Callable[[], float]) -> None:
    """Closes each of the live `tabs` that has been idle for `limit`. Returns when the browser is idle without any."""
    while any(not tab.lost for tab in tabs) or browser_idle_seconds() < limit:
        longest = max((tab.idle_seconds for tab in tabs if not tab.lost), default=browser_idle_seconds())
        await asyncio.sleep(max(limit - longest, _SOONEST_SECONDS))
        await asyncio.gather(*(tab.close() for tab in tabs if not tab.lost and tab.idle_seconds >= limit))
