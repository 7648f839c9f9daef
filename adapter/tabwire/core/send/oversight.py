"""Looking at the queue from outside: what waits, what each account has left, and taking turns back."""

import time
from dataclasses import dataclass

from tabwire.contract.errors import Reason, interrupted
from tabwire.contract.profile import Profile
from tabwire.contract.requests import Cancel, Scope
from tabwire.contract.results import AccountStatus, Cancelled, Queue, QueuedTurn
from tabwire.core.accounts.account import Accounts
from tabwire.core.accounts.pacing import next_send_at, sends_left
from tabwire.core.profiles import short_name
from tabwire.core.send.line import Place
from tabwire.core.send.queue import SendQueue
from tabwire.core.turn.running import RunningTurns
from tabwire.core.turn.turn import Turn
from tabwire.store.database import timestamp


@dataclass
class Oversight:
    _queue: SendQueue
    _running: RunningTurns
    _accounts: Accounts

    def turns(self, scope: Scope) -> Queue:
        """For each account, in the order in which they will go."""
        now, places = time.time(), list[Place]()
        for line in self._queue.lines.values():
            places += [*(place for place in line.places.values() if place.called.done()), *line.waiting()]
        return Queue(turns=[_described(place, now) for place in places if _belongs(place.turn, scope)])

    async def cancel(self, request: Cancel) -> Cancelled:
        """The turns have ended by the time this returns."""
        named = {request.send_request_id, *(request.send_request_ids or ())}

        def chosen(turn: Turn) -> bool:
            return _belongs(turn, request) and (request.all or turn.run.send_request_id in named)

        if request.leaving:
            for turn in filter(chosen, self._running.values()):
                turn.drop_if_unwanted(leaving=1)
            ended = await self._running.end(lambda turn: chosen(turn) and bool(turn.cancelled), None)
        else:
            ended = await self._running.end(chosen, interrupted("The turn was cancelled."))
        ids = [turn.run.send_request_id for turn in ended]
        return Cancelled(cancelled=bool(ids), send_request_ids=None if request.send_request_id else ids)

    async def account(self, profile: Profile, pending_deletes: int) -> AccountStatus:
        """What was last seen of it. This starts no browser."""
        account, now = await self._accounts.of(profile), time.time()
        state, line = account.state, self._queue.lines.get(account)
        due = max(next_send_at(account.releases, profile, now), state.rest_until)
        return AccountStatus(
            profile=short_name(profile.name),
            provider=profile.provider,
            login="signed_out" if state.signed_out else "signed_in" if state.seen_account_id else "unknown",
            account_id=None if state.signed_out else state.seen_account_id,
            queue=len(line.places) if line else 0,
            paused=Reason(state.pause_reason) if state.pause_reason else None,
            rest_seconds=round(max(0, state.rest_until - now)),
            pending_deletes=pending_deletes,
            sends_left=sends_left(account.releases, profile, now),
            next_send_at=timestamp(due) if due > now else None,
        )


def _belongs(turn: Turn, scope: Scope) -> bool:
    return turn.run.user_id == scope.user_id and scope.workspace_id in (None, turn.run.workspace_id)


def _described(place: Place, now: float) -> QueuedTurn:
    turn, wait = place.turn, place.due - now
    waiting = wait > 0 or not place.called.done()
    return QueuedTurn(
        send_request_id=turn.run.send_request_id,
        session_id=turn.session_id,
        profile=short_name(turn.profile.name),
        state="waiting" if waiting else "running",
        reason=("pacing" if wait > 0 else "queue") if waiting else None,
        seconds=round(wait, 1) if wait > 0 else None,
    )
