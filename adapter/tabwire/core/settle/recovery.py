"""Settling stored turns that no running task is looking after: after a crash, or when the site could not be read."""

import asyncio
import time
from dataclasses import dataclass
from weakref import WeakValueDictionary

from tabwire.contract.errors import Refusal, interrupted
from tabwire.contract.events import Bound
from tabwire.core.accounts.account import Accounts
from tabwire.core.profiles import Profiles
from tabwire.core.settle.settling import settle
from tabwire.core.turn.conclusion import conclude
from tabwire.core.turn.files import TurnFiles
from tabwire.core.turn.running import RunningTurns
from tabwire.core.turn.turn import Turn
from tabwire.sites.reply import Ack
from tabwire.store.rows import Run, RunState, SessionRow
from tabwire.store.store import Store

# For this long, a lost turn may still be generating, and so holds up its whole account.
_MAY_BE_GENERATING_SECONDS = 600


@dataclass
class Recovery:
    _store: Store
    _profiles: Profiles
    _accounts: Accounts
    _running: RunningTurns
    _files: TurnFiles

    def __post_init__(self) -> None:
        self._locks: WeakValueDictionary[int, asyncio.Lock] = WeakValueDictionary()

    async def lost(self) -> list[Run]:
        return [run for run in await self._store.runs.unsettled() if run.id not in self._running]

    async def before(self, turn: Turn) -> None:
        """A lost turn may have made the session's conversation, and must not be mistaken for the next."""
        for run in await self.lost():
            recent = run.evidence and run.evidence.armed_at > time.time() - _MAY_BE_GENERATING_SECONDS
            own = run.session_ref == turn.run.session_ref
            if own or (recent and run.account_key == turn.run.account_key):
                turn.announce_wait("queue")
                for event in await self.settle(run, patient=True):
                    if own:
                        turn.events.put(event)

    async def settle_session(self, session_ref: SessionRow, *, patient: bool) -> None:
        for run in await self.lost():
            if run.session_ref == session_ref:
                await self.settle(run, patient=patient)

    async def settle(self, run: Run, *, patient: bool) -> list[Bound]:
        """Stores what can be learnt, and returns the `bound` event if that is among it."""
        async with self._locks.setdefault(run.id, asyncio.Lock()):
            run = await self._store.runs.reload(run)
            if not run.evidence or run.id in self._running:
                return []
            try:
                turn = await self._resume(run)
            except Refusal:
                return []
            await settle(turn, None, patient=patient)
            turn.reply.fail(interrupted("The turn was interrupted."))
            await self._files.save_images(turn)
            await conclude(turn)
            return turn.events.of_kind(Bound)

    async def _resume(self, run: Run) -> Turn:
        assert run.evidence
        profile = self._profiles.reaching(run.profile, run.account_key)
        session = await self._store.sessions.by_ref(run.session_ref)
        turn = Turn(run, session.session_id, profile, await self._accounts.of(profile), self._store)
        if run.state is RunState.ACKNOWLEDGED:
            turn.reply.ack = Ack(run.remote_conversation_id, run.evidence.message_id)
        if run.result:
            turn.reply.rethink(run.result.thinking)
            turn.reply.replace(run.result.text)
        for part in run.parts:
            turn.events.put(part)
        return turn
