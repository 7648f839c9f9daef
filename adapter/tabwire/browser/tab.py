"""One tab of ours: load it, run scripts in it, close it."""

import asyncio
import re
from base64 import b64decode
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from pathlib import Path
from typing import Any

from playwright.async_api import CDPSession, Error, Page
from playwright.async_api import TimeoutError as PlaywrightTimeout

from tabwire.browser.loss import Deadlines, TabLost
from tabwire.browser.wire import Wire
from tabwire.contract.errors import Reason, Refusal

_CLOSE_SECONDS = 5
_PING = "Browser.getVersion"
_CALL_OPTIONS = {"awaitPromise": True, "returnByValue": True, "userGesture": True}
_NETWORK_CODE = re.compile(r"net::ERR_\w+")
_MOST_REDIRECTS = 10
_ONE_PIXEL = {
    "deviceScaleFactor": 0,
    "mobile": False,
    "viewport": {"x": 0, "y": 0, "width": 1, "height": 1, "scale": 1},
}


class _ScriptFailed(Exception):
    """A page script threw. What it threw can quote the page, so it is not kept."""


def script(beside: str, name: str) -> str:
    """A page script: one function expression, which takes all its data as an argument."""
    return Path(beside).with_name(name).read_text(encoding="utf-8").strip().removesuffix(";")


class Tab:
    def __init__(self, page: Page, wire: Wire, browser: CDPSession, target_id: str, seconds: float) -> None:
        self.page = page
        self.wire = wire
        self.target_id = target_id
        self.lost = False
        self.when_lost: Callable[[], None] | None = None
        self._browser = browser
        self._seconds = seconds
        self.deadlines = Deadlines()
        # By the expression that made them, the objects that are kept in the current document.
        self._kept: dict[str, str] = {}
        page.on("domcontentloaded", lambda _: self._kept.clear())
        page.on("close", lambda _: self.lose())
        page.on("crash", lambda _: self.lose())

    @property
    def idle_seconds(self) -> float:
        return 0 if self.wire.listeners else self.deadlines.idle_seconds

    @asynccontextmanager
    async def acting(self, seconds: float | None = None) -> AsyncIterator[Page]:
        """Bound a use of the page, and turn Playwright's errors, which quote URLs and text, into our own."""
        if self.lost:
            raise TabLost
        self.wire.last_failure = None
        try:
            async with self.deadlines.within(seconds or self._seconds):
                yield self.page
        except Refusal:
            raise
        except TimeoutError, PlaywrightTimeout:
            if self.lost:
                raise TabLost from None
            raise Refusal(Reason.TIMEOUT, "The site's page did not respond in time.") from None
        except Exception as error:
            if not await self.wire.is_connected() or self.lost:
                self.lose()
                raise TabLost from None
            if not isinstance(error, Error | _ScriptFailed):
                raise
            cause = _NETWORK_CODE.search(f"{error} {self.wire.last_failure}")
            detail = f"The site cannot be reached ({cause[0]})." if cause else "A step failed in the site's page."
            raise Refusal(Reason.SITE_ERROR, detail) from None

    async def stop_drawing(self) -> None:
        """For a browser that nobody sees. The page keeps its size and its frames, but only one pixel is drawn.

        Hiding the tab would save more, but leaves the page one frame a second, for which it may wait.
        """
        page = (await self.wire.cdp.send("Page.getLayoutMetrics"))["cssLayoutViewport"]
        size = {"width": page["clientWidth"], "height": page["clientHeight"]}
        if all(size.values()):
            await self.wire.cdp.send("Emulation.setDeviceMetricsOverride", size | _ONE_PIXEL)

    async def draw(self) -> None:
        async with self.acting():
            await self.wire.cdp.send("Emulation.clearDeviceMetricsOverride")

    async def load(self, url: str) -> None:
        async with self.acting() as page:
            response = await page.goto(url, wait_until="domcontentloaded", timeout=0)
        if response and response.status >= 500:
            raise Refusal(Reason.SITE_ERROR, f"The site's page answered HTTP {response.status}.")

    async def run(
        self, source: str, argument: object, *, kept: str = "", seconds: float | None = None, again: bool = True
    ) -> Any:
        """Run a page script. With `again`, it starts over if the page navigates under it, as on a redirect.

        The expression `kept` is evaluated once per document, and its value is the script's first argument.
        """
        async with self.acting(seconds) as page:
            for _ in range(_MOST_REDIRECTS if again else 1):
                try:
                    return await self._call(source, argument, kept)
                except Error:
                    # The script's own errors are not of this type, so the tab or else its document has gone.
                    if not await self.wire.is_connected() or self.lost:
                        raise
                    self._kept.clear()
                    await page.wait_for_load_state("domcontentloaded")
        raise Refusal(Reason.SITE_ERROR, "The site's page went elsewhere during a step.")

    async def _call(self, source: str, argument: object, kept: str) -> Any:
        """`page.evaluate` takes several times as long: it walks the argument and the result in three processes."""
        cdp = self.wire.cdp
        if not (object_id := self._kept.get(kept)):
            made = await cdp.send("Runtime.evaluate", {"expression": kept or "window"})
            object_id = self._kept[kept] = made["result"]["objectId"]
        arguments = [*([{"objectId": object_id}] if kept else []), {"value": argument}]
        call = {"objectId": object_id, "functionDeclaration": source, "arguments": arguments}
        answer = await cdp.send("Runtime.callFunctionOn", call | _CALL_OPTIONS)
        if "exceptionDetails" in answer:
            raise _ScriptFailed
        return answer["result"].get("value")

    async def download(self, url: str, limit: int) -> tuple[str, bytes]:
        """The content type and bytes of `url`, fetched with the browser's cookies and free of CORS."""
        cdp = self.wire.cdp
        options = {"disableCache": True, "includeCredentials": True}
        async with self.acting():
            loaded = await cdp.send(
                "Network.loadNetworkResource", {"frameId": self.target_id, "url": url, "options": options}
            )
            resource = loaded["resource"]
            if not resource["success"]:
                raise Refusal(Reason.SITE_ERROR, "The site did not give the file.")
            data = bytearray()
            try:
                while len(data) <= limit:
                    piece = await cdp.send("IO.read", {"handle": resource["stream"], "size": 2**20})
                    data += b64decode(piece["data"]) if piece.get("base64Encoded") else piece["data"].encode()
                    if piece["eof"]:
                        kinds = (v for k, v in resource["headers"].items() if k.lower() == "content-type")
                        return next(kinds, "").partition(";")[0], bytes(data)
            finally:
                await cdp.send("IO.close", {"handle": resource["stream"]})
        raise Refusal(Reason.SITE_ERROR, f"The site's file is over {limit} bytes.")

    async def check(self, seconds: float) -> None:
        """Set `lost` if Playwright's driver has died, which no event tells."""
        with suppress(Refusal):
            async with self.acting(seconds):
                await self._browser.send(_PING)

    async def close(self) -> bool:
        """True if the gate held to the end. Closing ends a held request, but a lost connection releases it."""
        self.lose()
        with suppress(Error, TimeoutError):
            async with asyncio.timeout(_CLOSE_SECONDS):
                await self.page.close()
                await self._browser.send(_PING)
            return True
        return False

    def lose(self) -> None:
        self.deadlines.expire()
        self.lost = True
        if self.when_lost:
            self.when_lost()
