"""What a caller is shown of a turn and its repairs: text only once it is sure to be part of the answer."""

from tabwire.contract.answer import Answer as Fold
from tabwire.contract.events import Event, SendResult, TextDelta, TextReplaced, ThinkingDelta, Waiting
from tabwire.hosts.http.completion.calls.reader import CallReader
from tabwire.hosts.http.completion.judging import Judged
from tabwire.hosts.http.completion.pieces import Delta
from tabwire.hosts.http.completion.question import Question
from tabwire.hosts.http.completion.stops import StopAt


class Showing(Fold):
    def __init__(self, question: Question) -> None:
        super().__init__()
        self._question = question
        self._live = question.stream and not (question.json or question.must_call)
        # What stays of a first reply that was unfit, since a stream cannot take it back.
        self._kept: str | None = None
        self._begin()

    def piece_of(self, event: Event) -> Waiting | Delta | None:
        if isinstance(event, Waiting):
            return event
        if isinstance(event, ThinkingDelta):
            return Delta("thinking", event.text)
        if isinstance(event, TextDelta | TextReplaced):
            if not self._live:
                return None
            if isinstance(event, TextReplaced):
                self._begin()
            prose = self._stop.feed(self._reader.feed(event.text) if self._question.tools else event.text)
            event = type(event)(text=prose)
        text = "" if isinstance(event, SendResult) else self.take(event)
        return Delta("text", text) if text else None

    def set_aside(self, prose: str) -> None:
        """The reply was unfit, and the model is being asked again."""
        if self._kept is None:
            self._kept, self._live = prose if self._live else "", False
        self.sources.clear()

    def whole_text(self, judged: Judged) -> str:
        """What the model says beside a corrected call is about the correction, which the caller never saw."""
        if self._kept is None:
            return judged.text
        if judged.calls:
            return self._kept
        return self._kept + ("\n\n" if self._kept and not self._kept.endswith("\n") else "") + judged.text

    def rest(self, result: SendResult, text: str) -> Delta | None:
        rest = self.take(result.model_copy(update={"text": text}))
        return Delta("text", rest) if rest else None

    def _begin(self) -> None:
        self._reader, self._stop = CallReader(), StopAt(self._question.stops)
