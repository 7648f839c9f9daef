"""The background work that keeps the promises: settling lost turns and retrying deletes."""

import asyncio
import math
import time
from contextlib import suppress

from tabwire.core.deletes import Deletes, back_off
from tabwire.core.faults import as_refusal
from tabwire.core.turns import Turns
from tabwire.store.store import Store


class Upkeep:
    """Sleeps until something is due, so an idle daemon uses no CPU."""

    def __init__(self, store: Store) -> None:
        # When the next piece of work is due, in Unix seconds; infinite if there is none.
        self.due = 0.0
        self._store = store
        self._wake = asyncio.Event()
        self._everything = False
        self._lost: dict[int, tuple[int, float]] = {}

    def wake(self) -> None:
        self._wake.set()

    def retry_everything(self) -> None:
        """After a login, whatever failed is worth trying at once."""
        self._everything = True
        self.wake()

    async def run(self, turns: Turns, deletes: Deletes) -> None:
        while True:
            self._wake.clear()
            everything, self._everything = self._everything, False
            try:
                self.due = await self._sweep(turns, deletes, math.inf if everything else time.time())
            except Exception as error:
                as_refusal(error)
                self.due = math.inf
            with suppress(TimeoutError):
                async with asyncio.timeout(None if self.due == math.inf else max(1, self.due - time.time())):
                    await self._wake.wait()

    async def _sweep(self, turns: Turns, deletes: Deletes, now: float) -> float:
        known, self._lost = self._lost, {}
        for run in await turns.recovery.waiting():
            tries, due = known.get(run.id, (0, 0.0))
            if due <= now:
                await turns.recovery.settle(run, patient=False)
                tries, due = tries + 1, time.time() + back_off(tries)
            if (await self._store.runs.reload(run)).evidence:
                self._lost[run.id] = tries, due
        for binding in await self._store.bindings.pending_deletes():
            stopping = any(
                turn.run.session_ref == binding.session_ref and turn.cancelled for turn in turns.running.values()
            )
            if (binding.retry_at or 0) <= now and not stopping:
                await deletes.attempt(binding, lambda event: None, asked=False)
        pending = [binding.retry_at or 0 for binding in await self._store.bindings.pending_deletes()]
        return min([*pending, *(due for _, due in self._lost.values())], default=math.inf)
