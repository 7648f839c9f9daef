"""An account's tabs, and reading the site through them as the right account."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import TypeVar

from tabwire.browser.chrome import Chrome
from tabwire.browser.loss import TabLost
from tabwire.browser.pool import Pool
from tabwire.browser.tab import Tab
from tabwire.browser.wire import Held, Keeper
from tabwire.contract.errors import Reason, Refusal
from tabwire.contract.profile import Profile
from tabwire.sites.model import Identity, Transcript
from tabwire.sites.protocol import Driver, Site

T = TypeVar("T")
# An open page knows its login only as of its load, so these are believed only of a fresh one.
_STALE_SIGNS = (Reason.LOGIN_REQUIRED, Reason.PAGE_IDENTITY_MISMATCH, Reason.PAGE_NOT_FOUND)


@dataclass(eq=False)
class Seat:
    """A tab, and what its page knows."""

    tab: Tab
    driver: Driver
    account_id: str | None = None
    # The message that the page would answer to; None until a turn has run in it.
    head: str | None = None
    turns: int = 0
    # It tried to send by itself, was stopped, and may be showing that.
    spoilt: bool = False


def may_be_stale(refusal: Refusal) -> bool:
    return isinstance(refusal, TabLost) or refusal.reason in _STALE_SIGNS


async def as_account(driver: Driver, account_id: str | None, call: Awaitable[T]) -> tuple[Identity, T]:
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
    """None only when it is truly gone: sites say "not found" to a signed-out caller and to other accounts too."""
    identity, transcript = await as_account(driver, account_id, driver.history(conversation_id, last))
    if transcript is None:
        # The two calls ran side by side, so ask again between two checks of the account.
        transcript = await driver.history(conversation_id, last)
        require_account(await driver.identity(), identity.account_id)
    return identity, transcript


class Tabs:
    def __init__(self, site: Site, chrome: Chrome) -> None:
        self.pool: Pool[Seat] = Pool()
        self._site = site
        self._chrome = chrome

    def any_key(self) -> str | None:
        """The tab for a call that any page of the site can make."""
        return next(iter(self.pool.keys()), None)

    def load(self, profile: Profile, conversation_id: str | None) -> "asyncio.Future[Seat]":
        return self.pool.get(conversation_id, lambda: self.open(profile, conversation_id), profile.max_tabs)

    async def seat(self, profile: Profile, conversation_id: str | None) -> Seat:
        seat = await self.load(profile, conversation_id)
        if seat is not self.pool.in_use and (
            seat.spoilt or _page_settings(seat.driver.profile) != _page_settings(profile)
        ):
            self.pool.drop(seat)
            return await self.load(profile, conversation_id)
        return seat

    async def open(self, profile: Profile, conversation_id: str | None) -> Seat:
        """A tab outside the pool, which the caller closes."""
        site = self._site
        tab = await self._chrome.open_tab(profile, site.gated_urls)
        seat = Seat(
            tab,
            site.driver(tab, profile, {**site.selectors, **profile.selectors}, continuing=bool(conversation_id)),
        )
        tab.wire.keeper = self.shut_gate(seat)
        try:
            await tab.load(site.url(conversation_id, profile.account_index))
        except BaseException:
            await tab.close()
            raise
        return seat

    def shut_gate(self, seat: Seat) -> Keeper:
        async def keep(held: Held) -> None:
            try:
                if self._site.harmless(held.request):
                    await held.release()
            except Refusal:
                pass
            seat.spoilt |= not held.released

        return keep

    async def call(self, profile: Profile, use: Callable[[Driver], Awaitable[T]]) -> T:
        """Make direct calls in whichever tab is at hand; they can run beside a turn."""
        warm = bool(self.pool.keys())
        while True:
            seat = await self.seat(profile, self.any_key())
            try:
                return await use(seat.driver)
            except Refusal as refusal:
                if not may_be_stale(refusal):
                    raise
                self.pool.drop_idle()
                if not warm:
                    raise
                warm = False


def _page_settings(profile: Profile) -> object:
    return profile.selectors, profile.step_seconds, profile.page_seconds
