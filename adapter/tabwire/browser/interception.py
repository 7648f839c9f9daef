"""Where Chrome holds the requests that a gate must see: in the whole browser if we launched it, else in each tab."""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from contextlib import suppress
from typing import Any

from playwright.async_api import CDPSession, Error

from tabwire.browser.tab import Tab
from tabwire.browser.wire import Held, Wire


async def intercept(cdp: CDPSession, urls: Sequence[str], decide: Callable[[Held], Awaitable[None]]) -> None:
    """Hold every request to `urls` that `cdp` sees. One that `decide` does not release is aborted."""

    async def paused(event: Mapping[str, Any]) -> None:
        held, request = Held(event), {"requestId": event["requestId"]}
        try:
            await decide(held)
        finally:
            # The request may be gone already: the page can cancel it, and the tab can be lost, at any moment.
            with suppress(Error):
                if held.released:
                    await cdp.send("Fetch.continueRequest", request | ({"url": held.url} if held.url else {}))
                else:
                    await cdp.send("Fetch.failRequest", request | {"errorReason": "Aborted"})

    cdp.on("Fetch.requestPaused", paused)
    await cdp.send("Fetch.enable", {"patterns": [{"urlPattern": url} for url in urls]})


class Senders:
    """Who may send from a browser that we launched. No worker may: it would pass a tab's own interception."""

    def __init__(self, browser: CDPSession) -> None:
        self._browser = browser
        # By target id, every tab that has been ours. One that is closing must not pass for the person's.
        self._wires: dict[str, Wire | None] = {}

    def admit(self, tab: Tab) -> None:
        self._wires[tab.target_id] = tab.wire
        tab.page.on("close", lambda _: self._wires.update({tab.target_id: None}))

    async def decide(self, held: Held) -> None:
        if wire := self._wires.get(held.frame_id):
            await wire.decide(held)
        elif held.request.method != "POST" or await self._is_the_persons(held.frame_id):
            held.release()

    async def _is_the_persons(self, frame_id: str) -> bool:
        """They may send by hand in a tab of their own, for instance to pass a human check."""
        with suppress(Error):
            targets = (await self._browser.send("Target.getTargets"))["targetInfos"]
            pages = {target["targetId"] for target in targets if target["type"] == "page"}
            return frame_id in pages and frame_id not in self._wires
        return False
