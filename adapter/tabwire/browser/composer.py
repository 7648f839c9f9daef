"""The site's own composer: its text, its mode picker, its file input and its send button."""

import asyncio
from collections.abc import Awaitable, Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from playwright.async_api import ElementHandle, Error, FilePayload, Locator, Response

from tabwire.browser.tab import Tab, script
from tabwire.contract.errors import Reason, Refusal, changed

_SCRIPT = script(__file__, "composer.js")
_FILL_SECONDS = 120
_UPLOAD_SECONDS = 300


@dataclass(frozen=True)
class Upload:
    name: str
    media_type: str
    source: Path | bytes


def upload_refused(detail: str) -> Refusal:
    return Refusal(Reason.SITE_ERROR, f"The site did not accept an attached file ({detail}).")


class Composer:
    """Needs the selectors `composer`, `send`, `disabled`, `busy` and `message`; the others are optional."""

    def __init__(self, tab: Tab, selectors: Mapping[str, str], seconds: float, *, continuing: bool) -> None:
        self._tab = tab
        self._selectors = selectors
        self._seconds = seconds
        self._common = {"selectors": dict(selectors), "ms": seconds * 1000, "continuing": continuing}

    async def ready(self, mode_labels: Sequence[str] = ()) -> None:
        """Wait for an idle, empty composer, and choose the mode that has one of `mode_labels`.

        A page without a mode menu is left alone: the gate checks the mode in any case.
        """
        if await self._step("ready", labels=list(mode_labels)) == "other mode":
            async with self._tab.acting():
                await self._click("mode_button", ())
                await self._click("mode_item", mode_labels)

    async def menu(self) -> list[str]:
        """The labels in the mode menu, which is left open."""
        if await self._step("ready", labels=["\0"]) != "other mode":
            return []
        async with self._tab.acting():
            await self._click("mode_button", ())
        return list(await self._tab.run(_SCRIPT, self._common | {"step": "menu"}))

    async def fill(self, text: str, *, idle: bool = False, focus: bool = False) -> None:
        """Replace whatever the composer holds. With `idle`, `ready` has been awaited already."""
        await self._step("fill", text=text, idle=idle, focus=focus)

    async def click_send(self) -> None:
        await self._step("click")

    async def press_enter(self) -> None:
        """After a `fill` with `focus`."""
        async with self._tab.acting() as page:
            await page.keyboard.press("Enter")
        # A blinking caret would keep an idle browser drawing.
        await self._step("blur")

    async def click_stop(self) -> None:
        await self._step("stop")

    async def attach(self, upload: Upload, accepted: Callable[[Response], Awaitable[bool]]) -> None:
        """Give the page one file, and wait until `accepted` is true of a response. It raises for a refusal."""
        responses: asyncio.Queue[Response] = asyncio.Queue()

        def listener(response: Response) -> None:
            responses.put_nowait(response)

        async with self._tab.acting(_UPLOAD_SECONDS) as page:
            page.on("response", listener)
            try:
                await self._choose_file(upload)
                while not await accepted(await responses.get()):
                    pass
            finally:
                with suppress(Error):
                    page.remove_listener("response", listener)

    async def _choose_file(self, upload: Upload) -> None:
        source, page, ms = upload.source, self._tab.page, self._seconds * 1000
        file = (
            source
            if isinstance(source, Path)
            else FilePayload(name=upload.name, mimeType=upload.media_type, buffer=source)
        )
        step = "upload_menu" if "upload_menu" in self._selectors else "file_input"
        try:
            if step == "file_input":
                await page.locator(self._selectors[step]).first.set_input_files(file, timeout=ms)
                return
            await self._really_click(page.locator(self._selectors[step]).first)
            step = "upload_item"
            async with page.expect_file_chooser(timeout=ms) as chooser:
                await self._really_click(page.locator(self._selectors[step]).first)
            await (await chooser.value).set_files(file)
        except Error:
            if self._tab.lost:
                raise
            raise self._nothing_at(step) from None

    async def _click(self, name: str, labels: Sequence[str]) -> None:
        """A real click, since menus open on pointer events."""
        argument = self._common | {"step": "find", "name": name, "labels": list(labels)}
        element = (await self._tab.page.evaluate_handle(_SCRIPT, argument)).as_element()
        if not element:
            raise (changed(name, f"the page's menu does not offer '{labels[0]}'") if labels else self._nothing_at(name))
        await self._really_click(element)

    async def _really_click(self, target: ElementHandle | Locator) -> None:
        # A click waits for its target to hold still over two frames, and a tab behind another draws one a second.
        await self._tab.page.bring_to_front()
        await target.click(timeout=self._seconds * 1000)

    async def _step(self, step: str, **arguments: object) -> str | None:
        argument = self._common | arguments | {"step": step}
        failed: str | None = await self._tab.run(_SCRIPT, argument, seconds=_FILL_SECONDS, again=step != "click")
        if failed == "challenge":
            raise Refusal(Reason.VERIFICATION_REQUIRED, "The page is showing a human check.")
        if failed == "busy":
            raise Refusal(Reason.SITE_ERROR, "The page is still writing an earlier answer.")
        if failed and failed in self._selectors:
            raise self._nothing_at(failed)
        return failed

    def _nothing_at(self, name: str) -> Refusal:
        return changed(name, f"the page has nothing usable at the selector {self._selectors[name]}")
