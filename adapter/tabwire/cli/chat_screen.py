"""What `tabwire chat` shows: Markdown rendered on a terminal, and the exact text anywhere else."""

from collections.abc import AsyncIterator
from contextlib import AbstractContextManager

from markdown_it import MarkdownIt
from rich.console import Console, ConsoleOptions, RenderResult
from rich.live import Live
from rich.markdown import Markdown
from rich.segment import SegmentLines
from rich.spinner import Spinner
from rich.text import Text

from tabwire.cli.progress import WAITS
from tabwire.cli.terminal import printable, write_text
from tabwire.contract import events
from tabwire.contract.results import History

_RECAP_MESSAGES = 6
# More than a screen holds. Rendering only this much keeps each refresh as cheap as the first.
_PREVIEW_CHARACTERS = 6000
# With HTML on, as rich has it, an answer's tags would vanish.
_PARSER = MarkdownIt("commonmark", {"html": False}).enable(["strikethrough", "table"])
_ENDINGS = {
    events.Finish.CANCELLED: "Stopped.",
    events.Finish.FILTERED: "The site withdrew or refused its answer.",
}


def _rendered(text: str) -> Markdown:
    # A link shows its address, so that its words cannot pass for another.
    markdown = Markdown("", hyperlinks=False, code_theme="ansi_dark")
    markdown.parsed = _PARSER.parse(printable(text))
    return markdown


class _Preview:
    """The end of the answer so far, as much as fits the screen, over a sign of life."""

    def __init__(self) -> None:
        self.pieces: list[str] = []
        self.spinner = Spinner("dots", "Waiting for the answer", style="dim")

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        text = "".join(self.pieces)
        cut = max(0, len(text) - _PREVIEW_CHARACTERS)
        in_code = text.count("```", 0, cut) % 2
        lines = console.render_lines(_rendered("```\n" * in_code + text[cut:]), options, pad=False) if text else []
        yield SegmentLines(lines[-max(1, console.height - 2) :], new_lines=True)
        yield self.spinner


class Screen:
    def __init__(self) -> None:
        self._answers = Console()
        self._asides = Console(stderr=True)

    def note(self, text: str, style: str = "dim") -> None:
        self._asides.print(Text(printable(text), style), soft_wrap=True)

    def waiting(self, doing: str) -> AbstractContextManager[object]:
        return self._asides.status(doing)

    def recap(self, history: History) -> None:
        if history.notice:
            self.note(history.notice)
        if (earlier := len(history.messages) - _RECAP_MESSAGES) > 0:
            self.note(f"({earlier} earlier messages: tabwire history shows them all)")
        for message in history.messages[-_RECAP_MESSAGES:]:
            if message.role == "user":
                self.note(f"> {message.text}", "bold")
            else:
                self._show(message.text)

    async def answer(self, stream: AsyncIterator[events.Event]) -> events.SendResult:
        """The preview is erased at the end, so text that the site takes back leaves the screen too."""
        preview, notes = _Preview(), []
        with Live(preview, console=self._asides, transient=True, refresh_per_second=8, redirect_stdout=False):
            async for event in stream:
                match event:
                    case events.Waiting():
                        preview.spinner.update(text=WAITS[event.reason])
                    case events.ThinkingDelta():
                        preview.spinner.update(text="Thinking")
                    case events.TextDelta():
                        preview.pieces.append(event.text)
                        preview.spinner.update(text="Answering")
                    case events.TextReplaced():
                        preview.pieces = [event.text]
                    case events.Citation():
                        notes.append(f"Source: {event.title} <{event.url}>")
                    case events.Media():
                        notes.append(f"Image: {event.path or event.url}")
            preview.pieces = []
        assert isinstance(event, events.SendResult)
        self._show(event.text)
        for note in notes:
            self.note(note)
        if trouble := _ENDINGS.get(event.finish) if event.finish in _ENDINGS else event.message:
            self.note(trouble, "yellow")
        return event

    def _show(self, text: str) -> None:
        if text and self._answers.is_terminal:
            self._answers.print(_rendered(text), "")
        elif text:
            write_text(f"{text}\n")
