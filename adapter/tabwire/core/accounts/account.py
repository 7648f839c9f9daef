"""An account is whoever is signed in to one site in one browser: its sends so far, its routes and its pauses."""

import asyncio
import time
from bisect import bisect_left
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from tabwire.browser.chrome import Chrome
from tabwire.browser.traces import Traces, marked_in
from tabwire.contract.errors import Reason, Refusal
from tabwire.contract.profile import Profile
from tabwire.core.accounts.calls import read_conversation
from tabwire.core.accounts.pacing import HOUR
from tabwire.core.accounts.tabs import SiteTabs
from tabwire.sites.catalog import SITES
from tabwire.sites.model import Identity, Transcript
from tabwire.sites.protocol import Driver, Outgoing, Site
from tabwire.store.rows import AccountState, Binding
from tabwire.store.store import Store

# A stored turn reaches the history up to about a second after the site has answered.
LAG_SECONDS = 2.0
_LAG_PAUSE = 0.2
_SET_ASIDE_SECONDS = 7 * 24 * HOUR
_NEEDS_A_PERSON = (Reason.VERIFICATION_REQUIRED, Reason.ACCOUNT_RESTRICTED)


class Account:
    def __init__(
        self, key: str, site: Site, chrome: Chrome, store: Store, state: AccountState, releases: list[float]
    ) -> None:
        self.key = key
        self.site = site
        self.chrome = chrome
        self.state = state
        self.tabs = SiteTabs(site, chrome)
        # When its recent messages were released, oldest first.
        self.releases = releases
        self.deleting = asyncio.Lock()
        self.signing_in = False
        self.last_delete = 0.0
        # For a diagnosis bundle, already masked.
        self.last_failed_response: bytes | None = None
        self._store = store
        # By conversation: its newest answer's id, and until when the history may not show that yet.
        self._lagging: dict[str, tuple[str | None, float]] = {}

    @property
    def expected_id(self) -> str | None:
        """Who must be signed in: the account of the last login or, without one, the first that was used."""
        return self.state.login_account_id or self.state.seen_account_id

    def answered(self, conversation_id: str, reply_id: str | None) -> None:
        now = time.monotonic()
        self._lagging = {name: lag for name, lag in self._lagging.items() if lag[1] > now}
        self._lagging[conversation_id] = reply_id, now + LAG_SECONDS

    async def read(self, driver: Driver, binding: Binding, last: int | None) -> tuple[Identity, Transcript | None]:
        """A bound conversation, once the history has caught up. Too soon, it would seem gone or a turn short."""
        name = binding.remote_conversation_id
        reply_id, until = self._lagging.get(name, (None, 0))
        while True:
            late = time.monotonic() > until
            identity, transcript = await read_conversation(driver, binding.remote_account_id, name, last)
            if late or (transcript and reply_id in (None, *(message.id for message in transcript.messages))):
                return identity, transcript
            await asyncio.sleep(_LAG_PAUSE)

    def require_able_to_send(self) -> None:
        state = self.state
        if self.signing_in:
            raise Refusal(
                Reason.WAITING_FOR_PAGE,
                "The browser is needed for a sign-in. Finish tabwire login, then try again.",
            )
        if state.pause_reason:
            raise Refusal(Reason(state.pause_reason), state.pause_message or "")
        if (rest := state.rest_until - time.time()) > 0:
            raise Refusal(Reason.RATE_LIMITED, "The account is resting after a rate limit.", retry_after=round(rest, 1))

    def released(self) -> float:
        now = time.time()
        del self.releases[: bisect_left(self.releases, now - HOUR)]
        self.releases.append(now)
        return now

    def routes(self, profile: Profile, outgoing: Outgoing) -> list[str]:
        """In the profile's order, less those that were set aside, unless that would leave none."""
        able = [name for name in profile.routes if self.site.routes[name].carries(outgoing)]
        if not able:
            raise Refusal(
                Reason.SEND_NOT_SUPPORTED,
                "None of the profile's routes can carry this mode or these files. Add 'page' to its 'routes'.",
            )
        return [name for name in able if self.state.routes_set_aside_until.get(name, 0) < time.time()] or able

    async def set_aside(self, routes: list[str]) -> None:
        until = dict.fromkeys(routes, time.time() + _SET_ASIDE_SECONDS)
        await self.update(routes_set_aside_until=self.state.routes_set_aside_until | until)

    async def apply_refusal(self, refusal: Refusal, profile: Profile) -> None:
        """Act on what the site has said about the account."""
        if refusal.reason in _NEEDS_A_PERSON:
            await self.update(pause_reason=refusal.reason, pause_message=refusal.message)
        elif refusal.reason is Reason.RATE_LIMITED and refusal.retry_after is None:
            refusal.retry_after = self.site.rest_seconds if profile.rest_seconds is None else profile.rest_seconds
            await self.update(rest_until=time.time() + refusal.retry_after)
        elif refusal.reason is Reason.LOGIN_REQUIRED:
            await self.update(signed_out=True)
        elif refusal.reason is Reason.SITE_CHANGED:
            await self.update(broken_step=refusal.step, broken_message=refusal.message)

    async def update(self, **changes: object) -> None:
        state = replace(self.state, **changes)  # type: ignore[arg-type]
        if state != self.state:
            self.state = state
            await self._store.save_account(self.key, state)


class Accounts:
    def __init__(self, browsers_directory: Path, store: Store) -> None:
        self._directory = browsers_directory
        self._store = store
        self._accounts: dict[str, Account] = {}
        self._browsers: dict[str, Chrome] = {}

    def __iter__(self) -> Iterator[Account]:
        return iter(list(self._accounts.values()))

    def browser(self, key: str) -> Chrome:
        if key not in self._browsers:
            directory, sites = self._directory / key, SITES.values()
            traces = Traces(directory, [host for site in sites for host in site.hosts_that_store_chats])
            self._browsers[key] = Chrome(directory, [url for site in sites for url in site.gated_urls], traces)
        return self._browsers[key]

    def browsers_with_traces(self) -> list[Chrome]:
        return list(map(self.browser, marked_in(self._directory)))

    async def of(self, profile: Profile) -> Account:
        key = profile.account_key
        if key not in self._accounts:
            state = await self._store.account(key)
            releases = await self._store.runs.release_times(key, time.time() - HOUR)
            account = Account(
                key, SITES[profile.provider], self.browser(profile.browser_key), self._store, state, releases
            )
            self._accounts.setdefault(key, account)
        return self._accounts[key]

    async def close_browsers(self) -> None:
        await asyncio.gather(*(chrome.close() for chrome in self._browsers.values()))
