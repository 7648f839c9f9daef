"""A picture of the conversation, and of nothing else that the page shows."""

from collections.abc import Mapping

from tabwire.browser.tab import Tab, script
from tabwire.contract.errors import changed

_COLUMN = script(__file__, "column.js")
_MARGIN = 32
# In a narrow window, these can lie over the column.
_HIDDEN = ":is(nav, aside, header, [role=navigation], [role=banner]) { opacity: 0 !important }"


async def conversation_png(tab: Tab, selectors: Mapping[str, str]) -> bytes:
    """With no composer to measure by there is no picture, never a wider one."""
    column = await tab.run(_COLUMN, {"selectors": dict(selectors), "margin": _MARGIN})
    if not column:
        raise changed("composer", "the page shows no composer to crop the picture by")
    async with tab.acting() as page:
        return await page.screenshot(clip=column, style=_HIDDEN, scale="css")
