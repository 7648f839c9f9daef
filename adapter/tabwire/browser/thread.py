"""The conversation that a page shows."""

from tabwire.browser.ladder import Ladder, PagePart
from tabwire.browser.tab import Tab, script
from tabwire.contract.errors import Reason, Refusal, changed

_STEPS = script(__file__, "thread.js")
_RESTORE_SECONDS = 2
_MARGIN = 32
# In a narrow window, these can lie over the column.
_HIDDEN = ":is(nav, aside, header, [role=navigation], [role=banner]) { opacity: 0 !important }"


class CannotMove(Refusal):
    def __init__(self) -> None:
        super().__init__(Reason.PAGE_NOT_FOUND, "The page does not move to another conversation.")


class Thread(PagePart):
    def __init__(self, tab: Tab, ladder: Ladder) -> None:
        super().__init__(tab, ladder, _STEPS)

    async def go(self, path: str, *, from_conversation: bool) -> None:
        if not await self._step("go", path=path, fromConversation=from_conversation):
            raise CannotMove

    async def blank(self, path: str, *, outwait: bool) -> None:
        """Show a fresh chat. With `outwait`, first give the page time to reopen an old one."""
        if not await self._step("blank", path=path, waitMs=_RESTORE_SECONDS * 1000 * outwait):
            raise changed("new_chat", "the page stays in an old conversation")

    async def shows(self, seconds: float, clue: str = "") -> bool:
        """Whether the conversation's messages, or else the text `clue`, appear in time."""
        return bool(await self._step("shows", clue=clue, seconds=seconds))

    async def png(self) -> bytes:
        """The conversation, and nothing else. With no composer to measure by there is no picture, never a wider one."""
        await self._tab.draw()
        if not (column := await self._step("column", margin=_MARGIN)):
            raise changed("composer", "the page shows no composer to crop the picture by")
        async with self._tab.acting() as page:
            return await page.screenshot(clip=column, style=_HIDDEN, scale="css")
