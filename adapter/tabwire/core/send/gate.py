"""The line between "not sent" and "perhaps sent": one checked message per turn, and nothing else."""

import asyncio
from contextlib import suppress
from typing import Any

from tabwire.browser.loss import TabLost
from tabwire.browser.wire import Held
from tabwire.contract.errors import Refusal, changed
from tabwire.core.accounts.tabs import SiteTab
from tabwire.core.faults import as_refusal
from tabwire.core.prompt import trimmed_digest
from tabwire.core.send.tap import Delivery, Response, Tap
from tabwire.core.turn.turn import Turn
from tabwire.sites.model import Claim, Verdict
from tabwire.sites.protocol import Mistake, Route

_OVERTAKEN_SECONDS = 2
_QUIET_SECONDS = 1


class Gate:
    """On duty from its creation until `shut`. It lets a message through only once `expecting` is set."""

    def __init__(self, turn: Turn, site_tab: SiteTab, route: Route[Any]) -> None:
        self.turn = turn
        self.site_tab = site_tab
        self.route = route
        self.expecting = False
        self.released = False
        # Why the turn's message was stopped here, and so is known not to have left.
        self.stopped: Refusal | None = None
        self.mistake: Mistake | None = None
        self.tap = Tap(turn, route)
        self._deciding = asyncio.Lock()
        self._wire = site_tab.tab.wire
        self._wire.keeper = self._keep
        site_tab.tab.when_lost = turn.news.set

    async def shut(self) -> None:
        """After this, `released` is final."""
        self.tap.open = False
        self._wire.keeper = self.turn.account.tabs.shut_gate(self.site_tab)
        self.site_tab.tab.when_lost = None
        async with self._deciding:
            pass

    def require_usable(self) -> None:
        if refusal := self.stopped or self.turn.cancelled or (TabLost() if self.site_tab.tab.lost else None):
            raise refusal

    async def wait(self, seconds: float) -> None:
        """Until there is news, for at most `seconds`. It may return sooner."""
        if not await self.turn.wait_for_news(min(seconds, _QUIET_SECONDS)):
            await self.site_tab.tab.check(_QUIET_SECONDS)

    async def close_unsent(self) -> bool:
        """If the message was stopped or never sent for, close the tab. True if it cannot have left."""
        if self.released or (self.expecting and not self.stopped):
            return False
        return await self.turn.account.tabs.pool.drop(self.site_tab) or not self.expecting

    async def _keep(self, held: Held) -> None:
        async with self._deciding:
            try:
                if self.tap.open and not self.stopped:
                    await self._decide(held)
            except Exception as error:
                if not self.released:
                    self.stopped = as_refusal(error)
            self.site_tab.must_reload |= not held.released
            self.turn.news.set()

    async def _decide(self, held: Held) -> None:
        verdict = self.route.judge(held.request)
        if isinstance(verdict, Claim) and self.released and self.route.answers(held.request):
            # The page can act on a response before the tap hears of it, and that response may have asked for a retry.
            with suppress(TimeoutError):
                await asyncio.wait_for(self.tap.answered.wait(), _OVERTAKEN_SECONDS)
            verdict = self.route.judge(held.request)
        if isinstance(verdict, Claim):
            if self.expecting and not self.released:
                await self._release(held, verdict)
            return
        if verdict is Verdict.BLOCK or (verdict is Verdict.RETRY and not self.released):
            return
        if verdict is Verdict.TAP or (verdict is Verdict.RETRY and self.route.answers(held.request)):
            await self._tap(held)
        held.release(await self.route.amended_url(held.request))

    async def _tap(self, held: Held) -> None:
        async with self.site_tab.tab.acting():
            await self._wire.tap(held, Response(self.tap))

    async def _release(self, held: Held, claim: Claim) -> None:
        turn = self.turn
        self._check(claim)
        steps = [turn.record.commit_release(claim, turn.account.released(), turn.profile.settle_seconds)]
        if self.route.answers(held.request):
            steps.append(self._tap(held))
        else:
            self._wire.follow(held, Delivery(self.tap))
        await asyncio.gather(*steps)
        if turn.cancelled:
            raise turn.cancelled
        self._wire.when_redirected(held, self.tap.redirected)
        self.released = turn.released = True
        self.tap.stir()
        held.release()

    def _check(self, claim: Claim) -> None:
        outgoing, evidence = self.route.outgoing, self.turn.record.evidence
        checks: tuple[tuple[bool, str, Mistake | None], ...] = (
            (trimmed_digest(claim.text) == evidence.digest, "changed the prompt's text", None),
            (claim.conversation_id == outgoing.conversation_id, "addressed another conversation", "conversation"),
            (
                claim.prepared_conversation_id not in evidence.earlier_conversations,
                "addressed an existing conversation",
                None,
            ),
            (claim.parent_id in (None, evidence.after_message_id), "would have started a branch", "conversation"),
            (claim.right_mode, "chose another mode", "mode"),
            (claim.files == len(outgoing.uploads), "attached other files than it was given", None),
        )
        for right, otherwise, mistake in checks:
            if not right:
                self.mistake = mistake
                raise changed("gate", f"the page {otherwise}")
