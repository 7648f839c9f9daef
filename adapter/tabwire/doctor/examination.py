"""One profile, checked in the order in which a turn would meet each thing. Nothing is sent, and nothing recorded."""

import asyncio
import re
import subprocess
from collections.abc import Awaitable, Callable
from contextlib import AsyncExitStack, suppress
from datetime import datetime

from tabwire.browser.desktop import Desktop, unavailable
from tabwire.contract.errors import Reason, Refusal, changed
from tabwire.contract.profile import Profile
from tabwire.core.service import Account, Core, SiteTab, require_account, short_name
from tabwire.doctor.bundle import Findings
from tabwire.doctor.checks import Check, Verdict, failed, ok, skipped, warning
from tabwire.doctor.controls import REHEARSAL, ControlChecks, composer_outline
from tabwire.doctor.fixes import Fixes
from tabwire.sites.protocol import Outgoing

# Signed out, or out of reach from where its owner lives.
_SIGNS_OF_NO_USE = (Reason.LOGIN_REQUIRED, Reason.SITE_ERROR, Reason.TIMEOUT)


class Examination:
    def __init__(self, core: Core, profile: Profile, account: Account, report: Callable[[Check], None]) -> None:
        self._core = core
        self._profile = profile
        self._account = account
        self._report = report
        self._fixes = Fixes(profile, core.home / "profiles")
        self._checks: dict[str, Check] = {}
        self._tabs = AsyncExitStack()
        self._newest: str | None = None
        self._optional = False
        self._findings = Findings(provider=profile.provider, overrides=profile.selectors)

    async def run(self, *, named: bool) -> Findings:
        """Unless the profile was `named`, it is no failure that a site which has never been used cannot be."""
        state = self._account.state
        self._optional = not (named or state.login_account_id or state.seen_account_id)
        async with self._tabs:
            if await self._check("browser", self._browser()):
                try:
                    await self._site()
                except Refusal as refusal:
                    self._note(self._fixes.of("page", refusal))
        await self._sending()
        await self._deletes()
        self._last_turn()
        if response := self._account.last_failed_response:
            self._findings.response = response.decode()
        return self._findings

    async def _browser(self) -> str:
        profile, chrome = self._profile, self._account.chrome
        if profile.cdp_url:
            return "The profile attaches to one that you run."
        program = Desktop.for_turns(chrome.directory, profile, chrome.environment).executable
        version = await asyncio.to_thread(_version_of, program, profile.page_seconds)
        self._findings.browser = version
        return f"{version}, at {program}"

    async def _site(self) -> None:
        blank = await self._open(None)
        self._note(ok("page", f"{self._account.site.url(None, self._profile.account_index)} loads."))
        if await self._check("identity", self._identity(blank)):
            await self._reading(blank)
        elif self._checks["identity"].reason is not Reason.SITE_CHANGED:
            return
        routes = {name: self._account.site.routes[name] for name in self._profile.routes}
        usable = await self._selectors(blank, needed=any(kind.uses_composer for kind in routes.values()))
        for name, kind in routes.items():
            if usable or not kind.uses_composer:
                await self._rehearse(name)
            else:
                self._note(skipped(f"route {name}", "It needs the composer first."))

    async def _reading(self, seat: SiteTab) -> None:
        if not await self._check("list", self._list(seat)):
            return
        if self._newest:
            await self._check("history", self._history(seat, self._newest))
        else:
            self._note(skipped("history", "The account has no conversation to read."))

    async def _selectors(self, blank: SiteTab, *, needed: bool) -> bool:
        conversation = (await self._open(self._newest)).driver if self._newest else None
        try:
            checks = await ControlChecks(blank.driver, self._fixes, needed=needed).run(conversation)
        finally:
            with suppress(Refusal):
                self._findings.composer = await composer_outline(blank.tab)
            await self._tabs.aclose()
        for check in checks:
            self._note(check)
        return all(check.verdict is not Verdict.FAILED for check in checks)

    async def _identity(self, seat: SiteTab) -> str:
        identity = await seat.driver.identity()
        require_account(identity, self._account.expected_id)
        if identity.restriction:
            raise identity.restriction
        return f"Signed in as account {identity.account_id}."

    async def _list(self, seat: SiteTab) -> str:
        self._newest = next(iter(await seat.driver.recent()), None)
        return "The site lists the account's conversations."

    async def _history(self, seat: SiteTab, conversation_id: str) -> str:
        transcript = await seat.driver.history(conversation_id, 2)
        if not (transcript and transcript.messages):
            raise changed("history", "a conversation that the site lists reads as missing or empty")
        return "The newest conversation can be read."

    async def _rehearse(self, name: str) -> None:
        """All that a turn does on this route short of sending, so that it fails at the step where a turn would."""
        kind, title = self._account.site.routes[name], f"route {name}"
        outgoing = Outgoing(REHEARSAL, None, self._profile.mode)
        if not kind.carries(outgoing):
            return self._note(skipped(title, "It cannot carry the profile's mode."))
        driver = (await self._open(None)).driver
        try:
            await kind(driver, outgoing).prepare()
        except Refusal as refusal:
            passed_over = refusal.code in kind.retired_codes and name != self._profile.routes[-1]
            fix = self._fixes.of_selector if refusal.step in driver.site.selectors else self._fixes.of
            return self._note(fix(title, refusal, Verdict.WARNING if passed_over else Verdict.FAILED))
        if kind.uses_composer:
            # A site can keep a draft, and show it to its owner later.
            await driver.composer.fill("")
        if name in self._account.routes(self._profile, outgoing):
            return self._note(ok(title, "A turn gets as far as sending."))
        return self._note(skipped(title, "The site has refused it, so it is set aside for a week."))

    async def _sending(self) -> None:
        try:
            self._account.require_able_to_send()
        except Refusal as refusal:
            self._note(self._fixes.of("account", refusal))
        else:
            self._note(await self._budget())

    async def _budget(self) -> Check:
        [row] = [row for row in (await self._core.status()).accounts if row.profile == short_name(self._profile.name)]
        if row.sends_left == 0 and row.next_send_at:
            at = datetime.fromisoformat(row.next_send_at).astimezone()
            return warning(
                "account", f"No send is left in this hour. The next can go at {at:%H:%M:%S}.", "Wait until then."
            )
        left = "" if row.sends_left is None else f" Sends left in this hour: {row.sends_left}."
        return ok("account", f"It is neither paused nor resting.{left}")

    async def _deletes(self) -> None:
        name = short_name(self._profile.name)
        pending = sum(row.pending_deletes for row in (await self._core.status()).accounts if row.profile == name)
        fix = "For the cause and another try, run: tabwire retry-deletes (with --user for another user's)"
        detail = f"Deleted here, but still on the site: {pending}."
        self._note(failed("deletes", detail, fix) if pending else ok("deletes", "None is pending."))

    def _last_turn(self) -> None:
        """The steps from the send onwards cannot be tried without sending, so the last failure speaks for them."""
        step, message = self._account.state.broken_step, self._account.state.broken_message
        if not message:
            return self._note(ok("last turn", "No turn has met a change in the site."))
        refusal = Refusal(Reason.SITE_CHANGED, f"{message} The next whole answer clears this.", step=step)
        of_a_selector = step in self._account.site.selectors
        now = self._checks.get(f"selector {step}" if of_a_selector else step or "")
        # Finding Send does not show that pressing it works.
        if now and step != "send" and (now.verdict is Verdict.OK or now.rung):
            return self._note(ok("last turn", f"It failed at step '{step}', which passes now."))
        return self._note((self._fixes.of_selector if of_a_selector else self._fixes.of)("last turn", refusal))

    async def _open(self, conversation_id: str | None) -> SiteTab:
        seat = await self._account.tabs.open(self._profile, conversation_id)
        self._tabs.push_async_callback(seat.tab.close)
        if conversation_id:
            # It may be one that the owner made by hand.
            self._tabs.callback(self._core.erase_traces, self._account)
        return seat

    async def _check(self, name: str, detail: Awaitable[str]) -> bool:
        try:
            self._note(ok(name, await detail))
        except Refusal as refusal:
            self._note(self._fixes.of(name, refusal))
        return self._checks[name].verdict is Verdict.OK

    def _note(self, check: Check) -> None:
        if self._optional and check.name in ("page", "identity") and check.reason in _SIGNS_OF_NO_USE:
            login = f"tabwire login {short_name(self._profile.name)}"
            check = skipped(check.name, f"It is not set up. {check.detail} To use it, run: {login}")
        self._checks[check.name] = check
        self._report(check)


def _version_of(program: str, seconds: float) -> str:
    try:
        said = subprocess.run([program, "--version"], capture_output=True, check=True, timeout=seconds).stdout
    except OSError, subprocess.SubprocessError:
        raise unavailable(f"The browser {program} does not run.") from None
    version = re.search(rb"[A-Za-z ]{1,40} [0-9]+(\.[0-9]+){2,3}", said)
    return version[0].decode() if version else "An unknown version"
