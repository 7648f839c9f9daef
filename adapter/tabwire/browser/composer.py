"""The site's own composer: its text, and whatever sends and stops it."""

from tabwire.browser.ladder import Ladder, PagePart, Rung, unless
from tabwire.browser.tab import Tab, script
from tabwire.contract.errors import Reason, Refusal, changed

_STEPS = script(__file__, "composer.js")
# A site may keep a finished answer's channel open.
_BUSY_SECONDS = 1


class Composer(PagePart):
    def __init__(self, tab: Tab, ladder: Ladder) -> None:
        super().__init__(tab, ladder, _STEPS)
        self._ways = [self._by_selector, self._by_enter, self._by_change]

    async def ready(self) -> None:
        """Wait for exactly one composer, with no answer still coming."""
        await self._tab.wire.until_quiet(_BUSY_SECONDS)
        found = await self._step("ready", seconds=self._ladder.page_seconds)
        if found.get("challenge"):
            raise Refusal(Reason.VERIFICATION_REQUIRED, "The page is showing a human check.")
        if "candidates" in found:
            raise _no_single("composer", "nothing to write in", found["candidates"])
        if found["dialog"]:
            await self._key("Escape")

    async def fill(self, text: str) -> None:
        """Replace whatever the composer holds."""
        if not await self._step("fill", text=text):
            # The page is drawing its composer anew.
            await self.ready()
            await self._step("fill", text=text)

    async def learn_send(self) -> None:
        """Call this before attaching a file."""
        await self._step("learnSend")

    async def send(self) -> None:
        """Returns once the page has taken the text. Should two ways both work, the gate stops the second."""
        leaving = self._tab.wire.leaving
        leaving.clear()
        for way in self._ways:
            if await unless(leaving, way()) or leaving.is_set():
                if way == self._by_change:
                    self._ways = [self._by_change, self._by_selector, self._by_enter]
                return
        raise changed("send", "neither Enter nor a button in the composer's box sends the text")

    async def rehearse_send(self) -> Rung:
        """After a `fill`, which rung `send` would take. Nothing is pressed."""
        if await self._step("bySelector", rehearsing=True):
            return (await self.rungs())["send"]
        return Rung.BEHAVIOUR

    async def refocus(self) -> None:
        """Tell the page, as a click into the composer does, that another message may follow."""
        await self._step("refocus", again=False)

    async def stop(self) -> None:
        if self._tab.wire.listeners:
            await self._step("stop", again=False)

    async def _by_selector(self) -> bool:
        return bool(await self._step("bySelector", again=False))

    async def _by_enter(self) -> bool:
        if not await self._step("focus"):
            await self.ready()
            if not await self._step("focus"):
                return False
        await self._key("Enter")
        return bool(await self._step("entered", again=False))

    async def _by_change(self) -> bool:
        candidates = await self._step("aim", again=False)
        if len(candidates) > 1:
            raise _no_single("send", "no send button", candidates)
        return bool(candidates and await self._step("fire", again=False))


def _no_single(name: str, none: str, candidates: list[str]) -> Refusal:
    several = f"{len(candidates)} equally likely ones: {' and '.join(candidates[:4])}"
    return changed(name, f"the page has {several if candidates else none}")
