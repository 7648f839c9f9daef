"""Stop sequences. The sites have none, so the text is cut here, with the same result however it arrives."""

from collections.abc import Sequence


class StopAt:
    def __init__(self, stops: Sequence[str]) -> None:
        self.met: str | None = None
        self._stops = stops
        self._held = ""

    def feed(self, text: str) -> str:
        """The text that is certain to come before any stop."""
        if self.met:
            return ""
        text = self._held + text
        # The one that is complete first, as it would be for a model that writes a token at a time.
        if found := [(at + len(stop), at, stop) for stop in self._stops if (at := text.find(stop)) >= 0]:
            _, at, self.met = min(found)
            self._held = ""
            return text[:at]
        safe = min((_start_of_a_part(text, stop) for stop in self._stops), default=len(text))
        self._held = text[safe:]
        return text[:safe]

    def close(self) -> str:
        return self._held


def _start_of_a_part(text: str, stop: str) -> int:
    at = text.find(stop[0], max(0, len(text) - len(stop)))
    while at >= 0 and not stop.startswith(text[at:]):
        at = text.find(stop[0], at + 1)
    return at if at >= 0 else len(text)
