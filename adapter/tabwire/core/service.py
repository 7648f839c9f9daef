"""The front door: all that a host may import. It takes and gives contract types."""

import asyncio
import os
from collections import Counter
from collections.abc import AsyncIterator
from contextlib import AbstractAsyncContextManager, suppress
from pathlib import Path

from tabwire.contract import requests, results
from tabwire.contract.errors import Refusal, interrupted
from tabwire.contract.events import Emit, Event
from tabwire.core.accounts.account import Account, Accounts
from tabwire.core.accounts.calls import require_account
from tabwire.core.accounts.tabs import SiteTab
from tabwire.core.advice import explain
from tabwire.core.background import Background
from tabwire.core.faults import as_refusal
from tabwire.core.login import Logins
from tabwire.core.profiles import Profiles, short_name
from tabwire.core.send.oversight import Oversight
from tabwire.core.send.queue import SendQueue
from tabwire.core.send.spool import Spool
from tabwire.core.sessions.bindings import SessionBindings
from tabwire.core.sessions.deleting import Deletes
from tabwire.core.sessions.erasing import Eraser
from tabwire.core.sessions.expiry import Expiry
from tabwire.core.sessions.history import Histories
from tabwire.core.sessions.matching import TranscriptMatcher
from tabwire.core.sessions.remote_delete import RemoteDeletes
from tabwire.core.sessions.reservations import Reservations
from tabwire.core.settle.recovery import Recovery
from tabwire.core.turn.files import TurnFiles
from tabwire.core.turn.running import RunningTurns
from tabwire.store.store import Store
from tabwire.version import VERSION

__all__ = ["Account", "Core", "Profiles", "SiteTab", "as_refusal", "explain", "require_account", "short_name"]

_CANCEL_SECONDS = 10


class Core:
    def __init__(self, home: Path) -> None:
        self.home = home
        self.stopping = asyncio.Event()
        self._store = store = Store(home / "tabwire.db")
        self._profiles = profiles = Profiles(home / "profiles")
        self._accounts = accounts = Accounts(home / "browsers", store)
        self._running = running = RunningTurns()
        self._spool, files = Spool(home / "spool"), TurnFiles(home / "media")
        recovery = Recovery(store, profiles, accounts, running, files)
        remote, eraser = RemoteDeletes(store, profiles, accounts), Eraser(store, accounts, running, files)
        self._background = background = Background(
            store, running, recovery, remote, eraser, Expiry(store, profiles, running)
        )
        self._queue = SendQueue(
            store, profiles, accounts, running, recovery, files, self._spool, background.after_a_turn
        )
        self._oversight = Oversight(self._queue, running, accounts)
        self._deletes = Deletes(store, running, recovery, remote, eraser, background.after_a_delete)
        self._histories = Histories(store, profiles, accounts, running, recovery, files)
        self._bindings = bindings = SessionBindings(store, profiles, accounts, running)
        self._logins = logins = Logins(accounts, running, background.after_a_login)
        self._working: asyncio.Task[None] | None = None

        self.profile, self.profile_names = profiles.get, profiles.names
        self.enter_epoch, self.is_in_epoch = bindings.enter_epoch, bindings.is_in_epoch
        self.addressee, self.last_turn = bindings.addressee, self._histories.last_turn
        self.lend_browser, self.confirm_login = logins.browser_lent, logins.confirm
        self.reservations = Reservations(store, profiles, self._deletes)
        self.transcripts = TranscriptMatcher(store, profiles, self._queue, running)
        # For `doctor`, which looks at the site itself.
        self.account, self.binding = accounts.of, store.bindings.owned_by

    def send(self, request: requests.Send) -> AbstractAsyncContextManager[AsyncIterator[Event]]:
        """Entering stores the turn; its events end in its result. Leaving drops it, unless it has been released."""
        return self._queue.send(request)

    async def cancel(self, request: requests.Cancel) -> results.Cancelled:
        await self._running.arrived(request.user_id)
        return await self._oversight.cancel(request)

    async def queue(self, scope: requests.Scope) -> results.Queue:
        await self._running.arrived(scope.user_id)
        return self._oversight.turns(scope)

    async def sessions(self, request: requests.ListSessions) -> results.Sessions:
        await self._running.arrived(request.user_id)
        named = None if request.session_ids is None else await self._deletes.named(request, request.session_ids)
        return await self._store.listing.page(request, None if named is None else [session.id for session in named])

    async def history(self, request: requests.ReadHistory) -> results.History:
        await self._running.arrived(request.user_id)
        return await self._histories.read(request)

    async def search(self, request: requests.Search) -> results.Matches:
        return await self._store.search.find(request)

    async def audit(self, page: requests.Page) -> results.Audit:
        return await self._store.audit.of(page)

    async def rebind(self, request: requests.Rebind) -> results.Sessions:
        await self._running.arrived(request.user_id)
        return await self._bindings.rebind(request)

    async def delete_session(self, request: requests.DeleteSession, emit: Emit) -> results.Sessions:
        return await self.delete_sessions(requests.DeleteSessions.of(request, adopted=request.delete_adopted), emit)

    async def delete_sessions(self, request: requests.DeleteSessions, emit: Emit) -> results.Sessions:
        await self._running.arrived(request.user_id)
        return await self._deletes.sessions(request, emit)

    async def delete_conversation(self, request: requests.DeleteConversation, emit: Emit) -> results.Sessions:
        await self._running.arrived(request.user_id)
        return await self._deletes.conversation(request, emit)

    async def retry_deletes(self, scope: requests.Scope, emit: Emit) -> results.Sessions:
        return await self._deletes.retry(scope, emit)

    async def modes(self, request: requests.ProfileRef) -> results.Modes:
        return await self._logins.modes(self.profile(request.profile))

    async def warm(self, request: requests.Warm) -> results.Result:
        """Start the browser and load the page that the next message will need, without waiting for either."""
        profile, name = self.profile(request.profile), request.session_id
        session = name and await self._store.sessions.find(
            requests.SessionRef(user_id=request.user_id, session_id=name)
        )
        binding = await self._store.bindings.live(session.id, profile.provider) if session else None
        (await self._accounts.of(profile)).tabs.load(profile, binding.remote_conversation_id if binding else None)
        return results.Result()

    def erase_traces(self, account: Account) -> None:
        account.chrome.traces.mark()
        self._background.after_a_delete()

    async def status(self) -> results.DaemonStatus:
        pending: Counter[str | None] = Counter()
        for binding in await self._store.bindings.pending_deletes():
            pending[self._deleting_profile(binding.profile, binding.account_key)] += 1
        accounts = [await self._oversight.account(one, pending[one.name]) for one in self._profiles.usable()]
        return results.DaemonStatus(
            pid=os.getpid(), version=VERSION, home=str(self.home), accounts=accounts, pending_deletes=pending.total()
        )

    @property
    def has_work(self) -> bool:
        return bool(self._running) or self._background.has_work

    def start(self) -> None:
        self._spool.clear()
        self._working = asyncio.create_task(self._background.run())

    async def drain(self, seconds: float) -> None:
        """Take no more turns, and drop the unreleased ones. The others get `seconds` to finish."""
        self.stopping.set()
        self._queue.closed = why = interrupted("The daemon is stopping. Try again.")
        await self._running.arrived(None)
        await self._running.end(lambda turn: not turn.released, why, 0)
        await self._running.end(lambda turn: True, None, seconds)
        await self._running.end(lambda turn: True, why, _CANCEL_SECONDS)

    async def close(self) -> None:
        if self._working:
            self._working.cancel()
            await asyncio.wait([self._working])
        await self._accounts.close_browsers()
        await self._store.database.close()

    def _deleting_profile(self, name: str, account_key: str | None) -> str | None:
        with suppress(Refusal):
            return self._profiles.reaching(name, account_key).name
        return None
