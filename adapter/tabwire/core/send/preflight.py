"""Getting a page ready to send: one round of checks, made while the composer fills."""

import asyncio
from collections.abc import Set

from tabwire.browser.thread import CannotMove
from tabwire.contract.errors import Reason, Refusal
from tabwire.core.accounts.calls import as_account
from tabwire.core.accounts.tabs import SiteTab, may_be_stale
from tabwire.core.prompt import trimmed_digest
from tabwire.core.send.gate import Gate
from tabwire.core.turn.binding import conflict, gone
from tabwire.core.turn.turn import Turn
from tabwire.sites.model import Identity, Transcript
from tabwire.sites.protocol import Outgoing
from tabwire.store.rows import Binding, Evidence


async def preflight(
    turn: Turn, route: str, outgoing: Outgoing, binding: Binding | None, last_ids: Set[str]
) -> tuple[Gate, Transcript | None]:
    """A gate on a page that holds the prompt, with the turn's evidence gathered.

    If there are `last_ids`, the conversation must still end with one of those messages.
    """
    tabs, kind, retried = turn.account.tabs, turn.account.site.routes[route], False
    while True:
        key = outgoing.conversation_id if kind.uses_composer else tabs.any_key()
        if not (warm := tabs.pool.has(tabs.key_for(key))):
            turn.announce_wait("browser")
        tabs.pool.in_use = site_tab = await tabs.lease(turn.profile, key)
        gate = Gate(turn, site_tab, kind(site_tab.driver, outgoing))
        filling = asyncio.create_task(gate.route.prepare())
        try:
            before = await _check(turn, site_tab, binding, outgoing, composing=kind.uses_composer)
            if before and last_ids and last_ids.isdisjoint(message.id for message in before.messages[-2:]):
                raise conflict("Somebody has written in the conversation by hand.")
            await filling
            if before and before.from_the_start:
                turn.reply.entitle(before.title)
            return gate, before
        except BaseException as error:
            filling.cancel()
            await asyncio.gather(filling, gate.shut(), return_exceptions=True)
            tabs.pool.in_use = None
            turn.record.gather(None)
            tabs.pool.drop(site_tab)
            stuck = isinstance(error, CannotMove)
            tabs.moving &= not stuck
            if retried or not (stuck or (warm and _may_be_the_tab(error))):
                raise gate.stopped or error from None
            if not kind.uses_composer:
                tabs.pool.drop_idle()
            retried = True


def _may_be_the_tab(error: BaseException) -> bool:
    """A tab that was loaded during an outage looks like a changed site."""
    return isinstance(error, Refusal) and (may_be_stale(error) or error.reason is Reason.SITE_CHANGED)


async def _check(
    turn: Turn, site_tab: SiteTab, binding: Binding | None, outgoing: Outgoing, *, composing: bool
) -> Transcript | None:
    """Signed in, as the right account, with the conversation still there and the page up to date with it."""
    driver, before, earlier = site_tab.driver, None, list[str]()
    if binding:
        identity, before = await turn.account.read(driver, binding, 2)
        if before is None:
            raise await gone(turn, binding)
        if not binding.confirmed:
            await turn.store.bindings.confirm(binding.provider, binding.remote_conversation_id)
    else:
        identity, earlier = await as_account(driver, turn.account.expected_id, driver.recent())
    last_id = before.last_id if before else None
    head = site_tab.heads.get(outgoing.conversation_id)
    if site_tab.account_id not in (None, identity.account_id) or (composing and head not in (None, last_id)):
        raise Refusal(Reason.PAGE_NOT_FOUND, "The page is behind the site.")
    site_tab.account_id = identity.account_id
    await _note(turn, identity)
    evidence = Evidence(
        account_id=identity.account_id,
        digest=trimmed_digest(outgoing.text),
        conversation_id=binding.remote_conversation_id if binding else None,
        after_message_id=last_id,
        earlier_conversations=earlier,
    )
    turn.record.gather(evidence)
    return before


async def _note(turn: Turn, identity: Identity) -> None:
    account = turn.account
    expected = account.expected_id or identity.account_id
    await account.update(login_account_id=expected, seen_account_id=identity.account_id, signed_out=False)
    if identity.restriction:
        raise identity.restriction
