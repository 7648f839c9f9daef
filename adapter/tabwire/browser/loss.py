"""A tab is lost when it closes or crashes, or when Chrome or Playwright's driver goes."""

import asyncio
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from tabwire.contract.errors import Reason, Refusal


class TabLost(Refusal):
    def __init__(self) -> None:
        super().__init__(Reason.BROWSER_UNAVAILABLE, "The tab or the browser closed. Try again: it is reopened.")


class Deadlines:
    """Time limits that can be cut short: a call that is under way when its page or browser dies may never return."""

    def __init__(self) -> None:
        self._limits: set[asyncio.Timeout] = set()
        self._last_ended = time.monotonic()

    @property
    def idle_seconds(self) -> float:
        return 0 if self._limits else time.monotonic() - self._last_ended

    @asynccontextmanager
    async def within(self, seconds: float) -> AsyncIterator[None]:
        async with asyncio.timeout(seconds) as limit:
            self._limits.add(limit)
            try:
                yield
            finally:
                self._limits.discard(limit)
                self._last_ended = time.monotonic()

    def expire(self) -> None:
        for limit in self._limits:
            if not limit.expired():
                limit.reschedule(0)
