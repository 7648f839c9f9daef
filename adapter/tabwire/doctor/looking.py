"""A bound conversation as the site has it and shows it, also after its delete."""

from contextlib import suppress
from dataclasses import dataclass

from tabwire.contract.errors import Reason, Refusal
from tabwire.contract.profile import Profile
from tabwire.contract.requests import Scope
from tabwire.core.service import Account, Core
from tabwire.sites.model import Transcript

# How long a page gets to leave a deleted conversation.
_LEAVE_SECONDS = 3


@dataclass(frozen=True)
class Sight:
    # None when the site no longer has the conversation.
    transcript: Transcript | None
    picture: bytes | Refusal | None


async def look(core: Core, profile: Profile, conversation_id: str, *, picture: bool) -> Sight:
    if not (binding := await core.binding(Scope(), profile.provider, conversation_id)):
        raise Refusal(Reason.SESSION_NOT_FOUND, f"No session of this user has conversation {conversation_id}.")
    account = await core.account(profile)
    _, transcript = await account.tabs.call(profile, lambda driver: account.read(driver, binding, None))
    try:
        return Sight(transcript, await _picture(account, profile, conversation_id, transcript) if picture else None)
    except Refusal as refusal:
        return Sight(transcript, refusal)


async def _picture(account: Account, profile: Profile, conversation_id: str, transcript: Transcript | None) -> bytes:
    """From a tab of its own, so it shows what a person who opened the link now would see."""
    seat = await account.tabs.open(profile, conversation_id)
    try:
        if transcript:
            await seat.driver.show(conversation_id)
        else:
            await seat.driver.composer.ready()
            address = account.site.url(conversation_id, profile.account_index)
            with suppress(Refusal):
                async with seat.tab.acting(_LEAVE_SECONDS) as page:
                    await page.wait_for_url(lambda url: not url.startswith(address), wait_until="commit")
        return await seat.driver.thread.png()
    finally:
        await seat.tab.close()
