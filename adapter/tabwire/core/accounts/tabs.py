"""An account's tabs: one, whose page moves between conversations, or else one for each recent conversation."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field

from tabwire.browser.chrome import Chrome
from tabwire.browser.loss import TabLost
from tabwire.browser.pool import Pool
from tabwire.browser.tab import Tab
from tabwire.browser.wire import Held, Keeper
from tabwire.contract.errors import Reason, Refusal
from tabwire.contract.profile import Profile
from tabwire.sites.protocol import Driver, Site

# An open page knows its login only as of its load, so these are believed only of a fresh one.
_STALE_SIGNS = (Reason.LOGIN_REQUIRED, Reason.PAGE_IDENTITY_MISMATCH, Reason.PAGE_NOT_FOUND)


@dataclass(eq=False)
class SiteTab:
    """A tab, and what its page knows."""

    tab: Tab
    driver: Driver
    account_id: str | None = None
    # By conversation in which a turn has run here, the message that the page would answer to.
    heads: dict[str | None, str | None] = field(default_factory=dict)
    turns: int = 0
    # It tried to send by itself, was stopped, and may be showing that.
    must_reload: bool = False


def may_be_stale(refusal: Refusal) -> bool:
    return isinstance(refusal, TabLost) or refusal.reason in _STALE_SIGNS


class SiteTabs:
    def __init__(self, site: Site, chrome: Chrome) -> None:
        self.pool: Pool[SiteTab] = Pool()
        # Until a page has failed to move, which is several times as quick as loading one.
        self.moving = True
        self._settings: object = None
        self._site = site
        self._chrome = chrome

    def any_key(self) -> str | None:
        """The tab for a call that any page of the site can make."""
        return next(iter(self.pool.keys()), None)

    def key_for(self, conversation_id: str | None) -> str | None:
        """The tab in which to write in that conversation."""
        return self.any_key() if self.moving and self.pool.keys() else conversation_id

    def load(self, profile: Profile, conversation_id: str | None) -> asyncio.Future[SiteTab]:
        if (settings := _page_settings(profile)) != self._settings:
            # With a repaired selector, it may move again.
            self._settings, self.moving = settings, True
        key = self.key_for(conversation_id)
        return self.pool.get(key, lambda: self.open(profile, conversation_id), profile.max_tabs)

    async def lease(self, profile: Profile, conversation_id: str | None) -> SiteTab:
        site_tab = await self.load(profile, conversation_id)
        outdated = _page_settings(site_tab.driver.profile) != _page_settings(profile)
        if site_tab is self.pool.in_use or not (outdated or site_tab.must_reload):
            return site_tab
        self.pool.drop(site_tab)
        if outdated:
            self.pool.drop_idle()
        return await self.load(profile, conversation_id)

    async def open(self, profile: Profile, conversation_id: str | None) -> SiteTab:
        """A tab outside the pool, which the caller closes."""
        site = self._site
        tab = await self._chrome.open_tab(profile)
        site_tab = SiteTab(tab, site.driver(site, tab, profile, conversation_id))
        tab.wire.keeper = self.shut_gate(site_tab)
        try:
            await tab.load(site.url(conversation_id, profile.account_index))
        except BaseException:
            await tab.close()
            raise
        return site_tab

    def shut_gate(self, site_tab: SiteTab) -> Keeper:
        async def keep(held: Held) -> None:
            try:
                if self._site.harmless(held.request):
                    held.release()
            except Refusal:
                pass
            site_tab.must_reload |= not held.released

        return keep

    async def call[T](self, profile: Profile, use: Callable[[Driver], Awaitable[T]]) -> T:
        """Make direct calls in whichever tab is at hand; they can run beside a turn."""
        warm = bool(self.pool.keys())
        while True:
            site_tab = await self.lease(profile, self.any_key())
            try:
                return await use(site_tab.driver)
            except Refusal as refusal:
                if not may_be_stale(refusal):
                    raise
                self.pool.drop_idle()
                if not warm:
                    raise
                warm = False


def _page_settings(profile: Profile) -> object:
    return profile.selectors, profile.known_selectors, profile.step_seconds, profile.page_seconds
