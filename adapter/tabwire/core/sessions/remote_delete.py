"""Deleting a conversation on its site: paced, and checked by reading back."""

import asyncio
import time
from dataclasses import dataclass

import structlog

from tabwire.contract.errors import Reason, Refusal
from tabwire.contract.events import Deleted, DeleteFailed, Emit, Waiting
from tabwire.contract.profile import Profile
from tabwire.core.accounts.account import Account, Accounts
from tabwire.core.accounts.calls import read_conversation
from tabwire.core.accounts.pacing import HOUR
from tabwire.core.advice import explain
from tabwire.core.faults import as_refusal
from tabwire.core.profiles import Profiles
from tabwire.sites.protocol import Driver
from tabwire.store.rows import Binding
from tabwire.store.store import Store

log = structlog.get_logger()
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


@dataclass
class RemoteDeletes:
    _store: Store
    _profiles: Profiles
    _accounts: Accounts

    async def attempt(self, binding: Binding, emit: Emit, *, asked: bool) -> None:
        """One try at the remote delete. Unless `asked`, a paused account is left in peace."""
        profile = None
        try:
            profile = self._profiles.reaching(binding.profile, binding.account_key)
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
        try:
            await account.tabs.call(profile, delete)
        finally:
            # The page that this has loaded may have listed the chat.
            account.chrome.traces.mark()
        account.tabs.pool.drop_key(name)


def _about(binding: Binding) -> dict[str, str]:
    return {
        "provider": binding.provider,
        "remote_conversation_id": binding.remote_conversation_id,
        "remote_url": binding.remote_url,
    }
