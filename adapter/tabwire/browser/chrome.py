"""A running browser: one that we launch on our own directory, or the owner's, attached by `cdp_url`."""

import asyncio
import math
import os
import re
from collections.abc import Sequence
from contextlib import AsyncExitStack, suppress
from pathlib import Path

from playwright.async_api import BrowserContext, BrowserType, CDPSession, Dialog, Error, Page

from tabwire.browser.attached import Attached
from tabwire.browser.desktop import Desktop, did_not_start, note_working, programs_for, unavailable
from tabwire.browser.directory import wait_until_free
from tabwire.browser.driver import start_driver
from tabwire.browser.idling import until_unused
from tabwire.browser.interception import Senders, intercept
from tabwire.browser.loss import Deadlines, TabLost
from tabwire.browser.tab import Tab
from tabwire.browser.traces import Traces
from tabwire.browser.wire import Wire
from tabwire.contract.errors import Reason, Refusal
from tabwire.contract.profile import Profile
from tabwire.home import private_directory

_FOR_TURNS = (
    # A pipe, never a port: any local user could read the cookies through a port.
    "--remote-debugging-pipe",
    # Turns run in background tabs, which Chrome would otherwise slow down.
    "--disable-background-timer-throttling",
    "--disable-backgrounding-occluded-windows",
    "--disable-renderer-backgrounding",
    "--disable-background-networking",
    # The address bar's pop-ups load at start, in a renderer that costs 50 MB and half a second. And after a key,
    # a page's responses are held back for up to 50 ms.
    "--disable-features=WebUIOmniboxPopup,WebUIOmniboxAimPopup,DeferRendererTasksAfterInput",
)
_CLOSE_SECONDS = 10
_SPARE_SECONDS = 2


class Chrome:
    """Started when a tab is needed, and again after it has gone."""

    def __init__(self, directory: Path, gated_urls: Sequence[str], traces: Traces) -> None:
        self.directory = directory
        self.traces = traces
        self.environment: dict[str, str] = dict(os.environ)
        self.lent = False
        self._gated_urls = gated_urls
        self._context: BrowserContext | None = None
        self._cdp: CDPSession | None = None
        self._attached: Attached | None = None
        self._senders: Senders | None = None
        self._headless = False
        # The blank page that Chrome starts with.
        self._spare: Page | None = None
        self._idling: asyncio.Task[None] | None = None
        self._tabs: dict[str, Tab] = {}
        self._closing: set[asyncio.Task[bool]] = set()
        self._openings = Deadlines()
        self._running = AsyncExitStack()
        self._lock = asyncio.Lock()

    @property
    def idle_seconds(self) -> float:
        """Since anything was last done in it."""
        uses = [self._openings, *(tab.deadlines for tab in self._tabs.values())]
        return 0 if self._lock.locked() else min(use.idle_seconds for use in uses) if self._context else math.inf

    def require_not_lent(self) -> None:
        if self.lent:
            raise Refusal(
                Reason.WAITING_FOR_PAGE,
                "The browser is open for a sign-in. Finish tabwire login, then try again.",
            )

    async def open_tab(self, profile: Profile) -> Tab:
        """A blank tab whose gate is shut."""
        for _ in range(2):
            context = await self._started(profile)
            opening = asyncio.create_task(self._new_tab(context, profile))
            try:
                async with self._openings.within(profile.page_seconds):
                    return await asyncio.shield(opening)
            except BaseException as error:
                opening.add_done_callback(self._close_unwanted)
                if not isinstance(error, Exception):
                    raise
                if not await self._answers():
                    # Chrome or the driver has died without our having heard of it yet.
                    await self.close(only=context)
                elif isinstance(error, TimeoutError) and context is self._context:
                    raise Refusal(Reason.TIMEOUT, "The browser did not open a tab in time.") from None
        raise TabLost

    async def find_one_that_starts(self, profile: Profile) -> None:
        """Only a start tells which of several browsers can run here."""
        if len(programs_for(self.directory, profile)) > 1:
            await self._started(profile.model_copy(update={"headless": True}))

    async def close(self, only: BrowserContext | None = None) -> None:
        async with self._lock:
            if only is None or only is self._context:
                await self._stop()

    async def _answers(self) -> bool:
        # When Playwright's driver has died, the error is of no particular type.
        with suppress(Exception):
            async with asyncio.timeout(_CLOSE_SECONDS):
                return bool(self._context and self._cdp and await self._cdp.send("Browser.getVersion"))
        return False

    def _close_unwanted(self, opening: asyncio.Task[Tab]) -> None:
        if not (opening.cancelled() or opening.exception()):
            self._closing.add(closing := asyncio.create_task(opening.result().close()))
            closing.add_done_callback(self._closing.discard)

    async def _new_tab(self, context: BrowserContext, profile: Profile) -> Tab:
        spare, self._spare = self._spare, None
        if spare:
            # It may have crashed as it waited, and then never answers.
            with suppress(Error, TimeoutError):
                async with asyncio.timeout(_SPARE_SECONDS):
                    return await self._gated(spare, profile)
            await spare.close()
        return await self._gated(await (self._attached or context).new_page(), profile)

    async def _gated(self, page: Page, profile: Profile) -> Tab:
        browser, senders = self._cdp, self._senders
        assert browser
        wire = Wire(await page.context.new_cdp_session(page))
        target, _ = await asyncio.gather(wire.cdp.send("Target.getTargetInfo"), wire.watch())
        tab = Tab(page, wire, browser, target["targetInfo"]["targetId"], profile.page_seconds)
        if senders:
            senders.admit(tab)
        else:
            await intercept(wire.cdp, self._gated_urls, wire.decide)
        if self._headless:
            await tab.stop_drawing()
        self._tabs[tab.target_id] = tab
        page.on("close", lambda _: self._forget(tab))
        if self._attached:
            self._attached.record(self._tabs)
        return tab

    async def _started(self, profile: Profile) -> BrowserContext:
        async with self._lock:
            self.require_not_lent()
            if self._context is None:
                await self._stop()
                try:
                    self._context = await self._start(profile)
                except BaseException:
                    await self._stop()
                    raise
            return self._context

    async def _start(self, profile: Profile) -> BrowserContext:
        private_directory(self.directory.parent)
        private_directory(self.directory)
        try:
            driver = await start_driver()
        except Exception:
            raise unavailable("Playwright's driver did not start. Try again, or reinstall playwright.") from None
        self._running.push_async_callback(driver.stop)
        try:
            context = await (self._attach if profile.cdp_url else self._launch)(driver.chromium, profile)
        except Error:
            raise unavailable(_why_not(profile)) from None
        context.on("close", self._gone)
        # Without a listener, Playwright dismisses every dialog, the owner's too.
        context.on("dialog", self._dismiss_if_ours)
        limit = min(profile.idle_seconds, float(self.environment.get("TABWIRE_IDLE_SECONDS") or math.inf))
        self._idling = asyncio.create_task(self._close_when_idle(context, limit))
        return context

    async def _close_when_idle(self, context: BrowserContext, limit: float) -> None:
        while True:
            await until_unused(self._tabs.values(), limit, lambda: self.idle_seconds)
            # A person may be using the window of a browser that we launched.
            if self._attached or all(page.url == "about:blank" for page in context.pages):
                return await self.close(only=context)
            await asyncio.sleep(limit)

    async def _launch(self, chromium: BrowserType, profile: Profile) -> BrowserContext:
        desktop = Desktop.for_turns(self.directory, profile, self.environment)
        headless = not desktop.display if profile.headless is None else profile.headless
        # `tabwire smoke --headed` shows even a headless profile's browser.
        headless = self._headless = headless and not self.environment.get("TABWIRE_HEADED")
        await wait_until_free(self.directory)
        arguments = [*_FOR_TURNS, *desktop.arguments(self.directory, profile, headless=headless), "about:blank"]
        context = await self._first_that_starts(chromium, profile, arguments)
        self._running.push_async_callback(context.close)
        assert context.browser
        self._cdp = await context.browser.new_browser_cdp_session()
        self._senders = Senders(self._cdp)
        await intercept(self._cdp, self._gated_urls, self._senders.decide)
        # A visible Chrome quits with its last tab, and brings a new one to the front, so there the first stays blank.
        self._spare = context.pages[0] if headless and context.pages else None
        return context

    async def _first_that_starts(self, chromium: BrowserType, profile: Profile, arguments: list[str]) -> BrowserContext:
        refusals: list[Refusal] = []
        for program in programs_for(self.directory, profile):
            try:
                context = await chromium.launch_persistent_context(
                    self.directory,
                    executable_path=program,
                    ignore_default_args=True,
                    args=arguments,
                    env={**self.environment},
                    no_viewport=True,
                    timeout=profile.page_seconds * 1000,
                )
            except Error as error:
                refusals.append(did_not_start(program, re.findall(r"\[err\] (.+)", error.message)))
                continue
            if refusals:
                note_working(self.directory, program)
            return context
        raise refusals[0]

    async def _attach(self, chromium: BrowserType, profile: Profile) -> BrowserContext:
        assert profile.cdp_url
        browser = await chromium.connect_over_cdp(
            profile.cdp_url, no_defaults=True, timeout=profile.page_seconds * 1000
        )
        self._cdp = await browser.new_browser_cdp_session()
        self._attached = Attached(browser, self._cdp, self.directory)
        self._running.push_async_callback(self._attached.close_our_tabs)
        await self._attached.close_our_tabs()
        return browser.contexts[0]

    async def _stop(self) -> None:
        self._context = self._spare = self._attached = self._senders = None
        self._headless = False
        self._openings.expire()
        if self._idling and self._idling is not asyncio.current_task():
            self._idling.cancel()
        tabs = list(self._tabs.values())
        self._tabs.clear()
        # Whatever state it is in, the browser must not keep the daemon from going on.
        with suppress(Exception):
            async with asyncio.timeout(_CLOSE_SECONDS):
                await self._running.aclose()
        for tab in tabs:
            tab.lose()
        await asyncio.to_thread(self.traces.erase_if_marked)

    def _forget(self, tab: Tab) -> None:
        self._tabs.pop(tab.target_id, None)

    def _gone(self, context: BrowserContext) -> None:
        if context is self._context:
            self._context = None
            self._openings.expire()

    async def _dismiss_if_ours(self, dialog: Dialog) -> None:
        if any(tab.page is dialog.page for tab in self._tabs.values()):
            with suppress(Error):
                await dialog.dismiss()


def _why_not(profile: Profile) -> str:
    if profile.cdp_url:
        return f"No browser answers at the cdp_url of profile '{profile.name}'. Start it, or remove that key."
    return "Chrome ended as it started. Try again."
