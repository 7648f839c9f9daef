"""The ladder by which a control is found: the profile's override, a known selector, then behaviour."""

import asyncio
import json
from collections.abc import Awaitable, Mapping
from dataclasses import dataclass
from enum import StrEnum
from typing import Any

from tabwire.browser.tab import Tab, script

_CONTROLS = script(__file__, "controls.js")
STEP = script(__file__, "step.js")
# Writing two million characters into a rich editor takes this long on a slow machine.
_SLOWEST_STEP_SECONDS = 120


class Rung(StrEnum):
    OVERRIDE = "override"
    KNOWN = "known"
    BEHAVIOUR = "behaviour"


@dataclass(frozen=True)
class Ladder:
    overrides: Mapping[str, str]
    known: Mapping[str, str]
    # For the page to show its composer or a conversation, and for any other control.
    page_seconds: float
    step_seconds: float

    def expression(self, steps: str) -> str:
        """Makes, in a page, the object whose steps the script `steps` defines."""
        selectors = {Rung.OVERRIDE: dict(self.overrides), Rung.KNOWN: dict(self.known)}
        return f"({steps}\n)(({_CONTROLS}\n)({json.dumps(selectors)}))"


class PagePart:
    """One part of a page, worked by a script that keeps its state there, out of the page's reach."""

    def __init__(self, tab: Tab, ladder: Ladder, steps: str) -> None:
        self._tab = tab
        self._ladder = ladder
        self._expression = ladder.expression(steps)

    async def rungs(self) -> dict[str, Rung]:
        """How each control that has been needed so far was found."""
        return {name: Rung(rung) for name, rung in (await self._step("rungs")).items()}

    async def _step(self, step: str, *, seconds: float | None = None, again: bool = True, **given: object) -> Any:
        seconds = self._ladder.step_seconds if seconds is None else seconds
        argument = given | {"step": step, "ms": seconds * 1000}
        limit = seconds + _SLOWEST_STEP_SECONDS
        return await self._tab.run(STEP, argument, kept=self._expression, seconds=limit, again=again)

    async def _key(self, key: str) -> None:
        async with self._tab.acting() as page:
            await page.keyboard.press(key)


async def unless(event: asyncio.Event, work: Awaitable[Any]) -> Any:
    """The result of `work`, which is given up, for None, as soon as `event` is set."""
    working, waiting = asyncio.ensure_future(work), asyncio.create_task(event.wait())
    try:
        await asyncio.wait((working, waiting), return_when=asyncio.FIRST_COMPLETED)
        return working.result() if working.done() else None
    finally:
        working.cancel()
        waiting.cancel()
