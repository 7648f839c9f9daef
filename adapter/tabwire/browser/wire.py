"""The gate holds a tab's outgoing requests; the tap hears their responses. Nothing is injected into the page."""

import asyncio
from base64 import b64decode
from collections.abc import Awaitable, Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Protocol
from urllib.parse import SplitResult, urlsplit

from playwright.async_api import CDPSession, Error

from tabwire.browser.loss import TabLost, is_loss
from tabwire.contract.errors import changed


@dataclass(frozen=True, repr=False)
class Request:
    """Has no repr, since a URL or a header can hold credentials."""

    method: str
    url: SplitResult
    headers: Mapping[str, str]
    body: bytes

    @classmethod
    def of(cls, request: Mapping[str, Any]) -> "Request":
        body = b"".join(b64decode(entry.get("bytes", "")) for entry in request.get("postDataEntries", ()))
        return cls(request["method"], urlsplit(request["url"]), _lower(request["headers"]), body)


class Listener(Protocol):
    def began(self, status: int, headers: Mapping[str, str]) -> None: ...
    def heard(self, data: bytes) -> None: ...
    def ended(self, *, whole: bool) -> None: ...


class Held:
    """A request that the server has not seen. It is aborted unless it is released."""

    def __init__(self, wire: "Wire", event: Mapping[str, Any]) -> None:
        self.request = Request.of(event["request"])
        self.released = False
        self._wire = wire
        self._fetch_id: str = event["requestId"]
        self._network_id: str = event.get("networkId", "")

    async def tap(self, listener: Listener) -> None:
        try:
            await self._wire.cdp.send("Network.streamResourceContent", {"requestId": self._network_id})
        except Error as error:
            if is_loss(error):
                raise TabLost from None
            raise changed("tap", "the response to the page's request cannot be read") from None
        self.follow(listener)

    def follow(self, listener: Listener) -> None:
        """Without `tap`, the listener hears how the request ends, but not its body."""
        self._wire.listeners[self._network_id] = listener

    def when_redirected(self, then: Callable[[str], None]) -> None:
        """The page itself cannot see where a cross-origin redirect leads."""
        self._wire.redirected[self._network_id] = then

    async def release(self, url: str | None = None) -> None:
        """`url` takes the place of the request's own, unseen by the page."""
        self.released = True
        await self._answer("Fetch.continueRequest", **({"url": url} if url else {}))

    async def abort(self) -> None:
        await self._answer("Fetch.failRequest", errorReason="Aborted")

    async def _answer(self, method: str, **parameters: str) -> None:
        # The request may be gone already: the page can cancel it, and the tab can be lost, at any moment.
        with suppress(Error):
            await self._wire.cdp.send(method, {"requestId": self._fetch_id, **parameters})


Keeper = Callable[[Held], Awaitable[None]]


def _lower(headers: Mapping[str, str]) -> dict[str, str]:
    return {name.lower(): value for name, value in headers.items()}


def patterns(urls: Sequence[str]) -> dict[str, Any]:
    return {"patterns": [{"urlPattern": url} for url in urls]}


class Wire:
    def __init__(self, cdp: CDPSession) -> None:
        self.cdp = cdp
        self.keeper: Keeper | None = None
        self.listeners: dict[str, Listener] = {}
        self.redirected: dict[str, Callable[[str], None]] = {}
        self._one_at_a_time = asyncio.Lock()

    async def watch(self, urls: Sequence[str]) -> None:
        """Hold every request to `urls` for the keeper."""
        self.cdp.on("Fetch.requestPaused", self._paused)
        self.cdp.on("Network.responseReceived", self._began)
        self.cdp.on("Network.responseReceivedExtraInfo", self._raw_headers)
        self.cdp.on("Network.dataReceived", self._heard)
        self.cdp.on("Network.loadingFinished", lambda event: self._ended(event, whole=True))
        self.cdp.on("Network.loadingFailed", lambda event: self._ended(event, whole=False))
        await asyncio.gather(
            self.cdp.send("Network.enable", {"maxPostDataSize": 1, "maxTotalBufferSize": 2**20}),
            # A service worker would send past the gate.
            self.cdp.send("Network.setBypassServiceWorker", {"bypass": True}),
            self.cdp.send("Fetch.enable", patterns(urls)),
        )

    def overhear(self, observer: Callable[[Request], None]) -> None:
        """Show `observer` each request that the page makes, without holding it."""
        self.cdp.on("Network.requestWillBeSent", lambda event: observer(Request.of(event["request"])))

    async def _paused(self, event: Mapping[str, Any]) -> None:
        held = Held(self, event)
        try:
            if held.request.method == "OPTIONS":
                await held.release()
            elif self.keeper:
                async with self._one_at_a_time:
                    await self.keeper(held)
        finally:
            if not held.released:
                await held.abort()

    def _began(self, event: Mapping[str, Any]) -> None:
        if listener := self.listeners.get(event["requestId"]):
            listener.began(event["response"]["status"], _lower(event["response"]["headers"]))

    def _raw_headers(self, event: Mapping[str, Any]) -> None:
        if (then := self.redirected.pop(event["requestId"], None)) and event["statusCode"] in range(300, 400):
            then(_lower(event["headers"]).get("location", ""))

    def _heard(self, event: Mapping[str, Any]) -> None:
        if (listener := self.listeners.get(event["requestId"])) and event.get("data"):
            listener.heard(b64decode(event["data"]))

    def _ended(self, event: Mapping[str, Any], *, whole: bool) -> None:
        if listener := self.listeners.pop(event["requestId"], None):
            listener.ended(whole=whole)
