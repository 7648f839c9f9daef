"""The gate holds a tab's outgoing requests; the tap hears their responses. Nothing is injected into the page."""

import asyncio
from base64 import b64decode
from collections.abc import Awaitable, Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Protocol
from urllib.parse import SplitResult, urlsplit

from playwright.async_api import CDPSession, Error

from tabwire.browser.loss import TabLost
from tabwire.contract.errors import changed

_ANSWER_SECONDS = 10


@dataclass(frozen=True, repr=False)
class Request:
    """Has no repr, since a URL or a header can hold credentials."""

    method: str
    url: SplitResult
    headers: Mapping[str, str]
    body: bytes

    @classmethod
    def of(cls, request: Mapping[str, Any]) -> Request:
        body = b"".join(b64decode(entry.get("bytes", "")) for entry in request.get("postDataEntries", ()))
        return cls(request["method"], urlsplit(request["url"]), _lower(request["headers"]), body)


class Listener(Protocol):
    def began(self, status: int, headers: Mapping[str, str]) -> None: ...
    def heard(self, data: bytes) -> None: ...
    def ended(self, *, whole: bool) -> None: ...


class Held:
    """A request that the server has not seen. It is aborted unless it is released."""

    def __init__(self, event: Mapping[str, Any]) -> None:
        self.request = Request.of(event["request"])
        self.frame_id: str = event.get("frameId", "")
        self.network_id: str = event.get("networkId", "")
        self.released = False
        self.url: str | None = None

    def release(self, url: str | None = None) -> None:
        """It leaves when its keeper returns. `url` takes the place of its own, unseen by the page."""
        self.released, self.url = True, url


type Keeper = Callable[[Held], Awaitable[None]]


def _lower(headers: Mapping[str, str]) -> dict[str, str]:
    return {name.lower(): value for name, value in headers.items()}


class Wire:
    def __init__(self, cdp: CDPSession) -> None:
        self.cdp = cdp
        self.keeper: Keeper | None = None
        self.listeners: dict[str, Listener] = {}
        self._redirected: dict[str, Callable[[str], None]] = {}
        # Set when a message has come to the gate, whatever became of it.
        self.leaving = asyncio.Event()
        # Chrome's code for the last request that the network failed.
        self.last_failure: str | None = None
        self._quiet = asyncio.Event()
        self._quiet.set()
        self._one_at_a_time = asyncio.Lock()

    async def watch(self) -> None:
        self.cdp.on("Network.responseReceived", self._began)
        self.cdp.on("Network.responseReceivedExtraInfo", self._raw_headers)
        self.cdp.on("Network.dataReceived", self._heard)
        self.cdp.on("Network.loadingFinished", lambda event: self._ended(event, whole=True))
        self.cdp.on("Network.loadingFailed", lambda event: self._ended(event, whole=False))
        await asyncio.gather(
            self.cdp.send("Network.enable", {"maxPostDataSize": 1, "maxTotalBufferSize": 2**20}),
            # A service worker would send past the gate.
            self.cdp.send("Network.setBypassServiceWorker", {"bypass": True}),
        )

    def overhear(self, observer: Callable[[Request], None]) -> None:
        """Show `observer` each request that the page makes, without holding it."""
        self.cdp.on("Network.requestWillBeSent", lambda event: observer(Request.of(event["request"])))

    async def decide(self, held: Held) -> None:
        try:
            if held.request.method == "OPTIONS":
                held.release()
            elif self.keeper:
                async with self._one_at_a_time:
                    await self.keeper(held)
        finally:
            if not held.released:
                self.leaving.set()

    async def tap(self, held: Held, listener: Listener) -> None:
        try:
            await self.cdp.send("Network.streamResourceContent", {"requestId": held.network_id})
        except Error:
            if not await self.is_connected():
                raise TabLost from None
            raise changed("tap", "the response to the page's request cannot be read") from None
        self.follow(held, listener)

    def follow(self, held: Held, listener: Listener) -> None:
        """Without `tap`, the listener hears how the request ends, but not its body."""
        self.listeners[held.network_id] = listener
        self._quiet.clear()
        if held.request.method == "POST":
            self.leaving.set()

    def when_redirected(self, held: Held, then: Callable[[str], None]) -> None:
        """The page itself cannot see where a cross-origin redirect leads."""
        self._redirected[held.network_id] = then

    async def until_quiet(self, seconds: float) -> None:
        """The page is busy for as long as an answer is open."""
        with suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                await self._quiet.wait()

    async def is_connected(self) -> bool:
        """Whether the tab still exists. The browser answers this itself, however busy the page is."""
        try:
            async with asyncio.timeout(_ANSWER_SECONDS):
                await self.cdp.send("Target.getTargetInfo")
        except Exception:
            # When Playwright's driver has died, the error is of no particular type.
            return False
        return True

    def _began(self, event: Mapping[str, Any]) -> None:
        if listener := self.listeners.get(event["requestId"]):
            listener.began(event["response"]["status"], _lower(event["response"]["headers"]))

    def _raw_headers(self, event: Mapping[str, Any]) -> None:
        if (then := self._redirected.pop(event["requestId"], None)) and event["statusCode"] in range(300, 400):
            then(_lower(event["headers"]).get("location", ""))

    def _heard(self, event: Mapping[str, Any]) -> None:
        if (listener := self.listeners.get(event["requestId"])) and event.get("data"):
            listener.heard(b64decode(event["data"]))

    def _ended(self, event: Mapping[str, Any], *, whole: bool) -> None:
        if not (whole or event.get("canceled")):
            self.last_failure = event["errorText"]
        if listener := self.listeners.pop(event["requestId"], None):
            listener.ended(whole=whole)
            if not self.listeners:
                self._quiet.set()
