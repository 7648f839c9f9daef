"""What `tabwire chat` shows: Markdown rendered on a terminal, and the exact text anywhere else."""

from collections.abc import AsyncIterator
from contextlib import AbstractContextManager, closing

from rich.console import Console
from rich.text import Text

from tabwire.cli.ask_screen import notes_on
from tabwire.cli.markdown import LiveAnswer, print_markdown
from tabwire.cli.terminal import printable, write_text
from tabwire.contract import events
from tabwire.contract.results import History

_RECAP_MESSAGES = 6
_ENDINGS = {
    events.Finish.CANCELLED: "Stopped.",
    events.Finish.FILTERED: "The site withdrew or refused its answer.",
}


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
        with closing(LiveAnswer(self._asides)) as live:
            async for event in stream:
                live.take(event.event, event.model_dump(mode="json"))
        assert isinstance(event, events.SendResult)
        self._show(event.text)
        for note in notes_on(live.answer):
            self.note(note)
        if trouble := _ENDINGS.get(event.finish) if event.finish in _ENDINGS else event.message:
            self.note(trouble, "yellow")
        return event

    def _show(self, text: str) -> None:
        if text and self._answers.is_terminal:
            print_markdown(self._answers, text)
            self._answers.print()
        elif text:
            write_text(f"{text}\n")
