"""A turn, from its place at the head of the queue to its outcome."""

import asyncio
import time
from dataclasses import dataclass
from pathlib import Path

from tabwire.browser.composer import Upload
from tabwire.contract.errors import Reason, Refusal
from tabwire.contract.events import Finish, Waiting
from tabwire.contract.requests import Send
from tabwire.core import prompt
from tabwire.core.accounts import LAG_SECONDS
from tabwire.core.faults import as_refusal
from tabwire.core.gate import Gate
from tabwire.core.media import save_images
from tabwire.core.ownership import binding_for, quoted_text
from tabwire.core.preparing import prepare
from tabwire.core.recovery import Recovery
from tabwire.core.settling import settle
from tabwire.core.streaming import await_release, stream
from tabwire.core.tabs import require_account
from tabwire.core.turn import Turn
from tabwire.sites.protocol import Outgoing
from tabwire.sites.reply import Reply
from tabwire.store.rows import Binding, RunState

# A page keeps every message that it has shown, so a tab is not kept for ever.
_TURNS_PER_TAB = 100


@dataclass
class Sending:
    turn: Turn
    request: Send
    uploads: list[Upload]
    recovery: Recovery
    media: Path
    system_digest: str | None = None
    _confirming: asyncio.Task[Refusal | None] | None = None

    async def run(self) -> None:
        turn, account = self.turn, self.turn.account
        await self._pace()
        binding, outgoing = await turn.unless_cancelled(self._address())
        routes = account.routes(turn.profile, outgoing)
        for position, name in enumerate(routes):
            await self._attempt(name, outgoing, binding)
            if not self._retired(name) or name == routes[-1]:
                if position and turn.reply.ack:
                    await account.set_aside(routes[:position])
                break
            turn.log.info("Route refused", route=name)
            turn.reply = Reply()
        await save_images(turn, self.media)

    async def _pace(self) -> None:
        turn, account = self.turn, self.turn.account
        account.require_able_to_send()
        if (wait := account.pacing_wait(turn.profile)) > 0:
            turn.feed.put(Waiting(reason="pacing", seconds=round(wait, 1)))
        while (wait := account.pacing_wait(turn.profile)) > 0 and not turn.cancelled:
            await turn.wait_for_news(wait)
            account.require_able_to_send()

    async def _address(self) -> tuple[Binding | None, Outgoing]:
        """Find the conversation, and write what goes into it."""
        turn, request = self.turn, self.request
        await self.recovery.before(turn)
        binding = await binding_for(turn, request.provider_conversation)
        quote = request.reply_to_message_id and await quoted_text(turn, binding, request.reply_to_message_id)
        self.system_digest = prompt.digest(request.system) if request.system else None
        told = binding is not None and binding.system_digest == self.system_digest
        text = prompt.compose(request.text, None if told else request.system, quote)
        prompt.require_within_limit(text, turn.account.site)
        conversation = binding.remote_conversation_id if binding else None
        return binding, Outgoing(text, conversation, request.mode or turn.profile.mode, self.uploads)

    async def _attempt(self, route: str, outgoing: Outgoing, binding: Binding | None) -> None:
        turn, gate = self.turn, None
        try:
            gate, before = await turn.unless_cancelled(
                prepare(turn, turn.account.site.routes[route], outgoing, binding)
            )
            if before and before.from_the_start:
                turn.reply.entitle(before.title)
            await self._arm(gate)
            await gate.route.press(before)
            await await_release(turn, gate)
        except Exception as error:
            turn.reply.fail(as_refusal(error))
        if gate is None:
            return turn.settle_as(RunState.UNSENT)
        try:
            if gate.released:
                turn.reply.error = turn.reply.error if turn.reply.over else None
                await stream(turn, gate, lambda: self._acknowledged(gate))
            await gate.shut()
            await self._resolve(gate)
        finally:
            await gate.shut()
            turn.account.tabs.pool.in_use = None
            if not turn.reply.over or gate.seat.spoilt:
                turn.account.tabs.pool.drop(gate.seat)
        return None

    async def _arm(self, gate: Gate) -> None:
        turn, evidence = self.turn, self.turn.run.evidence
        assert evidence
        if refusal := gate.stopped or turn.cancelled:
            raise refusal
        evidence.system_digest = self.system_digest
        evidence.armed_at = time.time()
        evidence.doubt_until = evidence.armed_at + turn.profile.settle_seconds
        await turn.move_to(RunState.ARMED)
        gate.expecting = True

    def _acknowledged(self, gate: Gate) -> None:
        conversation = self.turn.run.remote_conversation_id
        if conversation and gate.route.outgoing.conversation_id is None:
            self._confirming = asyncio.create_task(self._confirm(gate, conversation))

    async def _confirm(self, gate: Gate, conversation: str) -> Refusal | None:
        """Check the account again, beside the stream: had it just changed, a guest or another would have answered."""
        turn, tabs = self.turn, self.turn.account.tabs
        if gate.route.uses_composer:
            tabs.pool.rename(gate.seat, conversation)
        try:
            require_account(await gate.seat.driver.identity(), gate.seat.account_id)
            await turn.store.bindings.confirm(turn.run.provider, conversation)
        except Refusal as refusal:
            return refusal if refusal.reason in (Reason.LOGIN_REQUIRED, Reason.PAGE_IDENTITY_MISMATCH) else None
        if gate.route.uses_composer:
            # The next new session then finds a blank tab.
            tabs.load(turn.profile, None)
        return None

    async def _resolve(self, gate: Gate) -> None:
        """Decide what became of the message, from the site's history if the stream has not said."""
        turn, reply, seat = self.turn, self.turn.reply, gate.seat
        if self._confirming and (doubt := await self._confirming):
            # The history gives the answer later, if it was this account's after all.
            reply.replace("")
            reply.finish, reply.error, reply.images = None, doubt, []
        clean = reply.ack and reply.finish and not reply.disputed
        if reply.ack and turn.run.remote_conversation_id:
            turn.account.answered(turn.run.remote_conversation_id, reply.reply_id if clean else None)
        if gate.route.uses_composer:
            seat.head, seat.turns = reply.reply_id, seat.turns + 1
            well = clean and not reply.error and turn.run.remote_conversation_id and reply.reply_id
            seat.spoilt |= not well or seat.turns >= _TURNS_PER_TAB
        if clean:
            if reply.finish is Finish.COMPLETE and not reply.error:
                await turn.account.update(broken_step=None, broken_message=None)
            turn.settle_as(RunState.SENT)
        elif await gate.close_unsent():
            turn.settle_as(RunState.UNSENT)
        elif evidence := turn.run.evidence:
            code = reply.error.code if reply.error else None
            held_back = not gate.released and not seat.tab.lost
            answered = reply.finish or held_back or (code is not None and code not in range(500, 600))
            wait = min(LAG_SECONDS, turn.profile.settle_seconds) if answered else turn.profile.settle_seconds
            evidence.doubt_until = time.time() + wait
            await settle(turn, gate, patient=True)

    def _retired(self, route: str) -> bool:
        error, codes = self.turn.reply.error, self.turn.account.site.routes[route].retired_codes
        unsent = self.turn.run.state is RunState.UNSENT and not self.turn.cancelled
        return unsent and isinstance(error, Refusal) and error.code in codes
