"""Lending the browser's directory to a person for a sign-in, and what the account then offers."""

from collections.abc import AsyncIterator, Callable, Mapping
from contextlib import asynccontextmanager

from tabwire.browser.desktop import DESKTOP_VARIABLES, Desktop
from tabwire.browser.directory import wait_until_free
from tabwire.contract.errors import Refusal
from tabwire.contract.profile import Profile
from tabwire.contract.results import Modes
from tabwire.core.accounts.account import Accounts
from tabwire.core.accounts.calls import as_account
from tabwire.core.advice import with_advice
from tabwire.core.turn.running import RunningTurns
from tabwire.home import private_directory


class Logins:
    def __init__(self, accounts: Accounts, running: RunningTurns, after_a_login: Callable[[], None]) -> None:
        self._accounts = accounts
        self._running = running
        self._after_a_login = after_a_login

    @asynccontextmanager
    async def browser_lent(self, profile: Profile, environment: Mapping[str, str]) -> AsyncIterator[list[str]]:
        """Yields the command for an ordinary Chrome, with no debugging channel: Google refuses sign-in otherwise.

        `environment` is that of the person's terminal; without a display in it, they bring a virtual one. The
        command is empty for a browser that they run themselves.
        """
        account = await self._accounts.of(profile)
        chrome = account.chrome
        if profile.cdp_url:
            yield []
            return
        chrome.require_not_lent()
        await chrome.find_one_that_starts(profile)
        desktop = Desktop.for_sign_in(chrome.directory, profile, environment)
        sharing = [other for other in self._accounts if other.chrome is chrome]
        try:
            for other in sharing:
                other.signing_in = True
            await self._running.end(lambda turn: turn.account.chrome is chrome, None)
            chrome.lent = True
            await chrome.close()
            private_directory(chrome.directory.parent)
            private_directory(chrome.directory)
            await wait_until_free(chrome.directory)
            desktop.record(chrome.directory)
            chrome.environment = {k: v for k, v in chrome.environment.items() if k not in DESKTOP_VARIABLES}
            chrome.environment |= {k: v for k, v in environment.items() if k in DESKTOP_VARIABLES}
            arguments = desktop.arguments(chrome.directory, profile, headless=False)
            yield [desktop.executable, *arguments, account.site.url(None, profile.account_index)]
        finally:
            chrome.lent = False
            for other in sharing:
                other.signing_in = False

    async def confirm(self, profile: Profile) -> str:
        """Check the login, record the account, and lift any pause."""
        account = await self._accounts.of(profile)
        account.tabs.pool.drop_idle()
        try:
            identity, _ = await account.tabs.call(profile, lambda driver: as_account(driver, None, driver.recent()))
            if identity.restriction:
                raise identity.restriction
        except Refusal as refusal:
            await account.apply_refusal(refusal, profile)
            raise with_advice(refusal, profile) from None
        name = identity.account_id
        await account.update(
            login_account_id=name,
            seen_account_id=name,
            signed_out=False,
            pause_reason=None,
            pause_message=None,
        )
        self._after_a_login()
        return name

    async def modes(self, profile: Profile) -> Modes:
        account = await self._accounts.of(profile)
        try:
            site_tab = await account.tabs.open(profile, None)
            try:
                await as_account(site_tab.driver, None, site_tab.driver.recent())
                return Modes(models=await site_tab.driver.modes())
            finally:
                await site_tab.tab.close()
        except Refusal as refusal:
            raise with_advice(refusal, profile) from None
