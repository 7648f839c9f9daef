"""Asking a page what its selectors find, and what its composer looks like."""

from collections.abc import Mapping
from contextlib import suppress

from playwright.async_api import Error

from tabwire.browser.tab import Tab, script

_SURVEY = script(__file__, "survey.js")
_OUTLINE = script(__file__, "outline.js")
# `Composer` gives these to Playwright, which has pseudo-classes of its own. The page's scripts get the rest.
_PLAYWRIGHTS = ("upload_menu", "upload_item", "file_input")


async def composer_outline(tab: Tab) -> str:
    return str(await tab.run(_OUTLINE, None))


class Survey:
    def __init__(self, tab: Tab, selectors: Mapping[str, str], seconds: float) -> None:
        self._tab = tab
        self._selectors = selectors
        self._seconds = seconds

    async def is_valid(self, name: str) -> bool:
        if name not in _PLAYWRIGHTS:
            return await self._ask("valid", name)
        async with self._tab.acting() as page:
            with suppress(Error):
                await page.locator(self._selectors[name]).count()
                return True
        return False

    async def shows(self, name: str, *, also: str | None = None) -> bool:
        """Right now. With `also`, only an element that this other selector finds too."""
        return await self._ask("shows", name, also=also and self._selectors[also])

    async def appears(self, name: str, *, visible: bool = True) -> bool:
        async with self._tab.acting(2 * self._seconds) as page:
            found = page.locator(self._selectors[name])
            first = (found.filter(visible=True) if visible else found).first
            with suppress(Error):
                await first.wait_for(state="attached", timeout=self._seconds * 1000)
                return True
        return False

    async def open_menu(self, name: str) -> None:
        async with self._tab.acting(2 * self._seconds) as page:
            await page.keyboard.press("Escape")
            with suppress(Error):
                await page.locator(self._selectors[name]).filter(visible=True).first.click(timeout=self._seconds * 1000)

    async def _ask(self, question: str, name: str, also: str | None = None) -> bool:
        return bool(
            await self._tab.run(_SURVEY, {"question": question, "selector": self._selectors[name], "also": also})
        )
