"""The page's mode control: a menu, or a row of toggles."""

from collections.abc import Mapping, Sequence

from tabwire.browser.ladder import Ladder, PagePart
from tabwire.browser.tab import Tab, script
from tabwire.contract.errors import Reason, Refusal, changed

_STEPS = script(__file__, "modes.js")
type Labels = Mapping[str, Sequence[str]]


class ModeControl(PagePart):
    """A page on which it cannot be found is left alone: the gate checks the mode in any case."""

    def __init__(self, tab: Tab, ladder: Ladder) -> None:
        super().__init__(tab, ladder, _STEPS)

    async def choose(
        self,
        labels: Labels,
        wanted: str,
        *,
        insist: bool,
        patient: bool = True,
        usual: bool = False,
        position: int | None = None,
    ) -> None:
        """Open the menu only if the control shows another mode, or to `insist`. Only `patient` waits for the control.

        In a language that `labels` lacks, a `usual` mode is taken to be set, and the entry is the one at `position`.
        """
        others = await self._step(
            "choose", labels=dict(labels), wanted=wanted, position=position, insist=insist, patient=patient, usual=usual
        )
        if others is None:
            return
        await self._key("Escape")
        if not others:
            raise changed("mode_item", "the mode menu has no entry that is known")
        offered = ", ".join(dict.fromkeys(labels[mode][0] for mode in others))
        raise Refusal(Reason.INVALID_REQUEST, f"The site's menu has no mode '{labels[wanted][0]}', only: {offered}.")

    async def offered(self, labels: Labels) -> list[str]:
        modes: list[str] = await self._step("offered", labels=dict(labels))
        await self._key("Escape")
        return modes

    async def toggle(self, wanted: Sequence[bool]) -> int:
        """Set the toggles, in the page's order. Returns how many it has."""
        return int(await self._step("toggle", wanted=list(wanted)))
