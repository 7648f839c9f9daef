"""The core as hosts see it."""

import asyncio
import os
import time
from collections import Counter
from contextlib import suppress
from pathlib import Path

from tabwire.contract.errors import Reason, Refusal
from tabwire.contract.results import AccountStatus, DaemonStatus
from tabwire.core.accounts import Accounts
from tabwire.core.deletes import Deletes
from tabwire.core.profiles import Profiles, short_name
from tabwire.core.resending import Resending
from tabwire.core.sessions import SessionBook
from tabwire.core.signin import SignIn
from tabwire.core.turn import interrupted
from tabwire.core.turns import Turns
from tabwire.core.upkeep import Upkeep
from tabwire.store.store import Store
from tabwire.version import VERSION

_CANCEL_SECONDS = 10


class Core:
    def __init__(self, home: Path) -> None:
        self.home = home
        self._store = store = Store(home / "tabwire.db")
        self.profiles = Profiles(home / "profiles")
        self.accounts = Accounts(home / "browsers", store)
        self.upkeep = Upkeep(store)
        self.turns = Turns(store, self.profiles, self.accounts, home / "media", self.upkeep.wake)
        self.deletes = Deletes(store, self.profiles, self.accounts, self.turns, home / "media", self.upkeep.wake)
        self.resending = Resending(store, self.turns, self.deletes)
        self.sessions = SessionBook(store, self.profiles, self.accounts, self.turns)
        self.signin = SignIn(self.accounts, self.turns)
        self.stopping = asyncio.Event()
        self._background: asyncio.Task[None] | None = None

    def start(self) -> None:
        self._background = asyncio.create_task(self.upkeep.run(self.turns, self.deletes))

    async def drain(self, seconds: float | None) -> None:
        """Take no more turns, give those there are `seconds` to finish, and cancel the rest."""
        self.stopping.set()
        self.turns.closed = why = interrupted("The daemon is stopping. Try again.")
        await self.turns.end(lambda turn: True, None, seconds)
        await self.turns.end(lambda turn: True, why, _CANCEL_SECONDS)

    async def close(self) -> None:
        if self._background:
            self._background.cancel()
            await asyncio.wait([self._background])
        await self.accounts.close_browsers()
        await self._store.database.close()

    async def status(self) -> DaemonStatus:
        """What was last seen of each account. It starts no browser."""
        pending = Counter(binding.profile for binding in await self._store.bindings.pending_deletes())
        accounts = []
        for name in self.profiles.names():
            with suppress(Refusal):
                profile = self.profiles.get(name)
                account = await self.accounts.of(profile)
                state = account.state
                accounts.append(
                    AccountStatus(
                        profile=short_name(profile.name),
                        provider=profile.provider,
                        login="signed_out" if state.signed_out else "signed_in" if state.seen_account_id else "unknown",
                        account_id=None if state.signed_out else state.seen_account_id,
                        queue=account.queue,
                        paused=Reason(state.pause_reason) if state.pause_reason else None,
                        rest_seconds=round(max(0, state.rest_until - time.time())),
                        pending_deletes=pending[profile.name],
                    )
                )
        return DaemonStatus(pid=os.getpid(), version=VERSION, home=str(self.home), accounts=accounts)
