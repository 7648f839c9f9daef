"""Sessions: listing, reading and rebinding them."""

from dataclasses import dataclass

from tabwire.contract.errors import Refusal
from tabwire.contract.events import SendResult, Status
from tabwire.contract.requests import ListSessions, Rebind, Scope, SessionRef
from tabwire.contract.results import Audit, BindingStatus, History, HistoryMessage, Sessions
from tabwire.core.accounts import Accounts
from tabwire.core.advice import advised, explain
from tabwire.core.ownership import adoptable, taken
from tabwire.core.profiles import Profiles
from tabwire.core.turn import STATUS
from tabwire.core.turns import Turns
from tabwire.store.rows import Binding, Session
from tabwire.store.store import Store


@dataclass(frozen=True)
class StoredTurn:
    """`text` is as the caller gave it, without system text or quote. A running turn has no result yet."""

    send_request_id: str
    text: str
    status: Status
    result: SendResult | None


class SessionBook:
    def __init__(self, store: Store, profiles: Profiles, accounts: Accounts, turns: Turns) -> None:
        self._store = store
        self._profiles = profiles
        self._accounts = accounts
        self._turns = turns
        self.find = store.sessions.find
        self.live = store.sessions.of
        self.remember = store.sessions.remember
        self.recall = store.sessions.recall
        self.binding = store.bindings.owned_by

    async def open(self, ref: SessionRef, profile: str, acp_session_id: str | None = None) -> Session:
        """Store a session before it has messages. Nothing is made on the site."""
        return await self._store.sessions.open(ref, self._profiles.get(profile), acp_session_id)

    async def listing(self, request: ListSessions) -> Sessions:
        return Sessions(sessions=await self._store.bindings.listing(request, everything=request.all))

    async def audit(self, scope: Scope) -> Audit:
        return Audit(entries=await self._store.audit.of(scope))

    async def turns(self, ref: SessionRef, *, settle: bool = False) -> list[StoredTurn]:
        """The turns since the last rebind that were, or may have been, sent. `settle` first finishes lost ones."""
        session = await self._store.sessions.get(ref)
        if settle:
            await self._turns.end(lambda turn: turn.run.session_ref == session.id, None)
            await self._turns.recovery.settle_session(session.id, patient=True)
        return [
            StoredTurn(run.send_request_id, run.text or "", STATUS[run.state], run.result)
            for run in await self._store.runs.of(session.id, session.epoch)
            if STATUS[run.state] is not Status.REJECTED_BEFORE_SEND
        ]

    async def history(self, ref: SessionRef) -> History:
        """The conversation as the site has it now, and any turn that may or may not be in it."""
        session = await self._store.sessions.get(ref)
        await self._turns.recovery.settle_session(session.id, patient=False)
        stored = [message for turn in await self.turns(ref) for message in _as_messages(turn)]
        live = [binding for binding in await self._store.bindings.of(session.id) if binding.live]
        if not live:
            return History(messages=stored)
        binding = next((binding for binding in live if binding.provider == session.provider), live[-1])
        on_site = await self._read(binding)
        if isinstance(on_site, str):
            return History(messages=stored, notice=f"These are the stored turns. {on_site}")
        return History(messages=on_site + [message for message in stored if message.status])

    async def rebind(self, request: Rebind) -> Sessions:
        """The old conversation stays on the site until the session is deleted."""
        session = await self._store.sessions.get(request)
        successor = None
        if request.remote_conversation_id:
            profile = self._profiles.get(session.profile)
            account = await self._accounts.of(profile)
            try:
                successor = await adoptable(request.remote_conversation_id, session.id, profile, account, self._store)
            except Refusal as refusal:
                raise advised(refusal, profile) from None
        await self._turns.end(lambda turn: turn.run.session_ref == session.id, None)
        if not await self._store.bindings.supersede(session, successor):
            raise taken()
        return Sessions(sessions=await self._store.bindings.listing_of(session.id, everything=False))

    async def _read(self, binding: Binding) -> list[HistoryMessage] | str:
        """The messages, or why they cannot be had."""
        profile, transcript = self._profiles.get(binding.profile), None
        account = await self._accounts.of(profile)
        if binding.status is BindingStatus.ACTIVE:
            try:
                _, transcript = await account.tabs.call(profile, lambda driver: account.read(driver, binding, None))
            except Refusal as refusal:
                return explain(refusal, profile)
        if transcript is None:
            await self._store.bindings.mark_missing(binding)
            return "The conversation no longer exists on the site."
        return [HistoryMessage(id=message.id, role=message.role, text=message.text) for message in transcript.messages]


def _as_messages(turn: StoredTurn) -> list[HistoryMessage]:
    result, unknown = turn.result, turn.status if turn.status is Status.DELIVERY_UNKNOWN else None
    question = HistoryMessage(id=result.message_id if result else None, role="user", text=turn.text, status=unknown)
    if not result or not result.text:
        return [question]
    return [question, HistoryMessage(id=result.reply_message_id, role="assistant", text=result.text)]
