"""One attempt to send a message on one route, from the checks before it to what became of it."""

import asyncio
import time
from collections.abc import Set
from dataclasses import dataclass, replace

from tabwire.contract.errors import Reason, Refusal
from tabwire.contract.events import Finish
from tabwire.contract.ids import ConversationId
from tabwire.core.accounts.account import LAG_SECONDS
from tabwire.core.accounts.calls import require_account
from tabwire.core.faults import as_refusal
from tabwire.core.send.gate import Gate
from tabwire.core.send.line import Line
from tabwire.core.send.preflight import preflight
from tabwire.core.send.stream import await_release, stream
from tabwire.core.settle.settling import settle
from tabwire.core.turn.turn import Turn
from tabwire.sites.model import Transcript
from tabwire.sites.protocol import Mistake, Outgoing
from tabwire.store.rows import Binding, RunState

# A page keeps every message that it has shown, so a tab is not kept for ever.
_TURNS_PER_TAB = 100


@dataclass(frozen=True)
class Addressed:
    """A message and where it goes. If there are `last_ids`, the conversation must still end with one of them."""

    outgoing: Outgoing
    binding: Binding | None
    system_digest: str | None
    last_ids: Set[str]


@dataclass
class Attempt:
    turn: Turn
    line: Line
    route: str
    message: Addressed
    _confirming: asyncio.Task[Refusal | None] | None = None
    _anticipating: asyncio.Task[None] | None = None

    async def run(self, insist: Mistake | None = None) -> Mistake | None:
        """Returns what the gate stopped it for, if another attempt can `insist` on putting that right."""
        turn = self.turn
        if not (prepared := await self._prepare(insist)):
            return None
        gate, before = prepared
        try:
            await self._release(gate, before)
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

    async def _prepare(self, insist: Mistake | None) -> tuple[Gate, Transcript | None] | None:
        turn, message, began = self.turn, self.message, time.monotonic()
        outgoing = replace(message.outgoing, insist=insist)
        try:
            return await turn.unless_cancelled(preflight(turn, self.route, outgoing, message.binding, message.last_ids))
        except Exception as error:
            turn.reply.fail(as_refusal(error))
            turn.record.settle(RunState.UNSENT)
            return None
        finally:
            self.line.preflight_seconds = time.monotonic() - began

    async def _release(self, gate: Gate, before: Transcript | None) -> None:
        """Wait out the rest of the pacing, commit, press send, and wait until the gate has decided."""
        turn = self.turn
        try:
            if (rest := self.line.places[turn].due - time.time()) > 0:
                await turn.unless_cancelled(asyncio.sleep(rest))
            gate.require_usable()
            await turn.record.commit_armed(self.message.system_digest, turn.profile.settle_seconds)
            gate.expecting = True
            await turn.unless_cancelled(gate.route.press(before))
            await await_release(turn, gate)
        except Exception as error:
            turn.reply.fail(as_refusal(error))

    def _acknowledged(self, gate: Gate) -> None:
        self._anticipating = asyncio.create_task(gate.route.anticipate())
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
            # Where pages do not move, the next new session then finds a blank tab.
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
            site_tab.heads[turn.run.remote_conversation_id] = reply.reply_id
            site_tab.turns += 1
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
