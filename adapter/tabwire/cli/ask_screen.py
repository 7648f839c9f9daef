"""What `tabwire ask` shows. The answer goes to standard output; everything else to standard error."""

from tabwire.cli.progress import Progress
from tabwire.cli.terminal import tell, write_text
from tabwire.contract.answer import Answer

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


def notes_on(answer: Answer) -> list[str]:
    sources = [f"Source: {source.title} <{source.url}>" for source in answer.distinct_sources]
    return sources + [f"Image: {image.path or image.url}" for image in answer.images]


class PlainScreen:
    """The exact text, as it comes."""

    def __init__(self) -> None:
        self._progress = Progress("Waiting for the answer")
        self._answer = Answer()
        self._mid_line = False

    def show(self, event: str, data: dict[str, Any]) -> None:
        if text := self._answer.take_json(event, data):
            self._progress.end()
            write_text(text)
            self._mid_line = not text.endswith("\n")
        elif event == "run.waiting":
            self._progress.waiting(data)
        elif event == "thinking.delta":
            self._progress.now("Thinking")

    def close(self) -> None:
        self._progress.end()
        write_text("\n" * self._mid_line)
        for note in notes_on(self._answer):
            tell(note)


class MarkdownScreen:
    def __init__(self) -> None:
        from rich.console import Console

        from tabwire.cli.markdown import LiveAnswer

        self._console = Console()
        self._live = LiveAnswer(self._console)
        self.show = self._live.take

    def close(self) -> None:
        from tabwire.cli.markdown import print_markdown

        self._live.close()
        print_markdown(self._console, self._live.text)
        for note in notes_on(self._live.answer):
            tell(note)
