"""Which conversation a turn belongs in, and how a session comes to own one that it did not create."""

import re

from tabwire.contract.errors import Reason, Refusal
from tabwire.contract.events import Bound, Missing
from tabwire.contract.ids import ConversationId
from tabwire.contract.profile import Profile
from tabwire.contract.requests import ProviderConversation
from tabwire.contract.results import BindingStatus
from tabwire.core.accounts.account import Account
from tabwire.core.accounts.calls import read_conversation
from tabwire.core.advice import as_typed, explain
from tabwire.core.turn.turn import Turn
from tabwire.sites.protocol import Site
from tabwire.sites.reply import Ack
from tabwire.store.rows import Binding, Remote, RunState, SessionRow
from tabwire.store.store import Store


def conflict(message: str) -> Refusal:
    return Refusal(Reason.BINDING_CONFLICT, message)


def taken() -> Refusal:
    return conflict("That conversation cannot be claimed. Leave the id out to start a fresh one.")


def conversation_named(given: str, site: Site) -> ConversationId:
    """People copy a conversation's URL as readily as its id."""
    url = re.fullmatch(r"(https://[^/]+/)[^?#]*?([^/?#]+)/?([?#].*)?", given)
    return ConversationId(site.id_prefix + url[2] if url and site.url(None, 0).startswith(url[1]) else given)


async def binding_for(turn: Turn, injected: ProviderConversation | None) -> Binding | None:
    """None when the turn is to create the conversation."""
    run, store = turn.run, turn.store
    binding = await store.bindings.live(run.session_ref, run.provider)
    wanted = injected and conversation_named(injected.remote_conversation_id, turn.account.site)
    if binding is None and wanted:
        remote = await adoptable(wanted, run.session_ref, turn.profile, turn.account, store)
        if not (binding := await store.bindings.adopt(run.session_ref, run.epoch, remote)):
            raise taken()
        _announce(turn, remote)
    if binding is None:
        earlier = await store.runs.of(run.session_ref, run.epoch)
        if any(other.may_hide_a_conversation and other.provider == run.provider for other in earlier):
            raise conflict(
                "The session's first message may have started a conversation that the site's history has not "
                "identified. Try again when the site can be read, or start afresh with: "
                f"tabwire rebind {as_typed(turn.session_id, run.user_id)} --new"
            )
        return None
    turn.record.address(binding.remote_conversation_id)
    if wanted and wanted != binding.remote_conversation_id:
        await store.audit.add(run.session_ref, "claim.refused", run.provider, wanted, "the session has another")
        raise conflict(
            f"The session is bound to conversation {binding.remote_conversation_id}, not to {wanted}. "
            "Leave the id out, or change the binding with tabwire rebind."
        )
    if binding.status is BindingStatus.REMOTE_MISSING:
        raise await gone(turn, binding)
    return binding


async def acknowledge(turn: Turn, ack: Ack) -> None:
    """Check where the site put the message, and bind the conversation if that is a new one."""
    evidence, record = turn.record.evidence, turn.record
    turn.reply.ack = ack
    record.acknowledged(ack.message_id)
    expected = evidence.conversation_id
    actual = ConversationId(ack.conversation_id) if ack.conversation_id else expected
    really_new = ack.first is not False and actual not in evidence.earlier_conversations
    try:
        if actual is None:
            turn.log.warning("No conversation id in the stream")
            record.settle(RunState.SENT)
        elif actual == expected:
            await record.commit_acknowledgement(None)
            turn.log.info("Conversation ID", conversation_id=actual)
        elif not expected and really_new and await record.commit_acknowledgement(remote := _created(turn, actual)):
            turn.log.info("Captured conversation_id", conversation_id=actual)
            _announce(turn, remote)
        else:
            await _disown(turn, _created(turn, actual), ours=bool(expected and ack.first))
    except Refusal as refusal:
        # The run stays as last committed, so the site's history binds it once the store is well.
        record.failure = refusal


def _created(turn: Turn, conversation_id: ConversationId) -> Remote:
    account, profile = turn.account, turn.profile
    url, account_id = account.site.url(conversation_id, profile.account_index), turn.record.evidence.account_id
    return Remote(profile.name, turn.run.provider, conversation_id, url, account_id, "created", account.key)


def _announce(turn: Turn, remote: Remote) -> None:
    turn.events.put(
        Bound(provider=remote.provider, remote_conversation_id=remote.conversation_id, remote_url=remote.url)
    )


async def _disown(turn: Turn, remote: Remote, *, ours: bool) -> None:
    """The site put the message elsewhere. A chat that was there before must never be bound: it would be deleted."""
    session = turn.run.session_ref
    turn.misplaced = conflict(
        f"The site put the message into another conversation, {remote.url}, which the session does not continue."
        + ("" if ours else " tabwire will never delete it: look at it there.")
    )
    await turn.record.commit_as_stray()
    if ours:
        await turn.store.bindings.adopt(session, None, remote)
    await turn.store.audit.add(session, "ack.misplaced", remote.provider, remote.conversation_id, "not continued")


async def gone(turn: Turn, binding: Binding) -> Refusal:
    """Record and report that the owner has deleted the conversation."""
    await turn.store.bindings.mark_missing(binding)
    refusal = Refusal(Reason.CONVERSATION_MISSING, "The session's conversation no longer exists on the site.")
    turn.events.put(
        Missing(
            provider=binding.provider,
            remote_conversation_id=binding.remote_conversation_id,
            remote_url=binding.remote_url,
            reason=refusal.reason,
            message=explain(refusal, turn.profile, session=as_typed(binding.session_id, binding.user_id)),
        )
    )
    return refusal


async def adoptable(
    conversation_id: ConversationId, session_ref: SessionRow, profile: Profile, account: Account, store: Store
) -> Remote:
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
        profile, lambda driver: read_conversation(driver, account.expected_id, conversation_id, 1)
    )
    if not transcript or not transcript.messages:
        raise Refusal(Reason.CONVERSATION_MISSING, f"The site has no conversation {conversation_id} in this account.")
    url = site.url(conversation_id, profile.account_index)
    return Remote(profile.name, site.provider, conversation_id, url, identity.account_id, "adopted", account.key)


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
