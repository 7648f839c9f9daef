"""A turn without a clean outcome is settled from the site's history, never by sending again."""

import asyncio
import time

from tabwire.browser.loss import TabLost
from tabwire.contract.errors import Reason, Refusal
from tabwire.contract.events import Finish
from tabwire.core.accounts.tabs import SiteTab
from tabwire.core.settle.search import Found, NotFound, look
from tabwire.core.turn.binding import acknowledge
from tabwire.core.turn.turn import STOP_SECONDS, Turn
from tabwire.sites.reply import Ack
from tabwire.store.rows import RunState

_READ_ATTEMPTS = 3
_FIRST_PAUSE, _LONGEST_PAUSE = 0.2, 3.0


async def settle(turn: Turn, site_tab: SiteTab | None, *, patient: bool) -> None:
    """Leaves the turn's evidence in place if the site cannot be read, or, unless `patient`, has not finished."""
    await _Settling(turn, site_tab).run(patient)


class _Settling:
    def __init__(self, turn: Turn, site_tab: SiteTab | None) -> None:
        self._turn = turn
        self._site_tab = site_tab
        self._progress = turn.reply.progress
        error = turn.reply.error
        # A stream that timed out, or ran past a limit, has had its time already.
        exhausted = error and (error.reason is Reason.TIMEOUT or error.step == "limit")
        self._stalls_at = time.time() + (0 if exhausted else turn.profile.silence_seconds)
        self._exhausted = bool(exhausted)

    async def run(self, patient: bool) -> None:
        turn, failures, pause = self._turn, 0, _FIRST_PAUSE
        cancelled_at = None
        while evidence := turn.run.evidence:
            asked_at = time.time()
            try:
                finding = await turn.account.tabs.call(turn.profile, lambda driver: look(driver, turn.run, turn.store))
                await self._weigh(finding, overdue=asked_at > evidence.doubt_until)
            except Refusal as refusal:
                failures += 1
                passing = isinstance(refusal, TabLost) or refusal.reason is Reason.SITE_ERROR
                if failures == _READ_ATTEMPTS or not (passing and patient):
                    turn.reply.fail(refusal)
                    return
            cancelled_at = cancelled_at or (turn.cancelled and time.time())
            if not patient or (cancelled_at and time.time() > cancelled_at + STOP_SECONDS):
                return
            if turn.run.evidence:
                if pause == _LONGEST_PAUSE and turn.run.state is not RunState.ACKNOWLEDGED:
                    turn.announce_wait("browser", evidence.doubt_until - time.time())
                until_due = evidence.doubt_until - time.time()
                await asyncio.sleep(min(pause, until_due + 0.01) if until_due > 0 else pause)
                pause = min(2 * pause, _LONGEST_PAUSE)

    async def _weigh(self, finding: Found | NotFound, *, overdue: bool) -> None:
        turn = self._turn
        acknowledged = turn.run.state is RunState.ACKNOWLEDGED
        if isinstance(finding, Found):
            if turn.reply.hollow:
                turn.overrule(None)
            if not acknowledged:
                await acknowledge(turn, Ack(finding.conversation_id, finding.question.id, finding.first))
            await turn.store.bindings.confirm(turn.run.provider, finding.conversation_id)
            await self._take_answer(finding, overdue=overdue)
        elif finding is NotFound.UNCERTAIN:
            turn.record.settle(RunState.SENT if acknowledged else RunState.UNDECIDED)
        elif not acknowledged and self._site_tab and not self._site_tab.tab.lost:
            # While its tab is open, the request could still arrive.
            await turn.account.tabs.pool.drop(self._site_tab)
        elif overdue:
            turn.record.settle(RunState.SENT if acknowledged else RunState.UNSENT)

    async def _take_answer(self, found: Found, *, overdue: bool) -> None:
        turn, reply, answer = self._turn, self._turn.reply, found.answer
        if answer:
            reply.reply_id = answer.id
            reply.rethink(answer.thinking)
            if answer.finish in (Finish.COMPLETE, Finish.FILTERED) or answer.text.startswith(reply.text):
                reply.replace(answer.text)
            reply.sources = list(answer.citations) or reply.sources
            for image in answer.images:
                reply.add_image(image)
            turn.publish()
        if answer and answer.finish and (answer.text or answer.images or answer.finish is not Finish.COMPLETE):
            reply.finish = answer.finish
            turn.log.info("Answer read from the site's history", cause=reply.error and reply.error.reason)
            return turn.record.settle(RunState.SENT)
        if reply.progress > self._progress and not self._exhausted:
            self._progress, self._stalls_at = reply.progress, time.time() + turn.profile.silence_seconds
        writing = answer is not None and answer.finish is None
        unwanted = turn.cancelled or turn.run.deleted_at
        if unwanted or self._exhausted or (time.time() > self._stalls_at if writing else overdue):
            await turn.stop_generating(self._site_tab)
            turn.record.settle(RunState.SENT)
        return None
