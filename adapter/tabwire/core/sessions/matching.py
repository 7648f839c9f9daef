"""Callers that resend their whole transcript: which conversation a request continues, and whether it is a retry."""

import asyncio
import time
from collections.abc import Callable
from contextlib import AsyncExitStack, suppress
from uuid import uuid4

from tabwire.contract.errors import Reason, Refusal
from tabwire.contract.requests import Send, SessionRef
from tabwire.contract.transcripts import ASIDE, Asking, Message, Place, Started, digest_of, digests
from tabwire.core.send.queue import SendQueue
from tabwire.core.turn.running import RunningTurns
from tabwire.core.turn.states import may_be_sent
from tabwire.store.exchanges import Exchange, Exchanges, Marks
from tabwire.store.rows import SessionRow
from tabwire.store.store import Store

# For how long an identical request without a key is a retry. After that it asks for another answer.
_SECONDS_AFTER_DELIVERY = 30
_SECONDS_WITHOUT_DELIVERY = 3600


class TranscriptMatcher:
    def __init__(self, store: Store, queue: SendQueue, running: RunningTurns) -> None:
        self._store = store
        self._queue = queue
        self._running = running
        self._exchanges = Exchanges(store.database, running)
        self._placing = asyncio.Lock()

    async def start(self, asking: Asking, compose: Callable[[Place], tuple[Send, dict[str, str]]]) -> Started:
        """Start the request's turn, or find it. `compose` gives the message for a place, and the notes after it."""
        async with self._placing, AsyncExitStack() as attendance:
            previous = await self._previous(asking)
            chain = digests(asking.messages, (previous.answered or previous.asked) if previous else "")
            marks = _marks(asking, chain[-1], previous)
            attempts = await self._attempts(asking, marks)
            if first := next((attempt for attempt in attempts if self._is_repeated(attempt, asking)), None):
                send, _ = compose(_place_of(first, marks))
                events = await attendance.enter_async_context(self._queue.send(send))
                return Started(send, marks.asked, events, attendance.pop_all())
            place = await self._place(asking, marks, chain, previous, attempts)
            send, notes = compose(place)
            events = await attendance.enter_async_context(self._queue.send(send))
            # The store serves in order, so this is committed before the turn can commit that it is armed.
            await self._exchanges.add(asking.scope, place.send_request_id, marks, place.known, notes)
            return Started(send, marks.asked, events, attendance.pop_all())

    async def delivered(self, started: Started, answer: Message | None, notes: dict[str, str]) -> None:
        """The caller is being given the outcome: its next transcript will hold `answer`."""
        answered = digests([answer], started.asked)[-1] if answer else None
        # An answer is worth more than its record: without it, the next request only starts a fresh conversation.
        with suppress(Refusal):
            await self._exchanges.deliver(started.send, started.send.send_request_id or "", answered, notes)

    async def _previous(self, asking: Asking) -> Exchange | None:
        if asking.previous is None:
            return None
        for exchange in await self._exchanges.by_id(asking.scope, asking.previous):
            if exchange.counts:
                return exchange
        raise Refusal(
            Reason.SESSION_NOT_FOUND,
            "This user has no such previous response, or its session was deleted. Send the whole transcript instead.",
        )

    async def _attempts(self, asking: Asking, marks: Marks) -> list[Exchange]:
        if marks.idempotency_key:
            return await self._exchanges.by_key(asking.scope, marks.idempotency_key)
        return await self._exchanges.by_request(asking.scope, marks.request)

    def _is_repeated(self, attempt: Exchange, asking: Asking) -> bool:
        if not attempt.counts or asking.idempotency_key:
            return attempt.counts
        if asking.says_it_retries:
            return time.time() < attempt.changed_at + _SECONDS_WITHOUT_DELIVERY or self._may_be_unheard(attempt)
        return attempt.last and self._may_be_unheard(attempt)

    def _may_be_unheard(self, exchange: Exchange) -> bool:
        if exchange.delivered_at:
            return time.time() < exchange.delivered_at + _SECONDS_AFTER_DELIVERY
        return exchange.run_id in self._running or time.time() < exchange.changed_at + _SECONDS_WITHOUT_DELIVERY

    async def _place(
        self, asking: Asking, marks: Marks, chain: list[str], previous: Exchange | None, attempts: list[Exchange]
    ) -> Place:
        """The conversation that ends where the request's new messages begin, or else a fresh one."""
        answers = [count for count, message in enumerate(asking.messages, 1) if message.role == "assistant"]
        history = answers[-1] if answers and not previous else 0
        ends = {chain[count]: count for count in range(history, len(asking.messages))}
        found = await self._exchanges.by_transcript(
            asking.scope, ends, previous.session_id if previous else asking.hint
        )
        related = [one for one in found if one.counts and one.profile == asking.profile and one.hint != ASIDE]
        for exchange in sorted(related, key=lambda one: one.system != marks.system):
            known = ends.get(exchange.answered) if exchange.answered else None
            # A caller that never got the answer goes on with its message and a further one.
            if known is None and (not exchange.answered or self._may_be_unheard(exchange)):
                known = ends.get(exchange.asked)
            if exchange.last and not exchange.stray and known is not None:
                return Place(exchange.session_id, known, notes=exchange.notes)
        named = None if previous or asking.hint == ASIDE else asking.hint
        if named and history and await self._holds(named, asking, chain[history]):
            return Place(named, history)
        earlier = await self._told(previous.session_ref, previous.epoch, previous.run_id) if previous else []
        for name in dict.fromkeys(filter(None, [named, *(one.session_id for one in related + attempts if one.text)])):
            if await self._exchanges.is_vacant(asking.scope, name):
                return Place(name, earlier=earlier)
        stem = "aside-" if asking.hint == ASIDE else f"{marks.hint[:200]}~" if marks.hint else "http-"
        return Place(stem + uuid4().hex[:12], earlier=earlier)

    async def _holds(self, session_id: str, asking: Asking, history: str) -> bool:
        """Whether the session's turns, through whichever host they came, are that history."""
        session = await self._store.sessions.find(SessionRef(session_id=session_id, **dict(asking.scope)))
        if not session or session.profile != asking.profile:
            return False
        return digests(await self._told(session.id, session.epoch))[-1] == history

    async def _told(self, session_ref: SessionRow, epoch: int, up_to: int | None = None) -> list[Message]:
        return [
            message
            for run in await self._store.runs.of(session_ref, epoch)
            if (may_be_sent(run.state) or run.id in self._running) and run.id <= (up_to or run.id)
            for message in (
                Message("user", run.text or ""),
                Message("assistant", run.result.text if run.result else ""),
            )
        ]


def _marks(asking: Asking, asked: str, previous: Exchange | None) -> Marks:
    system, key = digest_of(asking.system), asking.idempotency_key
    request = digest_of(asking.profile, system, asking.settings, asking.hint or "", asking.previous or "", asked)
    return Marks(key and digest_of(key), previous.hint if previous else asking.hint, request, system, asked)


def _place_of(first: Exchange, marks: Marks) -> Place:
    """For a retry: the same message under the same id, which the queue joins, settles or replays."""
    if first.text is None:
        raise Refusal(Reason.SESSION_NOT_FOUND, "That request's session has been deleted. Use a new idempotency key.")
    if first.request != marks.request:
        raise Refusal(Reason.INVALID_REQUEST, "That idempotency key belongs to another request. Use a new one.")
    return Place(first.session_id, first.known, [], first.notes, first.send_request_id, first.text)
