"""Moving a session to another conversation, and finding it by the one that it has."""

from dataclasses import dataclass

from tabwire.contract.errors import Reason, Refusal
from tabwire.contract.ids import ConversationId, RequestId
from tabwire.contract.requests import Rebind, Scope, SessionRef
from tabwire.contract.results import Sessions
from tabwire.core.accounts.account import Accounts
from tabwire.core.advice import with_advice
from tabwire.core.profiles import Profiles
from tabwire.core.turn.binding import adoptable, conversation_named, taken
from tabwire.core.turn.running import RunningTurns
from tabwire.core.turn.states import may_be_sent
from tabwire.sites.catalog import SITES
from tabwire.store.sessions import Opening
from tabwire.store.store import Store


@dataclass
class SessionBindings:
    _store: Store
    _profiles: Profiles
    _accounts: Accounts
    _running: RunningTurns

    async def rebind(self, request: Rebind) -> Sessions:
        """The old conversation stays on the site until the session is deleted."""
        session = await self._store.sessions.get(request)
        successor = None
        if request.remote_conversation_id:
            profile = self._profiles.get(session.profile)
            account = await self._accounts.of(profile)
            wanted = conversation_named(request.remote_conversation_id, account.site)
            try:
                successor = await adoptable(wanted, session.id, profile, account, self._store)
            except Refusal as refusal:
                raise with_advice(refusal, profile) from None
        await self._running.end(lambda turn: turn.run.session_ref == session.id, None)
        if not await self._store.bindings.supersede(session, successor):
            raise taken()
        return Sessions(sessions=await self._store.listing.of([session.id], everything=False))

    async def enter_epoch(self, ref: SessionRef, profile: str, client: str, epoch: str) -> None:
        """For a client whose session keeps its id when it is reset: each epoch gets a conversation of its own."""
        key = _epoch_key(ref, client)
        if (noted := await self._store.sessions.recall(ref, key)) is None:
            await self._store.sessions.open(ref, self._profiles.get(profile), Opening(client=client))
        elif epoch in ("", noted):
            return
        elif not _is_the_same(epoch, noted):
            await self.rebind(Rebind(**dict(ref)))
        await self._store.sessions.remember(ref, {key: epoch})

    async def is_in_epoch(self, ref: SessionRef, client: str, epoch: str) -> bool:
        noted = await self._store.sessions.recall(ref, _epoch_key(ref, client))
        return noted is not None and _is_the_same(epoch, noted)

    async def addressee(
        self, scope: Scope, conversation_id: ConversationId, account_id: str, request_id: RequestId
    ) -> tuple[str, str]:
        """The session and the profile for a send that names only a conversation and its account."""
        owned = [await self._store.bindings.owned_by(scope, provider, conversation_id) for provider in SITES]
        binding = next(filter(None, owned), None)
        # A repeat still gets its outcome after the session has moved on to another conversation.
        earlier = await self._store.runs.find(scope, request_id)
        if not binding or binding.deleted_at or not (binding.live or (earlier and may_be_sent(earlier.state))):
            raise Refusal(
                Reason.PAGE_NOT_FOUND,
                "No session of this user and workspace is bound to that conversation. "
                "To list them, run: tabwire sessions",
            )
        if binding.remote_account_id != account_id:
            raise Refusal(
                Reason.PAGE_IDENTITY_MISMATCH,
                "That is not the conversation's account. To see the accounts, run: tabwire status",
            )
        return binding.session_id, binding.profile


def _is_the_same(epoch: str, noted: str) -> bool:
    """An epoch can have several names, with spaces between them. A reset changes them all."""
    return not epoch or not set(epoch.split(" ")).isdisjoint(noted.split(" "))


def _epoch_key(ref: SessionRef, client: str) -> str:
    return f"{client}-epoch:{ref.session_id}"
