"""Callers that resend their whole transcript: a request is a retry, continues a conversation, or starts one."""

import asyncio
import time
from collections import defaultdict
from collections.abc import AsyncIterator, Callable, Mapping
from contextlib import AsyncExitStack, suppress
from dataclasses import replace
from typing import Any

from tabwire.contract.errors import Reason, Refusal
from tabwire.contract.events import Event
from tabwire.contract.ids import RequestId, UserId
from tabwire.contract.requests import Send
from tabwire.contract.transcripts import Asking, Message, Place, Started, digest_of, tokens_in
from tabwire.core.profiles import Profiles
from tabwire.core.send.queue import SendQueue
from tabwire.core.send.submission import Terms
from tabwire.core.sessions.marks import Marked, arguments_of, essence_of, first_chain, mark, owner_of, tip_of
from tabwire.core.sessions.placing import Found, Placing
from tabwire.core.turn.running import RunningTurns
from tabwire.core.turn.states import may_be_sent
from tabwire.sites.catalog import SITES
from tabwire.store.exchanges import REPAIR, SECONDS_WITHOUT_DELIVERY, Answered, Asked, Exchange, Exchanges
from tabwire.store.store import Store

# Gives the message for a place, and the briefing that the conversation then has.
type Compose = Callable[[Place], tuple[Send, Mapping[str, Any]]]
# Of a site's limit for a conversation. The rest is for the estimate's error, and for the answer.
_USABLE = 0.75


class TranscriptMatcher:
    def __init__(self, store: Store, profiles: Profiles, queue: SendQueue, running: RunningTurns) -> None:
        self._store = store
        self._profiles = profiles
        self._queue = queue
        self._running = running
        self._exchanges = Exchanges(store.database, running)
        # A request is placed and stored before the same user's next is looked at, so twins cannot both be sent.
        self._placing: defaultdict[UserId, asyncio.Lock] = defaultdict(asyncio.Lock)

    async def start(self, asking: Asking, compose: Compose, instead_of: Started | None = None) -> Started:
        """Start the request's turn, or find it. `instead_of` is its turn in a conversation that proved unusable."""
        async with self._placing[asking.caller.scope.user_id]:
            previous = await self._previous(asking)
            hint = asking.caller.session or (previous.hint if previous else asking.caller.hint)
            marked = Marked(asking, hint, previous.end if previous else None)
            placing = Placing(self._exchanges, asking, self._profiles.get(asking.profile).provider, marked, previous)
            attempts = [one for one in await self._attempts(placing) if not instead_of or one.id != instead_of.id]
            if first := next((one for one in attempts if _is_repeated(one, asking)), None):
                return await self._again(first, placing, compose)
            placing.own += [one.session_id for one in attempts if one.text]
            if instead_of:
                failed = await self._exchanges.by_id(asking.caller.scope, instead_of.id)
                return await self._first(await self._renewed(failed, placing), placing, compose)
            found = await placing.find()
            if not found.blind and _is_nearly_full(found, placing):
                found = await self._renewed(found.after, placing)
            return await self._first(found, placing, compose)

    async def repair(self, started: Started, number: int, text: str) -> Started | None:
        """A further turn for the same request, which its caller's transcripts will not hold.

        None if it was never sent, and the conversation has gone on.
        """
        request_id = RequestId(f"{started.id}{REPAIR}{number}")
        send = started.send.model_copy(update={"send_request_id": request_id, "text": text, "first_attempt": False})
        async with self._placing[send.user_id], AsyncExitStack() as attendance:
            run = await self._store.runs.find(send, request_id)
            exchange = await self._exchanges.by_id(send, started.id)
            if not exchange or not ((run and may_be_sent(run.state)) or (exchange.last and not exchange.stray)):
                return None
            terms = Terms(untouched=True, fingerprint=run.fingerprint if run else None)
            events = await attendance.enter_async_context(self._queue.send(send, terms))
            return replace(started, events=events, attendance=attendance.pop_all(), renewable=not exchange.blind)

    async def delivered(self, started: Started, answer: Message | None, *, cut: bool, written: str) -> None:
        """The caller is being given the outcome: its next transcript will hold `answer`. The site has `written`."""
        record = Answered(tokens=tokens_in(written))
        if answer:
            reply, whole = mark(answer), started.asked.copy()
            whole.update(essence_of([answer]))
            calls = {call.id: call.name for call in answer.calls}
            notes = {"calls": calls, "arguments": arguments_of(answer.calls), "cut": cut} if calls else {}
            size = 0 if calls else len(answer.text)
            record = Answered(record.tokens, whole.hexdigest(), tip_of(started.scope, reply), reply, size, notes)
        # An answer is worth more than its record: without it, the next request only starts a fresh conversation.
        with suppress(Refusal):
            await self._exchanges.deliver(started.send, started.id, record)

    async def _previous(self, asking: Asking) -> Exchange | None:
        if asking.caller.previous is None:
            return None
        exchange = await self._exchanges.by_id(asking.caller.scope, asking.caller.previous)
        if exchange and exchange.counts and exchange.owner in (None, owner_of(asking.caller)):
            return exchange
        raise Refusal(
            Reason.SESSION_NOT_FOUND,
            "This caller has no such previous response, or its session was deleted. Send the whole transcript instead.",
        )

    async def _attempts(self, placing: Placing) -> list[Exchange]:
        caller, marked = placing.asking.caller, placing.marked
        if caller.idempotency_key and marked.key:
            return await self._exchanges.by_key(caller.scope, marked.key, digest_of(caller.idempotency_key))
        found = await self._exchanges.by_request(caller.scope, marked.request, marked.hint)
        return [one for one in found if _is_the_same(one, placing)]

    async def _again(self, first: Exchange, placing: Placing, compose: Compose) -> Started:
        """The same message under the same id, which the queue joins, settles or replays."""
        if first.text is None:
            raise Refusal(
                Reason.SESSION_NOT_FOUND, "That request's session has been deleted. Use a new idempotency key."
            )
        if not (placing.asking.caller.session or _is_the_same(first, placing)):
            raise Refusal(Reason.INVALID_REQUEST, "That idempotency key belongs to another request. Use a new one.")
        send, _ = compose(Place(first.session_id, first.known, send_request_id=first.id, text=first.text))
        terms = Terms(untouched=not first.blind, fingerprint=first.fingerprint)
        renewable = not first.blind and bool(first.known or placing.previous)
        async with AsyncExitStack() as attendance:
            events = await attendance.enter_async_context(self._queue.send(send, terms))
            return _started(send, events, attendance.pop_all(), placing.marked, renewable=renewable)

    async def _first(self, found: Found, placing: Placing, compose: Compose) -> Started:
        asking, marked, place, after = placing.asking, placing.marked, found.place, found.after
        send, briefing = compose(place)
        if (tokens := tokens_in(send.text)) > (room := _room(placing)):
            raise _too_long(tokens, room)
        record = Asked(
            idempotency_key=marked.key,
            hint=marked.hint,
            owner=owner_of(asking.caller),
            request=marked.request,
            timeless=placing.timeless,
            asked=marked.asked,
            # An exchange of the store's first version has left no trail.
            added=b"".join(map(mark, asking.messages[0 if after and after.owner is None else place.known :])),
            known=place.known,
            blind=found.blind,
            tokens=tokens + (after.tokens if after else tokens_in(asking.system)),
        )
        renewable = found.continues and not found.blind
        async with AsyncExitStack() as attendance:
            send = send.model_copy(update={"first_attempt": True})
            events = await attendance.enter_async_context(self._queue.send(send, Terms(untouched=renewable)))
            # The store serves in order, so this is committed before the turn can commit that it is armed.
            await self._exchanges.add(send, place.send_request_id, record, briefing)
            return _started(send, events, attendance.pop_all(), marked, renewable=renewable)

    async def _renewed(self, last: Exchange | None, placing: Placing) -> Found:
        """A fresh conversation in the same session, unless another request has taken that over meanwhile."""
        asking = placing.asking
        if asking.tokens > (room := _room(placing)):
            raise _too_long(asking.tokens, room)
        if last:
            session = await self._store.sessions.by_ref(last.session_ref)
            if session.epoch == last.epoch and session.id not in self._running.sessions():
                await self._store.bindings.supersede(session, None)
            placing.own.insert(0, last.session_id)
        return await (placing.find() if asking.caller.session else placing.fresh())


def _is_nearly_full(found: Found, placing: Placing) -> bool:
    new = tokens_in(*(message.text for message in placing.asking.messages[found.place.known :]))
    return found.after is not None and found.after.tokens + new > _room(placing)


def _room(placing: Placing) -> float:
    return _USABLE * SITES[placing.provider].conversation_tokens


def _is_the_same(attempt: Exchange, placing: Placing) -> bool:
    if attempt.owner is not None:
        return attempt.request == placing.marked.request
    asking = placing.asking
    same = (attempt.system, attempt.profile, attempt.hint) == (
        digest_of(asking.system),
        asking.profile,
        placing.marked.hint,
    )
    return same and attempt.asked == first_chain(asking.messages[-1:], placing.first_chain[-1])[-1]


def _is_repeated(attempt: Exchange, asking: Asking) -> bool:
    if not attempt.counts or asking.caller.idempotency_key:
        return attempt.counts
    if asking.caller.says_it_retries:
        return time.time() < attempt.changed_at + SECONDS_WITHOUT_DELIVERY or attempt.may_be_unheard
    return attempt.last and attempt.may_be_unheard


def _started(
    send: Send, events: AsyncIterator[Event], attendance: AsyncExitStack, marked: Marked, *, renewable: bool
) -> Started:
    light = send.model_copy(update={"text": "", "system": None, "attachments": [], "reply_to_message_id": None})
    assert send.send_request_id
    return Started(light, send.send_request_id, events, attendance, renewable, marked.scope, marked.hasher)


def _too_long(tokens: int, room: float) -> Refusal:
    message = f"The transcript has about {tokens:,} tokens, and a conversation on the site can take {room:,.0f}."
    return Refusal(Reason.PROMPT_TOO_LONG, message)
