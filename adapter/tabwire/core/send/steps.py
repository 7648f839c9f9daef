"""The steps of a turn, from its place in the queue to its answer."""

import asyncio
import time
from collections.abc import Set
from dataclasses import dataclass, replace

from tabwire.contract.errors import Reason, Refusal
from tabwire.contract.events import Finish
from tabwire.contract.ids import ConversationId
from tabwire.core import prompt
from tabwire.core.accounts.account import LAG_SECONDS
from tabwire.core.accounts.calls import require_account
from tabwire.core.faults import as_refusal
from tabwire.core.send.gate import Gate
from tabwire.core.send.line import Line
from tabwire.core.send.preflight import preflight
from tabwire.core.send.stream import await_release, stream
from tabwire.core.send.submission import Submission
from tabwire.core.send.system_changes import untold_part
from tabwire.core.settle.recovery import Recovery
from tabwire.core.settle.settling import settle
from tabwire.core.turn.binding import binding_for, quoted_text
from tabwire.core.turn.files import TurnFiles
from tabwire.core.turn.turn import Turn
from tabwire.sites.protocol import Mistake, Outgoing
from tabwire.sites.reply import Reply
from tabwire.store.rows import Binding, RunState

# A page keeps every message that it has shown, so a tab is not kept for ever.
_TURNS_PER_TAB = 100


@dataclass
class TurnSteps:
    turn: Turn
    submission: Submission
    line: Line
    recovery: Recovery
    files: TurnFiles
    _system_digest: str | None = None
    _last_ids: Set[str] = frozenset()
    _confirming: asyncio.Task[Refusal | None] | None = None

    async def run(self) -> None:
        turn = self.turn
        await turn.unless_cancelled(self.line.places[turn].called)
        binding, outgoing = await turn.unless_cancelled(self._address())
        routes = turn.account.routes(turn.profile, outgoing)
        for position, route in enumerate(routes):
            if mistake := await self._send(route, outgoing, binding):
                turn.log.info("The gate corrects the page", mistake=mistake)
                self._start_over()
                await self._send(route, replace(outgoing, insist=mistake), binding)
            if not await self._falls_back(routes, position):
                break
        await self.files.save_images(turn)

    async def _send(self, route: str, outgoing: Outgoing, binding: Binding | None) -> Mistake | None:
        """One attempt on one route. Returns what the gate stopped it for, if another attempt can put that right."""
        turn, gate, began = self.turn, None, time.monotonic()
        try:
            gate, before = await turn.unless_cancelled(preflight(turn, route, outgoing, binding, self._last_ids))
            self.line.preflight_seconds = time.monotonic() - began
            await self._arm(gate)
            await turn.unless_cancelled(gate.route.press(before))
            await await_release(turn, gate)
        except Exception as error:
            turn.reply.fail(as_refusal(error))
        if gate is None:
            turn.record.settle(RunState.UNSENT)
            return None
        try:
            if gate.released:
                await stream(turn, gate, lambda: self._acknowledged(gate))
            await gate.shut()
            await self._resolve(gate)
        finally:
            await gate.shut()
            turn.account.tabs.pool.in_use = None
            if not turn.reply.over or gate.site_tab.must_reload:
                turn.account.tabs.pool.drop(gate.site_tab)
        return gate.mistake if turn.run.state is RunState.UNSENT and not turn.cancelled else None

    async def _address(self) -> tuple[Binding | None, Outgoing]:
        """Find the conversation, and write what goes into it."""
        turn, request = self.turn, self.submission.request
        await self.recovery.before(turn)
        binding = await binding_for(turn, request.provider_conversation)
        quote = request.reply_to_message_id and await quoted_text(turn, binding, request.reply_to_message_id)
        self._system_digest = prompt.digest(request.system) if request.system else None
        text = prompt.compose(request.text, await untold_part(turn, binding, request.system), quote)
        if self.submission.untouched and binding:
            self._last_ids = await turn.store.runs.last_message_ids(turn.run)
        prompt.require_within_limit(text, turn.account.site)
        conversation = binding.remote_conversation_id if binding else None
        return binding, Outgoing(text, conversation, request.mode or turn.profile.mode, self.submission.files.uploads)

    async def _arm(self, gate: Gate) -> None:
        turn = self.turn
        if (rest := self.line.places[turn].due - time.time()) > 0:
            await turn.unless_cancelled(asyncio.sleep(rest))
        if refusal := gate.stopped or turn.cancelled:
            raise refusal
        await turn.record.commit_armed(self._system_digest, turn.profile.settle_seconds)
        gate.expecting = True

    def _acknowledged(self, gate: Gate) -> None:
        conversation = self.turn.run.remote_conversation_id
        if conversation and gate.route.outgoing.conversation_id is None:
            self._confirming = asyncio.create_task(self._confirm(gate, conversation))

    async def _confirm(self, gate: Gate, conversation: ConversationId) -> Refusal | None:
        """Check the account again, beside the stream: had it just changed, a guest or another would have answered."""
        turn, tabs = self.turn, self.turn.account.tabs
        if gate.route.uses_composer:
            tabs.pool.rename(gate.site_tab, conversation)
            gate.site_tab.driver.began(conversation)
        try:
            require_account(await gate.site_tab.driver.identity(), gate.site_tab.account_id)
            await turn.store.bindings.confirm(turn.run.provider, conversation)
        except Refusal as refusal:
            return refusal if refusal.reason in (Reason.LOGIN_REQUIRED, Reason.PAGE_IDENTITY_MISMATCH) else None
        if gate.route.uses_composer:
            # The next new session then finds a blank tab.
            tabs.load(turn.profile, None)
        return None

    async def _resolve(self, gate: Gate) -> None:
        """Decide what became of the message, from the site's history if the stream has not said."""
        turn, reply, site_tab = self.turn, self.turn.reply, gate.site_tab
        if self._confirming and (doubt := await self._confirming):
            # The history gives the answer later, if it was this account's after all.
            reply.replace("")
            reply.finish, reply.images = None, []
            turn.overrule(doubt)
        clean = turn.run.state in (RunState.ACKNOWLEDGED, RunState.SENT) and reply.finish and not reply.disputed
        if reply.ack and turn.run.remote_conversation_id:
            turn.account.answered(turn.run.remote_conversation_id, reply.reply_id if clean else None)
        if gate.route.uses_composer:
            site_tab.head, site_tab.turns = reply.reply_id, site_tab.turns + 1
            well = clean and not reply.error and turn.run.remote_conversation_id and reply.reply_id
            site_tab.must_reload |= not well or site_tab.turns >= _TURNS_PER_TAB
        if clean:
            if reply.finish is Finish.COMPLETE and not reply.error:
                await turn.account.update(broken_step=None, broken_message=None)
            turn.record.settle(RunState.SENT)
        elif await gate.close_unsent():
            turn.record.settle(RunState.UNSENT)
        elif turn.run.evidence:
            code = reply.error.code if reply.error else None
            held_back = not gate.released and not site_tab.tab.lost
            answered = reply.finish or held_back or (code is not None and code not in range(500, 600))
            seconds = turn.profile.settle_seconds
            turn.record.doubt_for(min(LAG_SECONDS, seconds) if answered else seconds)
            await settle(turn, site_tab, patient=True)

    async def _falls_back(self, routes: list[str], position: int) -> bool:
        """Whether to try the next route. One that the site turns down is set aside, once another has done better."""
        turn, error = self.turn, self.turn.reply.error
        has_a_next = position + 1 < len(routes)
        if has_a_next and error and error.reason is Reason.VERIFICATION_REQUIRED:
            await turn.account.set_aside(routes[: position + 1])
        elif position and turn.reply.ack:
            await turn.account.set_aside(routes[:position])
        refused = error and error.code in turn.account.site.routes[routes[position]].retired_codes
        if not (has_a_next and refused and turn.run.state is RunState.UNSENT and not turn.cancelled):
            return False
        turn.log.info("Route refused", route=routes[position])
        self._start_over()
        return True

    def _start_over(self) -> None:
        self.turn.reply, self.turn.released = Reply(), False
        self.turn.drop_if_unwanted()
