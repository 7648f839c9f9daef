"""Each selector, tried on a blank chat in the state in which a turn would need it."""

import asyncio

from tabwire.browser.survey import Survey
from tabwire.contract.errors import Reason, Refusal, changed
from tabwire.core.service import SiteTab
from tabwire.doctor.checks import Check, Verdict, ok, skipped
from tabwire.doctor.fixes import Fixes

# Typed into the composer and removed again. The tab's gate stays shut.
REHEARSAL = "tabwire doctor"
# Without the others, only modes or files fail.
_ESSENTIAL = ("composer", "send", "disabled", "busy", "message", "challenge")
_MENUS = {"mode_item": "mode_button", "upload_item": "upload_menu"}
_ALWAYS_SHOWN = ("toggle", *_MENUS.values())
_FOUND = "It finds its element."


class SelectorChecks:
    def __init__(self, seat: SiteTab, fixes: Fixes, *, needed: bool) -> None:
        """`needed` is false for a profile none of whose routes uses the composer."""
        self._driver = seat.driver
        self._names = list(seat.driver.selectors)
        self._survey = Survey(seat.tab, seat.driver.selectors, seat.driver.profile.step_seconds)
        self._fixes = fixes
        self._needed = needed
        self._checks: dict[str, Check] = {}

    async def run(self, conversation: SiteTab | None) -> list[Check]:
        """`conversation` shows one that has messages."""
        for name in self._names:
            if not await self._survey.is_valid(name):
                self._fail(name, "this is not a valid selector:")
        await asyncio.gather(self._blank_chat(), self._messages(conversation))
        return [self._checks.get(name) or self._skip(name, "It needs another selector first.") for name in self._names]

    async def _blank_chat(self) -> None:
        survey = self._survey
        await asyncio.gather(
            *(self._look_for(name, survey) for name in ("composer", *_ALWAYS_SHOWN)),
            self._look_for("file_input", survey, visible=False),
        )
        if self._open("challenge"):
            if await survey.shows("challenge"):
                human_check = Refusal(Reason.VERIFICATION_REQUIRED, "The page is showing a human check.")
                self._checks["challenge"] = self._fixes.of("selector challenge", human_check)
                return
            self._pass("challenge", "It is valid, and no human check is showing.")
        if self._passed("composer") and all(map(self._open, ("send", "disabled", "busy"))):
            await self._type()
        if self._open("toggle_on") and self._passed("toggle"):
            on = await survey.shows("toggle", also="toggle_on")
            self._pass("toggle_on", _FOUND if on else "It is valid. No toggle is on to try it on.")
        for item, button in _MENUS.items():
            if self._open(item) and self._passed(button):
                await survey.open_menu(button)
                await self._look_for(item, survey)

    async def _type(self) -> None:
        """Some pages have a send button only while there is text to send."""
        composer, survey = self._driver.composer, self._survey
        try:
            await composer.ready()
        except Refusal:
            if not await survey.shows("busy"):
                raise
            return self._fail("busy", "no answer is being written, yet the page has something at the selector")
        self._pass("busy", "It is valid, and finds nothing on an idle page.")
        idle = await survey.shows("send", also="disabled")
        try:
            await composer.fill(REHEARSAL, idle=True)
        except Refusal as refusal:
            if refusal.step != "send":
                raise
            self._fail("send")
            if await survey.shows("send", also="disabled"):
                self._fail("disabled", "with text to send, the send button still matches the selector")
        else:
            self._pass("send", "It finds a button that is live once there is text.")
            self._pass("disabled", _FOUND if idle else "It is valid, and does not match the live send button.")
        await composer.ready()
        return None

    async def _messages(self, conversation: SiteTab | None) -> None:
        if conversation:
            survey = Survey(conversation.tab, self._driver.selectors, self._driver.profile.step_seconds)
            await self._look_for("message", survey, visible=False)
        elif self._open("message"):
            self._skip("message", "It is valid. There is no conversation to try it on.")

    async def _look_for(self, name: str, survey: Survey, *, visible: bool = True) -> None:
        if self._open(name):
            if await survey.appears(name, visible=visible):
                self._pass(name, _FOUND)
            else:
                self._fail(name)

    def _open(self, name: str) -> bool:
        return name in self._names and name not in self._checks

    def _passed(self, name: str) -> bool:
        return name in self._checks and self._checks[name].verdict is Verdict.OK

    def _pass(self, name: str, detail: str) -> None:
        override = self._driver.profile.selectors.get(name)
        self._checks[name] = ok(f"selector {name}", f"{detail} Overridden: {override}" if override else detail)

    def _skip(self, name: str, why: str) -> Check:
        self._checks[name] = skipped(f"selector {name}", why)
        return self._checks[name]

    def _fail(self, name: str, what: str = "the page has nothing usable at the selector") -> None:
        verdict = Verdict.FAILED if self._needed and name in _ESSENTIAL else Verdict.WARNING
        refusal = changed(name, f"{what} {self._driver.selectors[name]}")
        self._checks[name] = self._fixes.of_selector(f"selector {name}", refusal, verdict)
