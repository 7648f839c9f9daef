"""The baselines: the least that Playwright can do on the same pages, with no checks, store, daemon or decoding."""

import asyncio
import os
import time
from base64 import b64decode
from contextlib import suppress
from pathlib import Path

from playwright.async_api import Error, async_playwright

from bench.stage import Heard
from harness import SITES
from tabwire.browser.desktop import find_chrome
from tabwire.browser.tab import script
from tabwire.contract.events import TextDelta
from tabwire.sites.catalog import site_named
from tabwire.sites.gemini.facts import CHANNEL
from tabwire.sites.reply import Reply

PAGES = {name: site_named(name).url(None, 0) for name in SITES}
WAIT = script(__file__, "bare_wait.js")
START = Path(__file__).with_name("bare_start.py")
_SEND = script(__file__, "bare_send.js")


def chrome_command(stage):
    """A headless Chrome that reaches only the stand-ins, and does not slow its background tabs."""
    return [
        find_chrome(),
        *("--headless", "--window-size=1280,900", "--no-first-run", "--password-store=basic"),
        *("--disable-background-timer-throttling", "--disable-backgrounding-occluded-windows"),
        *("--disable-renderer-backgrounding", "--disable-background-networking"),
        *(["--no-sandbox"] if os.geteuid() == 0 else []),
        *stage.standins.get("/")["browserArgs"],
    ]


def launch_options(stage):
    """For `launch_persistent_context`."""
    (executable, *arguments), directory = chrome_command(stage), str(stage.folder())
    return {
        "user_data_dir": directory,
        "executable_path": executable,
        "ignore_default_args": True,
        "args": [*arguments, f"--user-data-dir={directory}", "--remote-debugging-pipe", "about:blank"],
        "no_viewport": True,
    }


def start_orders(options, sites):
    """The line that `START` reads."""
    return [options, WAIT, [(PAGES[site], site_named(site).selectors["composer"]) for site in sites]]


class Browser:
    def __init__(self, context):
        self._context = context

    @classmethod
    async def start(cls, stage):
        playwright = await stage.enter_async_context(async_playwright())
        context = await playwright.chromium.launch_persistent_context(**launch_options(stage))
        stage.push_async_callback(context.close)
        return cls(context)

    async def composer(self, name):
        page = await self._context.new_page()
        await page.goto(PAGES[name], wait_until="domcontentloaded")
        await page.evaluate(WAIT, site_named(name).selectors["composer"])
        composer = Composer(site_named(name), page, await self._context.new_cdp_session(page))
        await composer.watch()
        return composer


class Composer:
    """A caller that sends through the composer, releases the request at the gate, and taps the response."""

    def __init__(self, site, page, cdp):
        # The last response, as it arrived.
        self.chunks = []
        self._site, self._page, self._cdp = site, page, cdp
        self._tapped = None
        self._over = asyncio.Event()

    async def close(self):
        await self._page.close()

    async def watch(self):
        self._cdp.on("Fetch.requestPaused", self._paused)
        self._cdp.on("Network.dataReceived", self._heard)
        self._cdp.on("Network.loadingFinished", self._ended)
        self._cdp.on("Network.loadingFailed", self._ended)
        await self._cdp.send("Network.enable")
        await self._cdp.send("Fetch.enable", {"patterns": [{"urlPattern": url} for url in self._site.gated_urls]})

    async def __call__(self, prompt):
        self.chunks, self._tapped = [], None
        self._over.clear()
        began = time.time()
        await self._page.evaluate(_SEND, {"selectors": dict(self._site.selectors), "text": prompt})
        await self._over.wait()
        await self._page.wait_for_selector(self._site.selectors["busy"], state="detached")
        return self._decoded(began)

    def _decoded(self, began):
        """Off the clock: each piece of text gets the time at which its bytes arrived."""
        reply, pieces = Reply(), []
        decoder = self._site.decoder(reply)
        for when, data in self.chunks:
            decoder.feed(data)
            pieces += [(when, event.text) for event in reply.drain() if isinstance(event, TextDelta)]
            if reply.over:
                break
        return Heard(began, pieces, when, reply.text)

    async def _paused(self, event):
        # On Gemini's channel the answer comes on a request of its own.
        answering = "GET" if event["request"]["url"].startswith(CHANNEL) else "POST"
        with suppress(Error):
            if event["request"]["method"] == answering and not self._tapped:
                self._tapped = event["networkId"]
                await self._cdp.send("Network.streamResourceContent", {"requestId": self._tapped})
            await self._cdp.send("Fetch.continueRequest", {"requestId": event["requestId"]})

    def _heard(self, event):
        if event["requestId"] == self._tapped and event.get("data"):
            self.chunks.append((time.time(), b64decode(event["data"])))

    def _ended(self, event):
        if event["requestId"] == self._tapped:
            self._over.set()
