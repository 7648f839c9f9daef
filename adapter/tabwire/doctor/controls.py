"""Which rung finds each control, tried on a blank chat in the state in which a turn would need it."""

import asyncio
from contextlib import suppress

from tabwire.browser.ladder import Rung
from tabwire.browser.tab import Tab, script
from tabwire.contract.errors import Reason, Refusal
from tabwire.doctor.checks import Check, Verdict, ok, skipped
from tabwire.doctor.fixes import Fixes
from tabwire.sites.protocol import Driver

# Typed into the composer and removed again. The tab's gate stays shut.
REHEARSAL = "tabwire doctor"
_OUTLINE = script(__file__, "outline.js")
_INVALID = script(__file__, "valid.js")
_ONLY_AT_TIMES = {
    "disabled": "Send cannot be used",
    "busy": "an answer is being written",
    "challenge": "the site asks for a human check",
    "consent": "the site asks for consent",
    "toggle_on": "a toggle is on",
}
_UPLOADING = ("file_input", "upload_menu", "upload_item")
_FOUND_BY = {Rung.OVERRIDE: "the profile's override", Rung.KNOWN: "the known selector", Rung.BEHAVIOUR: "behaviour"}


async def composer_outline(tab: Tab) -> str:
    return str(await tab.run(_OUTLINE, None))


class ControlChecks:
    def __init__(self, blank: Driver, fixes: Fixes, *, needed: bool) -> None:
        """`needed` is false for a profile none of whose routes uses the composer."""
        self._driver = blank
        self._fixes = fixes
        self._needed = needed
        self._rungs: dict[str, Rung] = {}

    async def run(self, conversation: Driver | None) -> list[Check]:
        """`conversation` is loaded at one that has messages."""
        driver = self._driver
        try:
            await driver.composer.ready()
        except Refusal as refusal:
            if refusal.reason is Reason.VERIFICATION_REQUIRED:
                return [self._fixes.of("selector challenge", refusal)]
            if refusal.step != "composer":
                raise
            verdict = Verdict.FAILED if self._needed else Verdict.WARNING
            return [self._fixes.of_selector("selector composer", refusal, verdict)]
        await asyncio.gather(self._blank_chat(), self._messages(conversation))
        invalid = await driver.tab.run(_INVALID, driver.profile.selectors)
        return [
            self._warn(name, f"this is not a valid selector: {driver.profile.selectors[name]}")
            if name in invalid
            else skipped("selector message", "There is no conversation to try it on.")
            if name == "message" and not conversation
            else self._check(name)
            for name in driver.site.selectors
        ]

    async def _blank_chat(self) -> None:
        driver = self._driver
        with suppress(Refusal):
            await driver.show(None)
        await driver.composer.fill(REHEARSAL)
        self._rungs["send"] = await driver.composer.rehearse_send()
        await driver.composer.fill("")
        with suppress(Refusal):
            await driver.rehearse_modes()
        uploading = await driver.uploader.rehearse()
        if not uploading.keys() & {"file_input", "upload_item"}:
            uploading = dict.fromkeys(_UPLOADING, Rung.BEHAVIOUR) | uploading
        for found in (uploading, *[await part.rungs() for part in (driver.mode_control, driver.composer)]):
            self._rungs = found | self._rungs
        self._rungs["new_chat"] = (await driver.thread.rungs()).get("new_chat", Rung.BEHAVIOUR)

    async def _messages(self, conversation: Driver | None) -> None:
        if conversation:
            await conversation.show(conversation.conversation_id)
            if rung := (await conversation.thread.rungs()).get("message"):
                self._rungs["message"] = rung

    def _check(self, name: str) -> Check:
        profile, title, rung = self._driver.profile, f"selector {name}", self._rungs.get(name)
        if rung is None:
            if name in _ONLY_AT_TIMES:
                return ok(title, f"It shows only when {_ONLY_AT_TIMES[name]}.")
            if name in _UPLOADING:
                return ok(title, "Files go in without it.")
            return self._warn(name, "nothing finds it")
        override = profile.selectors.get(name)
        found = f"found by {_FOUND_BY[rung]}"
        if override and rung is not Rung.OVERRIDE:
            check = self._warn(name, f"the override {override} is stale. Turns go on, since it is {found}")
        elif profile.known_selectors and rung is Rung.BEHAVIOUR:
            check = self._warn(name, f"the known selector is stale. Turns go on, since it is {found}")
        else:
            check = ok(title, f"It is {found}{f': {override}' if override else '.'}")
        return check.model_copy(update={"rung": rung.value})

    def _warn(self, name: str, what: str) -> Check:
        refusal = Refusal(Reason.SITE_CHANGED, f"{what[0].upper()}{what[1:]}.", step=name)
        return self._fixes.of_selector(f"selector {name}", refusal, Verdict.WARNING)
