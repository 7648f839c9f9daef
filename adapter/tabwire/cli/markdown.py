"""An answer on a terminal: Markdown, rendered while it arrives."""

from typing import Any

from markdown_it import MarkdownIt
from rich.console import Console, ConsoleOptions, RenderResult
from rich.live import Live
from rich.markdown import Markdown
from rich.segment import Segment, SegmentLines
from rich.spinner import Spinner
from rich.text import Text

from tabwire.cli.progress import ERASE_LINE, waiting_for
from tabwire.cli.terminal import printable
from tabwire.contract.answer import Answer

# More than a screen holds. Rendering only this much keeps each refresh as cheap as the first.
_PREVIEW_CHARACTERS = 6000
# With HTML on, as rich has it, an answer's tags would vanish.
_PARSER = MarkdownIt("commonmark", {"html": False}).enable(["strikethrough", "table"])


def _rendered(text: str) -> Markdown:
    # A link shows its address, so that its words cannot pass for another.
    markdown = Markdown("", hyperlinks=False, code_theme="ansi_dark")
    markdown.parsed = _PARSER.parse(printable(text))
    for token in (child for block in markdown.parsed for child in block.children or ()):
        # The sites show a single line end as one, and models write for that.
        token.type = token.type.replace("softbreak", "hardbreak")
    return markdown


def print_markdown(console: Console, text: str) -> None:
    """Without the spaces that rich fills each line with, which would be copied along."""
    if not text:
        return
    lines = [Text.assemble(*((part.text, part.style or "") for part in line)) for line in _lines_of(console, text)]
    for line in lines:
        line.rstrip()
    # The terminal's echo of a Ctrl-C may be on this line.
    console.file.write(ERASE_LINE)
    console.print(*lines, sep="\n", soft_wrap=True)


def _lines_of(console: Console, text: str) -> list[list[Segment]]:
    return console.render_lines(_rendered(text), pad=False)


class LiveAnswer:
    """The end of the answer so far, over a sign of life. It is erased at the end, with any text that was taken back."""

    def __init__(self, console: Console) -> None:
        self.answer = Answer()
        self._pieces: list[str] = []
        self._closed = False
        self._spinner = Spinner("dots", "Waiting for the answer", style="dim")
        # A hidden cursor would stay hidden if the command were killed.
        self._live = Live(self, console=console, transient=True, refresh_per_second=8, redirect_stdout=False)
        self._live.start(refresh=True)
        console.show_cursor(True)

    @property
    def text(self) -> str:
        return "".join(self._pieces)

    def take(self, event: str, data: dict[str, Any]) -> None:
        self.answer.take_json(event, data)
        if event == "run.waiting":
            self._spinner.update(text=waiting_for(data))
        elif event == "thinking.delta":
            self._spinner.update(text="Thinking")
        elif event == "text.delta":
            self._pieces.append(data["text"])
            self._spinner.update(text="Answering")
        elif event == "text.replaced" or data.get("finish"):
            self._pieces = [data["text"]]

    def close(self) -> None:
        self._closed = True
        self._live.stop()

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        text = "" if self._closed else self.text
        cut = max(0, len(text) - _PREVIEW_CHARACTERS)
        in_code = text.count("```", 0, cut) % 2
        lines = _lines_of(console, "```\n" * in_code + text[cut:]) if text else []
        yield SegmentLines(lines[-max(1, console.height - 2) :], new_lines=True)
        yield self._spinner
