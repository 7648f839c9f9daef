"""The work that keeps the promises while nobody is asking: settling, expiring, erasing and retrying deletes."""

import asyncio
import math
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass

import structlog

from tabwire.core.accounts.pacing import HOUR
from tabwire.core.faults import as_refusal
from tabwire.core.sessions.erasing import Eraser
from tabwire.core.sessions.expiry import Expiry
from tabwire.core.sessions.remote_delete import RemoteDeletes, back_off
from tabwire.core.settle.recovery import Recovery
from tabwire.core.turn.running import RunningTurns
from tabwire.store.database import timestamp
from tabwire.store.rows import RunRow
from tabwire.store.store import Store

log = structlog.get_logger()
_SOON_SECONDS = 1
# Tidying waits for a gap between turns.
_AFTER_A_TURN_SECONDS = 2


class _Chore:
    """Runs `work`, which returns when it is next due, and sleeps until then: an idle daemon uses no processor."""

    def __init__(self, work: Callable[[], Awaitable[float]]) -> None:
        self.due = 0.0
        self._work = work
        self._wanted_at = math.inf
        self._woken = asyncio.Event()

    def wake(self, delay: float = 0) -> None:
        self._wanted_at = time.time() + delay
        self._woken.set()

    async def run(self) -> None:
        failures = 0
        while True:
            self._wanted_at = math.inf
            try:
                due, failures = await self._work(), 0
            except Exception as error:
                log.warning("Background work failed", reason=as_refusal(error).reason)
                due, failures = time.time() + min(2**failures, back_off(failures)), failures + 1
            self.due = max(due, time.time() + _SOON_SECONDS)
            while (rest := min(self.due, self._wanted_at) - time.time()) > 0:
                self._woken.clear()
                with suppress(TimeoutError):
                    # A machine that sleeps stops the loop's clock, but not the wall's.
                    async with asyncio.timeout(None if rest == math.inf else min(rest, HOUR / 6)):
                        await self._woken.wait()
            self.due = 0


@dataclass
class Background:
    _store: Store
    _running: RunningTurns
    _recovery: Recovery
    _remote: RemoteDeletes
    _eraser: Eraser
    _expiry: Expiry

    def __post_init__(self) -> None:
        self._retrying, self._erasing, self._tidying = _Chore(self._retry), _Chore(self._erase), _Chore(self._tidy)
        self._everything = False
        self._deletes_pending = False
        self._lost: dict[RunRow, tuple[int, float]] = {}

    @property
    def has_work(self) -> bool:
        """Whether the daemon must stay: for a pending delete however far off, and for all else within the hour."""
        soonest = min(self._retrying.due, self._erasing.due, self._tidying.due)
        return self._deletes_pending or soonest <= time.time() + HOUR

    async def run(self) -> None:
        await asyncio.gather(self._retrying.run(), self._erasing.run(), self._tidying.run())

    def after_a_turn(self, unsettled: bool) -> None:
        self._tidying.wake(_AFTER_A_TURN_SECONDS)
        if unsettled:
            self._retrying.wake()

    def after_a_delete(self) -> None:
        self._retrying.wake()
        self._erasing.wake()
        self._tidying.wake(_AFTER_A_TURN_SECONDS)

    def after_a_login(self) -> None:
        """Whatever failed is worth trying at once."""
        self._everything = True
        self._retrying.wake()

    async def _retry(self) -> float:
        now, self._everything = math.inf if self._everything else time.time(), False
        known, self._lost = self._lost, {}
        for run in await self._recovery.lost():
            tries, due = known.get(run.id, (0, 0.0))
            if due <= now:
                await self._recovery.settle(run, patient=False)
                tries, due = tries + 1, time.time() + back_off(tries)
            if (await self._store.runs.reload(run)).evidence:
                self._lost[run.id] = tries, due
        for binding in await self._store.bindings.pending_deletes():
            turns = self._running.values()
            stopping = any(turn.run.session_ref == binding.session_ref and turn.cancelled for turn in turns)
            if (binding.retry_at or 0) <= now and not stopping:
                await self._remote.attempt(binding, lambda event: None, asked=False)
                self._erasing.wake()
        next_delete = await self._store.bindings.next_delete_at()
        self._deletes_pending = next_delete is not None
        return min([math.inf if next_delete is None else next_delete, *(due for _, due in self._lost.values())])

    async def _erase(self) -> float:
        return math.inf if all([await self._eraser.erase(), await self._eraser.erase_in_browsers()]) else 0

    async def _tidy(self) -> float:
        now = time.time()
        if (due := await self._expiry.delete_idle(now)) <= now:
            self._retrying.wake()
            self._erasing.wake()
        await self._store.sessions.forget_unlisted(timestamp(now - HOUR), self._running)
        await self._store.search.catch_up()
        return due
