"""Erasing what deleted turns have left outside their rows. It is recorded, so it survives a crash."""

import asyncio
from collections import defaultdict
from dataclasses import dataclass

from tabwire.core.accounts.account import Accounts
from tabwire.core.turn.files import TurnFiles
from tabwire.core.turn.running import RunningTurns
from tabwire.store.rows import RunRow, SessionRow
from tabwire.store.store import Store

# More deletes, or a message, often follow a delete. They should not each have to start the browser.
_IDLE_SECONDS = 5


@dataclass
class Eraser:
    _store: Store
    _accounts: Accounts
    _running: RunningTurns
    _files: TurnFiles

    def __post_init__(self) -> None:
        self._one_at_a_time = asyncio.Lock()

    async def erase(self) -> bool:
        """False if something is left, as when another program is reading the store."""
        async with self._one_at_a_time:
            if not (pending := await self._store.erasures.pending()):
                return True
            for account_key in {erasure.account_key for erasure in pending}:
                self._accounts.browser(account_key.partition("/")[0]).traces.mark()
            # A turn that is still ending may yet keep its files.
            ended = [erasure for erasure in pending if erasure.run not in self._running]
            runs: defaultdict[SessionRow, set[RunRow]] = defaultdict(set)
            for erasure in ended:
                runs[erasure.session].add(erasure.run)
            for session in runs:
                await asyncio.to_thread(self._files.erase, session, runs[session])
            await self._store.search.erase_deleted()
            if not await self._store.database.cut_log():
                return False
            await self._store.erasures.done(ended)
            return len(ended) == len(pending)

    async def erase_in_browsers(self) -> bool:
        """A browser is closed for that, once nothing uses it. False if one is still to do."""
        for chrome in self._accounts.browsers_with_traces():
            sending = any(turn.account.chrome is chrome and turn.run.evidence for turn in self._running.values())
            if not (sending or chrome.lent) and chrome.idle_seconds >= _IDLE_SECONDS:
                await chrome.close()
        return not self._accounts.browsers_with_traces()
