"""A shared or service worker sends past a tab's gate, so a browser that we launched gets a second one."""

from collections.abc import Container, Mapping, Sequence
from contextlib import suppress
from typing import Any

from playwright.async_api import CDPSession, Error

from tabwire.browser.wire import patterns


async def stop_workers_sending(cdp: CDPSession, urls: Sequence[str], our_tabs: Container[str]) -> None:
    async def from_a_page(frame_id: str) -> bool:
        if frame_id in our_tabs:
            return True
        # The person may send by hand in a tab of their own, for instance to pass a human check.
        targets = (await cdp.send("Target.getTargets"))["targetInfos"]
        return any(target["targetId"] == frame_id and target["type"] == "page" for target in targets)

    async def paused(event: Mapping[str, Any]) -> None:
        request = {"requestId": event["requestId"]}
        with suppress(Error):
            if event["request"]["method"] != "POST" or await from_a_page(event.get("frameId", "")):
                await cdp.send("Fetch.continueRequest", request)
            else:
                await cdp.send("Fetch.failRequest", request | {"errorReason": "Aborted"})

    cdp.on("Fetch.requestPaused", paused)
    await cdp.send("Fetch.enable", patterns(urls))
