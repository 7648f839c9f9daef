"""Admitting sends: each request id runs once, and for as long as somebody wants it."""

import asyncio
from collections.abc import AsyncIterator, Callable, Iterable
from contextlib import asynccontextmanager
from dataclasses import dataclass
from uuid import uuid4
from weakref import WeakValueDictionary

from tabwire.contract.errors import Reason, Refusal
from tabwire.contract.events import Event, Waiting
from tabwire.contract.ids import RequestId
from tabwire.contract.requests import Send
from tabwire.core.accounts.account import Account, Accounts
from tabwire.core.faults import as_refusal
from tabwire.core.profiles import Profiles
from tabwire.core.send.line import Line
from tabwire.core.send.repeats import Repeats
from tabwire.core.send.spool import Spool
from tabwire.core.send.steps import TurnSteps
from tabwire.core.send.submission import Submission, Terms, submit
from tabwire.core.settle.recovery import Recovery
from tabwire.core.turn.conclusion import conclude
from tabwire.core.turn.files import TurnFiles
from tabwire.core.turn.running import RunningTurns
from tabwire.core.turn.states import may_be_sent
from tabwire.core.turn.turn import Turn
from tabwire.store.rows import Run, RunState
from tabwire.store.store import Store

# Done once the caller has gone.
Departure = asyncio.Future[None]


@dataclass
class SendQueue:
    _store: Store
    _profiles: Profiles
    _accounts: Accounts
    _running: RunningTurns
    _recovery: Recovery
    _files: TurnFiles
    _spool: Spool
    # It is told whether the turn has left something to settle.
    _after_a_turn: Callable[[bool], None]

    def __post_init__(self) -> None:
        self.closed: Refusal | None = None
        self.lines: dict[Account, Line] = {}
        self._repeats = Repeats(self._store, self._running, self._files)
        self._admitting = asyncio.Lock()
        self._in_order: WeakValueDictionary[tuple[str, str], asyncio.Lock] = WeakValueDictionary()

    @asynccontextmanager
    async def send(self, request: Send, terms: Terms | None = None) -> AsyncIterator[AsyncIterator[Event]]:
        """Entering stores the turn; its events end in its result. Leaving drops it, unless it has been released."""
        departure = Departure()
        arrival = self._running.arrive(request.user_id, self._arrive(request, terms or Terms(), departure))
        # Its attachments must not stay in memory during the wait.
        del request
        try:
            yield await asyncio.shield(arrival)
        finally:
            departure.set_result(None)

    async def _arrive(self, request: Send, terms: Terms, departure: Departure) -> AsyncIterator[Event]:
        request_id, profile = request.send_request_id or RequestId(str(uuid4())), None
        try:
            profile = self._profiles.get(request.profile)
            # Copying files holds up only the same user's later messages to the same account.
            async with self._in_order.setdefault((request.user_id, profile.account_key), asyncio.Lock()):
                submission = await submit(request, request_id, profile, self._spool, terms)
                departure.add_done_callback(lambda _: self._spool.release(submission.files))
                found = await self._admit(submission, departure)
        except Exception as error:
            # An earlier attempt at this request may be on its way in.
            async with self._admitting:
                return _at_once([await self._repeats.refused(request, request_id, as_refusal(error), profile)])
        if not isinstance(found, Run):
            return found
        return (
            self._settle_first(found, submission, departure)
            if found.evidence
            else _at_once(self._repeats.replay(found))
        )

    async def _settle_first(self, run: Run, submission: Submission, departure: Departure) -> AsyncIterator[Event]:
        """The repeat of a request whose turn was lost: it is sent only if the site's history shows that it was not."""
        yield Waiting(send_request_id=run.send_request_id, reason="browser")
        try:
            for bound in await asyncio.shield(self._recovery.settle(run, patient=True)):
                yield bound
            found = await asyncio.shield(self._admit(submission, departure))
        except Exception as error:
            request, profile = submission.request, submission.profile
            found = _at_once([await self._repeats.refused(request, run.send_request_id, as_refusal(error), profile)])
        async for event in _at_once(self._repeats.replay(found)) if isinstance(found, Run) else found:
            yield event

    async def _admit(self, submission: Submission, departure: Departure) -> AsyncIterator[Event] | Run:
        """The events of a running turn, new or joined; or the stored run that this request repeats."""
        while True:
            async with self._admitting:
                found = await self._repeats.earlier(submission) or await self._start(submission)
                if isinstance(found, Run):
                    return found
                if not found.cancelled or found.released:
                    return self._attend(found, submission.request, departure)
            # A retry can overtake the end of the turn that its first attempt left.
            await self._running.end({found}.__contains__, None)

    async def _start(self, submission: Submission) -> Turn:
        request, profile = submission.request, submission.profile
        if self.closed:
            raise self.closed
        account = await self._accounts.of(profile)
        account.chrome.require_not_lent()
        line = self.lines.setdefault(account, Line(account, self._profiles))
        line.require_room(request.user_id)
        run = await self._store.runs.enqueue(request, submission.request_id, profile, submission.fingerprint)
        turn = Turn(run, request.session_id, profile, account, self._store)
        submission.files.holders += 1
        self._running.start(turn, self._run(turn, submission, line))
        return turn

    def _attend(self, turn: Turn, request: Send, departure: Departure) -> AsyncIterator[Event]:
        def depart(_: Departure) -> None:
            turn.callers -= 1
            turn.drop_if_unwanted()

        events = turn.events.follow()
        turn.callers += 1
        departure.add_done_callback(depart)
        if self._running.get(turn.run.id) is turn:
            self.lines[turn.account].join(turn, request.max_wait_seconds, side_call=request.side_call)
        return events

    async def _run(self, turn: Turn, submission: Submission, line: Line) -> None:
        try:
            await TurnSteps(turn, submission, line, self._recovery, self._files).run()
        except Exception as error:
            turn.reply.fail(as_refusal(error))
        if turn.run.state is RunState.QUEUED:
            turn.record.settle(RunState.UNSENT)
        if submission.files.uploads and may_be_sent(turn.run.state):
            self._files.keep_attachments(turn.run, submission.files.folder)
        self._spool.release(submission.files)
        result = await conclude(turn)
        self._running.remove(turn)
        turn.events.put(result)
        line.leave(turn)
        self._after_a_turn(bool(turn.run.evidence) or result.reason in (Reason.STORAGE_ERROR, Reason.INTERNAL_ERROR))


async def _at_once(events: Iterable[Event]) -> AsyncIterator[Event]:
    for event in events:
        yield event
