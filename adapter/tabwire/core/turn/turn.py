"""One message, whether it is being sent or settled after the fact."""

import asyncio
from collections.abc import Awaitable
from contextlib import suppress
from typing import Any

import structlog

from tabwire.contract.errors import Refusal, interrupted
from tabwire.contract.events import Waiting, WaitReason
from tabwire.contract.ids import SessionId
from tabwire.contract.profile import Profile
from tabwire.core.accounts.account import Account
from tabwire.core.accounts.tabs import SiteTab
from tabwire.core.turn.events import TurnEvents
from tabwire.core.turn.record import TurnRecord
from tabwire.sites.reply import Reply
from tabwire.store.rows import Run
from tabwire.store.store import Store

log = structlog.get_logger()

# For the site to end a stream that it was asked to stop, or to acknowledge one so that it can be asked.
STOP_SECONDS = 2.0


class Turn:
    def __init__(self, run: Run, session_id: SessionId, profile: Profile, account: Account, store: Store) -> None:
        self.run = run
        self.record = TurnRecord(run, store.runs)
        self.session_id = session_id
        self.profile = profile
        self.account = account
        self.store = store
        self.reply = Reply()
        self.events = TurnEvents()
        self.response_start = bytearray()
        # Set whenever there is something for the turn's task to look at.
        self.news = asyncio.Event()
        self.callers = 0
        # Until then the message is its callers'; after that it is the site's.
        self.released = False
        self.cancelled: Refusal | None = None
        self.cut_short = False
        self.misplaced: Refusal | None = None
        self.log = log.bind(provider=run.provider, run=run.id)
        self._cancelling: asyncio.Future[None] = asyncio.get_running_loop().create_future()

    def cancel(self, why: Refusal) -> None:
        if not self.cancelled:
            self.cancelled = why
            self._cancelling.set_result(None)
            self.news.set()

    def drop_if_unwanted(self, leaving: int = 0) -> None:
        if self.callers <= leaving and not self.released:
            self.cancel(interrupted("The caller left before the message was released."))

    async def unless_cancelled[T](self, work: Awaitable[T]) -> T:
        """For the steps before a send, which can simply be abandoned."""
        task = asyncio.ensure_future(work)
        either: list[asyncio.Future[Any]] = [task, self._cancelling]
        await asyncio.wait(either, return_when=asyncio.FIRST_COMPLETED)
        if not task.done():
            task.cancel()
            await asyncio.wait([task])
            if task.cancelled() and self.cancelled:
                raise self.cancelled
        return task.result()

    async def wait_for_news(self, seconds: float) -> bool:
        with suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                await self.news.wait()
        came = self.news.is_set()
        self.news.clear()
        return came

    def announce_wait(self, reason: WaitReason, seconds: float | None = None) -> None:
        rounded = None if seconds is None else round(max(0, seconds), 1)
        self.events.put(Waiting(send_request_id=self.run.send_request_id, reason=reason, seconds=rounded))

    def publish(self) -> None:
        for event in self.reply.drain():
            self.events.put(event)

    def overrule(self, error: Refusal | None) -> None:
        """The first failure is usually the cause. This is for when something later shows that it was not."""
        self.reply.error = error

    async def stop_generating(self, site_tab: SiteTab | None) -> None:
        """Closing a stream does not stop the site: it has to be asked."""
        ack = self.reply.ack
        if not ack or not (conversation := ack.conversation_id or self.run.remote_conversation_id):
            return
        self.cut_short |= self.reply.finish is None
        with suppress(Refusal):
            if site_tab and not site_tab.tab.lost:
                await site_tab.driver.stop(conversation, self.reply)
            else:
                await self.account.tabs.call(self.profile, lambda driver: driver.stop(conversation, self.reply))
