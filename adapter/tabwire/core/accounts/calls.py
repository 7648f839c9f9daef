"""Reading the site as the right account. A site says "not found" to a signed-out caller and to other accounts too."""

import asyncio
from collections.abc import Awaitable

from tabwire.contract.errors import Reason, Refusal
from tabwire.sites.model import Identity, Transcript
from tabwire.sites.protocol import Driver


async def as_account[T](driver: Driver, account_id: str | None, call: Awaitable[T]) -> tuple[Identity, T]:
    """Make `call` and check the account, side by side. The account's failure explains the call's, so it wins."""
    identity, result = await asyncio.gather(driver.identity(), call, return_exceptions=True)
    if isinstance(identity, BaseException):
        raise identity
    require_account(identity, account_id)
    if isinstance(result, BaseException):
        raise result
    return identity, result


def require_account(identity: Identity, account_id: str | None) -> None:
    if account_id and identity.account_id != account_id:
        raise Refusal(
            Reason.PAGE_IDENTITY_MISMATCH,
            f"The site is signed in as account {identity.account_id}, but this needs account {account_id}.",
        )


async def read_conversation(
    driver: Driver, account_id: str | None, conversation_id: str, last: int | None
) -> tuple[Identity, Transcript | None]:
    """None only when it is truly gone."""
    identity, transcript = await as_account(driver, account_id, driver.history(conversation_id, last))
    if transcript is None:
        # The two calls ran side by side, so ask again between two checks of the account.
        transcript = await driver.history(conversation_id, last)
        require_account(await driver.identity(), identity.account_id)
    return identity, transcript
