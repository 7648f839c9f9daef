"""The line between "not sent" and "perhaps sent": one checked message per turn, and nothing else."""

import asyncio
import time
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from tabwire.browser.wire import Held
from tabwire.contract.errors import Refusal, changed
from tabwire.core.faults import as_refusal
from tabwire.core.prompt import digest
from tabwire.core.tabs import Seat
from tabwire.core.turn import Turn
from tabwire.sites.decoding import Decoder
from tabwire.sites.model import Claim, Verdict, http_refusal
from tabwire.sites.protocol import Route
from tabwire.store.rows import RunState

_KEPT_FOR_DIAGNOSIS = 2**18
_OVERTAKEN_SECONDS = 2
_QUIET_SECONDS = 1


class Gate:
    """Armed from its creation until `shut`. It lets a message through only once `expecting` is set."""

    def __init__(self, turn: Turn, seat: Seat, route: Route[Any]) -> None:
        self.turn = turn
        self.seat = seat
        self.route = route
        self.expecting = False
        self.released = False
        # Why the turn's message was stopped here, and so is known not to have left.
        self.stopped: Refusal | None = None
        self.listening = 0
        self.answered = asyncio.Event()
        self.cut = False
        # The request that carried the message failed, so an open response may have nothing to tell.
        self.undelivered = False
        self.last_heard = time.monotonic()
        self.armed = True
        self._deciding = asyncio.Lock()
        seat.tab.wire.keeper = self._keep
        seat.tab.when_lost = turn.news.set

    async def shut(self) -> None:
        """After this, `released` is final."""
        self.armed = False
        self.seat.tab.wire.keeper = self.turn.account.tabs.shut_gate(self.seat)
        self.seat.tab.when_lost = None
        async with self._deciding:
            pass

    async def wait(self, seconds: float) -> None:
        """Until there is news, for at most `seconds`. It may return sooner."""
        if not await self.turn.wait_for_news(min(seconds, _QUIET_SECONDS)):
            await self.seat.tab.check(_QUIET_SECONDS)

    async def close_unsent(self) -> bool:
        """If the message was stopped or never sent for, close the tab. True if it cannot have left."""
        if self.released or (self.expecting and not self.stopped):
            return False
        return await self.turn.account.tabs.pool.drop(self.seat) or not self.expecting

    async def _keep(self, held: Held) -> None:
        async with self._deciding:
            try:
                if self.armed and not self.stopped:
                    await self._decide(held)
            except Exception as error:
                if not self.released:
                    self.stopped = as_refusal(error)
            self.seat.spoilt |= not held.released
            self.turn.news.set()

    async def _decide(self, held: Held) -> None:
        verdict = self.route.judge(held.request)
        if isinstance(verdict, Claim) and self.released and self.route.answers(held.request):
            # The page can act on a response before the tap hears of it, and that response may have asked for a retry.
            with suppress(TimeoutError):
                await asyncio.wait_for(self.answered.wait(), _OVERTAKEN_SECONDS)
            verdict = self.route.judge(held.request)
        if isinstance(verdict, Claim):
            if self.expecting and not self.released:
                await self._release(held, verdict)
            return
        if verdict is Verdict.BLOCK or (verdict is Verdict.RETRY and not self.released):
            return
        if verdict is Verdict.TAP or (verdict is Verdict.RETRY and self.route.answers(held.request)):
            await self._tap(held)
        await held.release()

    async def _tap(self, held: Held) -> None:
        async with self.seat.tab.acting():
            await held.tap(_Response(self))

    async def _release(self, held: Held, claim: Claim) -> None:
        turn, evidence = self.turn, self.turn.run.evidence
        assert evidence
        self._check(claim)
        evidence.local_message_id = claim.local_message_id
        evidence.prepared_conversation_id = claim.prepared_conversation_id
        turn.run.released_at = turn.account.released()
        evidence.doubt_until = turn.run.released_at + turn.profile.settle_seconds
        steps = [turn.move_to(RunState.SENDING)]
        if self.route.answers(held.request):
            steps.append(self._tap(held))
        else:
            held.follow(_Delivery(self))
        await asyncio.gather(*steps)
        if turn.cancelled:
            raise turn.cancelled
        held.when_redirected(self._redirected)
        self.released, self.last_heard = True, time.monotonic()
        await held.release()

    def _redirected(self, location: str) -> None:
        if refusal := self.route.redirected(location):
            self.turn.reply.error, self.turn.reply.over = refusal, True
            self.turn.news.set()

    def _check(self, claim: Claim) -> None:
        outgoing, evidence = self.route.outgoing, self.turn.run.evidence
        assert evidence
        for right, otherwise in (
            (digest(claim.text) == evidence.digest, "the page changed the prompt's text"),
            (claim.conversation_id == outgoing.conversation_id, "the page addressed another conversation"),
            (
                claim.prepared_conversation_id not in evidence.earlier_conversations,
                "the page addressed an existing conversation",
            ),
            (claim.parent_id in (None, evidence.after_message_id), "the page would have started a branch"),
            (claim.right_mode, "the page chose another mode"),
            (claim.files == len(outgoing.uploads), "the page attached other files than it was given"),
        ):
            if not right:
                raise changed("gate", otherwise)


class _Delivery:
    """Follows a send whose answer comes on another request."""

    def __init__(self, gate: Gate) -> None:
        self._gate = gate

    def began(self, status: int, headers: Mapping[str, str]) -> None:
        if status in range(400, 500) and self._gate.armed:
            self._gate.turn.reply.fail(http_refusal(status))
        self.ended(whole=status < 400)

    def heard(self, data: bytes) -> None:
        pass

    def ended(self, *, whole: bool) -> None:
        self._gate.undelivered |= not whole
        self._gate.turn.news.set()


class _Response:
    """Feeds one tapped response to the route's decoder."""

    def __init__(self, gate: Gate) -> None:
        self._gate = gate
        self._reply = gate.turn.reply
        self._decoder: Decoder | None = None
        self._status = 0
        self._start = bytearray()
        gate.listening += 1

    def began(self, status: int, headers: Mapping[str, str]) -> None:
        self._status = status
        self._decoder = self._gate.route.decoder(self._reply, status, headers)
        self._gate.answered.set()
        self._stir()

    def heard(self, data: bytes) -> None:
        self._start += data[: _KEPT_FOR_DIAGNOSIS - len(self._start)]
        self._gate.turn.response_start = self._start
        if self._decoder and self._gate.armed and self._status < 400:
            self._decoder.feed(data)
        self._stir()

    def ended(self, *, whole: bool) -> None:
        if self._decoder and self._gate.armed:
            # An error's body may say more than its status, but is no sign of a changed stream if it does not.
            if 400 <= self._status < 404:
                self._decoder.feed(bytes(self._start))
            if whole and self._status < 404:
                self._decoder.close()
            if self._status >= 400:
                if self._reply.error and self._reply.error.code is None:
                    self._reply.error = None
                self._reply.fail(http_refusal(self._status))
                self._reply.over = True
        self._gate.listening -= 1
        self._gate.cut = not whole
        self._stir()

    def _stir(self) -> None:
        self._gate.last_heard = time.monotonic()
        self._gate.turn.news.set()
