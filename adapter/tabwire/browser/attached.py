"""Our tabs in the owner's browser, which must be told from theirs even after the daemon has died."""

from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from uuid import uuid4
from zlib import crc32

from playwright.async_api import Browser, CDPSession, Error, Page


class Attached:
    """A tab is known by its first URL until its id has been recorded."""

    def __init__(self, browser: Browser, cdp: CDPSession, directory: Path) -> None:
        self._context = browser.contexts[0]
        self._cdp = cdp
        self._record = directory / "tabwire-tabs"
        self._mark = f"about:blank#tabwire-{crc32(bytes(directory)):08x}-"

    async def new_page(self) -> Page:
        url = f"{self._mark}{uuid4()}"
        async with self._context.expect_page(lambda page: page.url == url, timeout=0) as opening:
            await self._cdp.send("Target.createTarget", {"url": url})
        return await opening.value

    def record(self, target_ids: Iterable[str]) -> None:
        self._record.write_text("\n".join(target_ids), encoding="ascii")

    async def close_our_tabs(self) -> None:
        """Detaching would release a held request; closing ends it."""
        recorded = self._record.read_text(encoding="ascii").split() if self._record.exists() else []
        for target in (await self._cdp.send("Target.getTargets"))["targetInfos"]:
            if target["targetId"] in recorded or target["url"].startswith(self._mark):
                with suppress(Error):
                    await self._cdp.send("Target.closeTarget", {"targetId": target["targetId"]})
