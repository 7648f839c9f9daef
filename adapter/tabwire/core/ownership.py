"""Which conversation a turn belongs in, and how a session comes to own one that it did not create."""

import re

from tabwire.contract.errors import Reason, Refusal
from tabwire.contract.events import Missing
from tabwire.contract.profile import Profile
from tabwire.contract.requests import ProviderConversation
from tabwire.contract.results import BindingStatus
from tabwire.core.accounts import Account
from tabwire.core.advice import as_typed, explain
from tabwire.core.tabs import read_conversation
from tabwire.core.turn import Turn
from tabwire.store.rows import Binding, Remote
from tabwire.store.store import Store


def conflict(message: str) -> Refusal:
    return Refusal(Reason.BINDING_CONFLICT, message)


def taken() -> Refusal:
    return conflict("That conversation cannot be claimed. Leave the id out to start a fresh one.")


async def binding_for(turn: Turn, injected: ProviderConversation | None) -> Binding | None:
    """None when the turn is to create the conversation."""
    run, store = turn.run, turn.store
    binding = await store.bindings.live(run.session_ref, run.provider)
    wanted = injected and injected.remote_conversation_id
    if binding is None and wanted:
        remote = await adoptable(wanted, run.session_ref, turn.profile, turn.account, store)
        if not (binding := await store.bindings.adopt(run.session_ref, run.epoch, remote)):
            raise taken()
        turn.announce(remote)
    if binding is None:
        earlier = await store.runs.of(run.session_ref, run.epoch)
        if any(other.may_hide_a_conversation and other.provider == run.provider for other in earlier):
            raise conflict(
                "The session's first message may have started a conversation that the site's history has not "
                "identified. Try again when the site can be read, or start afresh with: "
                f"tabwire rebind {as_typed(turn.session_id, run.user_id)} --new"
            )
        return None
    run.remote_conversation_id = binding.remote_conversation_id
    if wanted and wanted != binding.remote_conversation_id:
        await store.audit.add(run.session_ref, "claim.refused", run.provider, wanted, "the session has another")
        raise conflict(
            f"The session is bound to conversation {binding.remote_conversation_id}, not to {wanted}. "
            "Leave the id out, or change the binding with tabwire rebind."
        )
    if binding.status is BindingStatus.REMOTE_MISSING:
        raise await gone(turn, binding)
    return binding


async def gone(turn: Turn, binding: Binding) -> Refusal:
    """Record and report that the owner has deleted the conversation."""
    await turn.store.bindings.mark_missing(binding)
    refusal = Refusal(Reason.CONVERSATION_MISSING, "The session's conversation no longer exists on the site.")
    turn.feed.put(
        Missing(
            provider=binding.provider,
            remote_conversation_id=binding.remote_conversation_id,
            remote_url=binding.remote_url,
            reason=refusal.reason,
            message=explain(refusal, turn.profile, session=as_typed(binding.session_id, binding.user_id)),
        )
    )
    return refusal


async def adoptable(conversation_id: str, session_ref: int, profile: Profile, account: Account, store: Store) -> Remote:
    """An existing chat, once it is known to be free, allowed, and on the site."""
    site = account.site
    if await store.bindings.owner(site.provider, conversation_id):
        await store.audit.add(session_ref, "claim.refused", site.provider, conversation_id, "it has an owner")
        raise taken()
    if not profile.allow_adopt:
        await store.audit.add(session_ref, "claim.refused", site.provider, conversation_id, "adopting is off")
        raise conflict(
            "Binding a session to an existing chat would hand the caller any chat of the account's owner. "
            f"To allow that, set allow_adopt = true in the profile '{profile.name}'."
        )
    if not re.fullmatch(site.conversation_id_pattern, conversation_id):
        raise Refusal(Reason.INVALID_REQUEST, f"'{conversation_id}' is not the id of a conversation on the site.")
    identity, transcript = await account.tabs.call(
        profile, lambda driver: read_conversation(driver, account.state.login_account_id, conversation_id, 1)
    )
    if not transcript or not transcript.messages:
        raise Refusal(Reason.CONVERSATION_MISSING, f"The site has no conversation {conversation_id} in this account.")
    url = site.url(conversation_id, profile.account_index)
    return Remote(profile.name, site.provider, conversation_id, url, identity.account_id, "adopted")


async def quoted_text(turn: Turn, binding: Binding | None, message_id: str) -> str:
    """A quote that cannot be resolved is refused, never sent as plain text."""
    if binding:
        _, transcript = await turn.account.tabs.call(
            turn.profile, lambda driver: turn.account.read(driver, binding, None)
        )
        if transcript is None:
            raise await gone(turn, binding)
        for message in transcript.messages:
            if message.id == message_id and message.text:
                return message.text
    raise Refusal(
        Reason.INVALID_REQUEST,
        f"'replyToMessageId' {message_id} names no text message of this conversation. tabwire history lists them.",
    )
