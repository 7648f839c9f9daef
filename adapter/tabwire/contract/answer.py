"""The fold of a turn's events into an answer. Standard library only: the subprocess uses it."""

from types import SimpleNamespace

from tabwire.contract.append_only import AppendOnly

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from tabwire.contract.events import Citation, Event, Media


class Answer:
    """Gathers what comes beside the text, and turns the text into pieces for a reader that cannot take any back."""

    def __init__(self) -> None:
        self.sources: list[Citation] = []
        self.images: list[Media] = []
        self._text = AppendOnly()

    @property
    def distinct_sources(self) -> list[Citation]:
        """One source can be cited at several places."""
        return list({source.url: source for source in self.sources}.values())

    def take(self, event: Event) -> str:
        """The text that this event adds to what has been shown."""
        return self._take(event.event, event)

    def take_json(self, name: str, data: dict[str, Any]) -> str:
        return self._take(name, SimpleNamespace(**{"path": None, "url": None} | data))

    def _take(self, name: str, event: Any) -> str:
        match name:
            case "text.delta":
                return self._text.delta(event.text)
            case "text.replaced":
                return self._text.replaced(event.text)
            case "citation":
                self.sources.append(event)
            case "media":
                self.images.append(event)
            # A result without a finish, as when the daemon has died, takes nothing back.
            case "send.result" if event.finish:
                return self._text.final(event.text)
        return ""
