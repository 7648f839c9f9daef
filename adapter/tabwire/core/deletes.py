"""Deleting: locally first and for good, then on the site, checked by reading back and retried until done."""

import asyncio
import time
from collections.abc import Callable
from pathlib import Path

import structlog

from tabwire.contract.errors import Reason, Refusal
from tabwire.contract.events import Deleted, DeleteFailed, Event, Waiting
from tabwire.contract.profile import Profile
from tabwire.contract.requests import DeleteConversation, DeleteSession, Scope
from tabwire.contract.results import SessionInfo, Sessions
from tabwire.core.accounts import HOUR, Account, Accounts
from tabwire.core.advice import explain
from tabwire.core.faults import as_refusal
from tabwire.core.media import erase_images
from tabwire.core.profiles import Profiles
from tabwire.core.tabs import read_conversation
from tabwire.core.turn import interrupted
from tabwire.core.turns import Turns
from tabwire.sites.protocol import Driver
from tabwire.store.rows import Binding
from tabwire.store.store import Store

log = structlog.get_logger()
Emit = Callable[[Event], None]
_READ_BACK_PAUSES = (0, 0.3, 0.7)
_LOOKS_ELSEWHERE = 3


class _Elsewhere(Refusal):
    def __init__(self) -> None:
        super().__init__(
            Reason.BINDING_CONFLICT,
            "This account does not have the conversation, but the login may have changed as it was made. "
            "If another account has it, delete it there by hand.",
        )


def back_off(failures: int) -> float:
    return float(min(15 * 2 ** min(failures, 16), 6 * HOUR))


class Deletes:
    def __init__(
        self,
        store: Store,
        profiles: Profiles,
        accounts: Accounts,
        turns: Turns,
        media: Path,
        unfinished: Callable[[], None],
    ) -> None:
        self._store = store
        self._profiles = profiles
        self._accounts = accounts
        self._turns = turns
        self._media = media
        self._unfinished = unfinished

    async def session(self, request: DeleteSession, emit: Emit) -> Sessions:
        session = await self._store.sessions.get(request, deleted_too=True)
        await self._store.sessions.delete(session, adopted_too=request.delete_adopted)
        await self._turns.end(lambda turn: turn.run.session_ref == session.id, interrupted("The session was deleted."))
        erase_images(self._media, session.id)
        return Sessions(sessions=await self._finish(session.id, emit))

    async def conversation(self, request: DeleteConversation, emit: Emit) -> Sessions:
        """The session lives on; its next message starts a fresh conversation."""
        provider, name = request.provider, request.remote_conversation_id
        if not (binding := await self._store.bindings.owned_by(request, provider, name)):
            if await self._store.bindings.owner(provider, name):
                await self._store.audit.add_without_session(request, "claim.refused", provider, name, "a delete")
            raise Refusal(Reason.SESSION_NOT_FOUND, f"No session of this user and workspace has conversation {name}.")
        if binding.live:
            await self._turns.end(
                lambda turn: (turn.run.session_ref, turn.run.provider) == (binding.session_ref, provider),
                interrupted("The conversation was deleted."),
            )
        session = await self._store.sessions.by_ref(binding.session_ref)
        await self._store.sessions.delete(session, adopted_too=True, conversation_id=name)
        rows = await self._finish(session.id, emit)
        return Sessions(sessions=[row for row in rows if row.remote_conversation_id == name])

    async def retry(self, scope: Scope, emit: Emit) -> Sessions:
        refs = [binding.session_ref for binding in await self._store.bindings.pending_deletes(scope)]
        for run in await self._turns.recovery.waiting():
            if run.deleted_at and run.user_id == scope.user_id:
                session = await self._store.sessions.by_ref(run.session_ref)
                refs += [session.id] if scope.workspace_id in (None, session.workspace_id) else []
        return Sessions(sessions=[row for ref in dict.fromkeys(refs) for row in await self._finish(ref, emit)])

    async def attempt(self, binding: Binding, emit: Emit, *, asked: bool) -> None:
        """One try at the remote delete. Unless `asked`, a paused account is left in peace."""
        profile = None
        try:
            profile = self._profiles.get(binding.profile)
            account = await self._accounts.of(profile)
            async with account.deleting:
                current = await self._store.bindings.owner(binding.provider, binding.remote_conversation_id)
                if current and current.retry_at is not None:
                    if account.state.pause_reason and not asked:
                        account.require_able_to_send()
                    # A conversation that was found missing has been read back already.
                    if "missing_at" not in current.metadata or not current.confirmed:
                        await self._remove(current, profile, account, emit)
                    await self._store.bindings.mark_deleted(current)
                    log.info("Conversation deleted", conversation_id=binding.remote_conversation_id)
            emit(Deleted(**_about(binding)))
        except Exception as error:
            refusal = as_refusal(error)
            failure = Refusal(refusal.reason, explain(refusal, profile) if profile else refusal.message)
            attempts = binding.metadata.get("attempts", 0)
            hopeless = isinstance(error, _Elsewhere) and attempts >= _LOOKS_ELSEWHERE
            retry_at = None if hopeless else time.time() + back_off(attempts)
            await self._store.bindings.mark_delete_failed(binding, failure, retry_at)
            log.warning("Remote delete failed", conversation_id=binding.remote_conversation_id, reason=failure.reason)
            emit(DeleteFailed(**_about(binding), reason=failure.reason, message=failure.message))

    async def _finish(self, session_ref: int, emit: Emit) -> list[SessionInfo]:
        """Everything after the local delete."""
        try:
            await self._turns.recovery.settle_session(session_ref, patient=True)
            for binding in await self._store.bindings.of(session_ref):
                if binding.retry_at is not None:
                    await self.attempt(binding, emit, asked=True)
        finally:
            self._unfinished()
        rows = await self._store.bindings.listing_of(session_ref, everything=True)
        for row in rows:
            if row.reason and row.message and not row.remote_conversation_id:
                lost = {"provider": row.provider, "remote_conversation_id": None, "remote_url": None}
                emit(DeleteFailed.model_validate(lost | {"reason": row.reason, "message": row.message}))
        return rows

    async def _remove(self, binding: Binding, profile: Profile, account: Account, emit: Emit) -> None:
        name = binding.remote_conversation_id

        async def delete(driver: Driver) -> None:
            if not (await account.read(driver, binding, 1))[1]:
                if binding.confirmed:
                    return
                raise _Elsewhere
            await self._store.bindings.confirm(binding.provider, name)
            account.last_delete = time.time()
            await driver.delete(name)
            for pause in _READ_BACK_PAUSES:
                await asyncio.sleep(pause)
                if not (await read_conversation(driver, binding.remote_account_id, name, 1))[1]:
                    return
            raise Refusal(Reason.SITE_ERROR, "The site reported the delete as done, but still has the conversation.")

        if (wait := account.last_delete + profile.delete_interval_seconds - time.time()) > 0:
            emit(Waiting(reason="pacing", seconds=round(wait, 1)))
            await asyncio.sleep(wait)
        await account.tabs.call(profile, delete)
        account.tabs.pool.drop_key(name)


def _about(binding: Binding) -> dict[str, str]:
    return {
        "provider": binding.provider,
        "remote_conversation_id": binding.remote_conversation_id,
        "remote_url": binding.remote_url,
    }
