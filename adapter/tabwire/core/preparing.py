"""Getting a page ready to send: one round of checks, made while the composer fills."""

import asyncio
from typing import Any

from tabwire.contract.errors import Reason, Refusal
from tabwire.contract.events import Waiting
from tabwire.core.gate import Gate
from tabwire.core.ownership import gone
from tabwire.core.prompt import digest
from tabwire.core.tabs import Seat, as_account, may_be_stale
from tabwire.core.turn import Turn
from tabwire.sites.model import Identity, Transcript
from tabwire.sites.protocol import Outgoing, Route
from tabwire.store.rows import Binding, Evidence


async def prepare(
    turn: Turn, kind: type[Route[Any]], outgoing: Outgoing, binding: Binding | None
) -> tuple[Gate, Transcript | None]:
    """An armed gate on a page that holds the prompt, with the turn's evidence gathered."""
    tabs, retried = turn.account.tabs, False
    while True:
        key = outgoing.conversation_id if kind.uses_composer else tabs.any_key()
        if not (warm := tabs.pool.has(key)):
            turn.feed.put(Waiting(reason="browser"))
        tabs.pool.in_use = seat = await tabs.seat(turn.profile, key)
        gate = Gate(turn, seat, kind(seat.driver, outgoing))
        filling = asyncio.create_task(gate.route.prepare())
        try:
            before = await _check(turn, seat, binding, outgoing, composing=kind.uses_composer)
            await filling
            return gate, before
        except BaseException as error:
            filling.cancel()
            await asyncio.gather(filling, gate.shut(), return_exceptions=True)
            tabs.pool.in_use, turn.run.evidence = None, None
            tabs.pool.drop(seat)
            if retried or not (warm and _may_be_the_tab(error)):
                raise gate.stopped or error from None
            if not kind.uses_composer:
                tabs.pool.drop_idle()
            retried = True


def _may_be_the_tab(error: BaseException) -> bool:
    """A tab that was loaded during an outage looks like a changed site."""
    return isinstance(error, Refusal) and (may_be_stale(error) or error.reason is Reason.SITE_CHANGED)


async def _check(
    turn: Turn, seat: Seat, binding: Binding | None, outgoing: Outgoing, *, composing: bool
) -> Transcript | None:
    """Signed in, as the right account, with the conversation still there and the page up to date with it."""
    driver, before, earlier = seat.driver, None, list[str]()
    if binding:
        identity, before = await turn.account.read(driver, binding, 2)
        if before is None:
            raise await gone(turn, binding)
        if not binding.confirmed:
            await turn.store.bindings.confirm(binding.provider, binding.remote_conversation_id)
    else:
        identity, earlier = await as_account(driver, turn.account.state.login_account_id, driver.recent())
    last_id = before.last_id if before else None
    if seat.account_id not in (None, identity.account_id) or (composing and seat.head not in (None, last_id)):
        raise Refusal(Reason.PAGE_NOT_FOUND, "The page is behind the site.")
    seat.account_id = identity.account_id
    await _note(turn, identity)
    turn.run.evidence = Evidence(
        account_id=identity.account_id,
        digest=digest(outgoing.text),
        conversation_id=outgoing.conversation_id,
        after_message_id=last_id,
        earlier_conversations=earlier,
    )
    return before


async def _note(turn: Turn, identity: Identity) -> None:
    await turn.account.update(seen_account_id=identity.account_id, signed_out=False)
    if identity.restriction:
        raise identity.restriction
