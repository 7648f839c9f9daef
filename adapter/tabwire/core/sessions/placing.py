"""Which session a transcript goes into, and how much of it that session's conversation has already."""

from dataclasses import dataclass, field
from functools import cached_property
from uuid import uuid4

from tabwire.contract.ids import SessionId
from tabwire.contract.transcripts import Asking, Message, Place
from tabwire.core.sessions import proof
from tabwire.core.sessions.marks import Marked, first_chain, mark, owner_of, tip_of
from tabwire.store.exchanges import Exchange, Exchanges, Occupancy


@dataclass(frozen=True)
class Found:
    """`after` is the conversation's last exchange. It is `blind` if the request does not hold what came before."""

    place: Place
    after: Exchange | None = None
    continues: bool = False
    blind: bool = False


@dataclass
class Placing:
    exchanges: Exchanges
    asking: Asking
    provider: str
    marked: Marked
    previous: Exchange | None
    # Sessions of this very caller, for a fresh conversation if one of them has none.
    own: list[SessionId] = field(default_factory=list)
    _went_on: set[SessionId] = field(default_factory=set)

    @cached_property
    def timeless(self) -> str:
        return proof.without_clocks(self.asking.system)

    @cached_property
    def first_chain(self) -> list[str]:
        """Without the last message, which no conversation can have yet."""
        return first_chain(self.asking.messages[:-1], self.previous.end if self.previous else "")

    async def find(self) -> Found:
        caller = self.asking.caller
        if caller.session:
            return await self._vouched_for(caller.session)
        if caller.side_call:
            return await self.fresh()
        return (
            await self._whole() or await self._tail() or await self._named() or await self._old() or await self.fresh()
        )

    async def fresh(self) -> Found:
        caller, hint, previous = self.asking.caller, self.marked.hint, self.previous
        earlier = await self._told(previous) if previous else []
        named = [SessionId(hint)] if hint and not (previous or caller.side_call) else []
        for name in dict.fromkeys([*self.own[:1], *named, *self.own]):
            session = await self.exchanges.occupancy(caller.scope, name)
            if not session or (session.vacant and self._may_use(session)):
                return Found(Place(name, earlier=earlier))
        stem = "aside-" if caller.side_call else f"{hint[:200]}~" if hint else "http-"
        return Found(Place(SessionId(stem + uuid4().hex[:12]), earlier=earlier))

    async def _vouched_for(self, name: SessionId) -> Found:
        session = await self.exchanges.occupancy(self.asking.caller.scope, name, self.provider)
        if not session or session.vacant:
            return Found(Place(name))
        return _continuing(
            name,
            self.asking.caller.known,
            await self.exchanges.latest(self.asking.caller.scope, session.ref, self.provider),
        )

    async def _whole(self) -> Found | None:
        """The conversation that ends exactly where the request's new messages begin."""
        found = await self.exchanges.by_transcript(self.asking.caller.scope, self.marked.ends, self.timeless)
        return await self._first_continued(found, self.marked.ends)

    async def _old(self) -> Found | None:
        """The store's first version knew no end user, so the request's is taken on other proof."""
        caller, history = self.asking.caller, self.marked.history
        ends = {self.first_chain[count]: count for count in range(history, len(self.asking.messages))}
        found = await self.exchanges.by_transcript(caller.scope, ends, self.timeless)
        hint = self.marked.hint
        found = [one for one in found if hint in (one.hint, one.session_id)]
        if owner_of(caller) and not hint:
            said = sum(len(message.text) for message in self.asking.messages if message.role == "assistant")
            found = [one for one in found if said >= proof.UNGUESSABLE or one.calls]
        return await self._first_continued(found, ends)

    async def _first_continued(self, found: list[Exchange], ends: dict[str, int]) -> Found | None:
        for exchange in await self._proven(found):
            known = ends.get(exchange.answered or "")
            # A caller that never got the answer goes on with its message and a further one.
            if known is None and (not exchange.answered or exchange.may_be_unheard):
                known = ends.get(exchange.asked)
            if known is not None and exchange.last and not exchange.stray:
                return _continuing(exchange.session_id, known, exchange)
            self.own.append(exchange.session_id)
            self._went_on.add(exchange.session_id)
        return None

    async def _tail(self) -> Found | None:
        """The conversation of which a client with a sliding window has kept the end."""
        marked = self.marked
        if not marked.history:
            return None
        tip = tip_of(marked.scope, mark(self.asking.messages[marked.history - 1]))
        found = await self.exchanges.by_tip(self.asking.caller.scope, tip, self.timeless)
        # A history that is the beginning of one conversation is an edit of that, and not another's tail.
        ending = [one for one in found if one.last and (not self._went_on or one.session_id in self._went_on)]
        fitting = [
            one
            for one in await self._proven(ending)
            if not one.stray and proof.ends_with(await self.exchanges.steps(one.session_ref), marked)
        ]
        if len(fitting) == 1 or (fitting and marked.hint):
            return _continuing(fitting[0].session_id, marked.history, fitting[0])
        return None

    async def _named(self) -> Found | None:
        """The session that the hint names, whichever interface has used it."""
        caller, marked = self.asking.caller, self.marked
        if not marked.hint or self.previous or not (marked.history or caller.names_session):
            return None
        name = SessionId(marked.hint)
        if not (session := await self.exchanges.occupancy(caller.scope, name)):
            return None
        if not marked.history and not (self._may_use(session) and session.profile == self.asking.profile):
            # Somebody else has the name, so this caller's own session is a branch of it.
            branch = await self.exchanges.latest_under(caller.scope, name, owner_of(caller), self.asking.profile)
            return _continuing(branch.session_id, 0, branch, blind=True) if branch else None
        if session.vacant or not self._may_use(session) or session.profile != self.asking.profile:
            return None
        if marked.history and not proof.ends_with(await self.exchanges.steps(session.ref), marked):
            return None
        return _continuing(
            name,
            marked.history,
            await self.exchanges.latest(self.asking.caller.scope, session.ref, self.provider),
            blind=not marked.history,
        )

    async def _proven(self, found: list[Exchange]) -> list[Exchange]:
        asking, marked = self.asking, self.marked
        found = [one for one in found if one.counts and one.profile == asking.profile]
        fitting = [one for one in found if one.asked in marked.ends or proof.has_its_calls(one, asking, marked)]
        if evident := [one for one in fitting if proof.is_evident(one, asking, marked, self.timeless)]:
            return sorted(evident, key=lambda one: not proof.has_its_call_ids(one, asking, marked))
        # A history that two conversations have is evidently not beyond guessing.
        if len({one.session_ref for one in fitting}) != 1:
            return []
        return fitting if proof.is_unguessable(await self.exchanges.steps(fitting[0].session_ref), marked) else []

    def _may_use(self, session: Occupancy) -> bool:
        caller = self.asking.caller
        return session.workspace_id == caller.scope.workspace_id and session.owner in (None, owner_of(caller))

    async def _told(self, previous: Exchange) -> list[Message]:
        turns = await self.exchanges.turns_up_to(previous)
        return [one for text, answer in turns for one in (Message("user", text), Message("assistant", answer))]


def _continuing(name: SessionId, known: int, after: Exchange | None, *, blind: bool = False) -> Found:
    place = Place(name, known, [], after.briefing, after.calls, after.cut) if after else Place(name, known)
    return Found(place, after, continues=True, blind=blind)
