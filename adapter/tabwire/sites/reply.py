"""What a site has said so far in answer to one message. Decoders write it; the core reads it."""

from dataclasses import dataclass

from tabwire.contract.errors import Reason, Refusal, changed
from tabwire.contract.events import Citation, Event, Finish, TextDelta, TextReplaced, ThinkingDelta, Title
from tabwire.sites.shapes import encodable, id_at

MAX_ANSWER_CHARACTERS = 8 * 2**20


def no_answer() -> Refusal:
    return Refusal(Reason.SITE_ERROR, "The model gave no answer.")


@dataclass(frozen=True)
class Ack:
    """The site has taken the message."""

    conversation_id: str | None
    message_id: str | None
    # Whether the site calls it the conversation's first message; None where it does not say.
    first: bool | None = None


@dataclass(frozen=True)
class Image:
    url: str
    # For a site whose `url` is only a preview: how it knows the original.
    id: str = ""


class _Growing:
    """Text that is added to in constant time."""

    def __init__(self) -> None:
        self.length = 0
        self._pieces: list[str] = []
        self._half_pair = ""

    def add(self, text: str) -> str:
        text, self._half_pair = self._half_pair + text, ""
        if text and "\ud800" <= text[-1] <= "\udbff":
            text, self._half_pair = text[:-1], text[-1]
        text = encodable(text)
        if self.length + len(text) > MAX_ANSWER_CHARACTERS:
            raise Refusal(
                Reason.SITE_ERROR,
                f"The answer was cut at {MAX_ANSWER_CHARACTERS:,} characters.",
                step="limit",
            )
        self._pieces.append(text)
        self.length += len(text)
        return text

    def __str__(self) -> str:
        self._pieces = ["".join(self._pieces)]
        return self._pieces[0]


class Reply:
    def __init__(self) -> None:
        self.ack: Ack | None = None
        self.reply_id: str | None = None
        self.stop_token: str | None = None
        self.finish: Finish | None = None
        self.error: Refusal | None = None
        # The site has closed the turn: nothing more can change the answer.
        self.over = False
        # A frame was not understood. That is ignored, unless nothing else comes.
        self.puzzled = False
        # The stream was well formed but empty, which is how a site may refuse Chrome's repeat of a stored send.
        self.hollow = False
        # The stream disagrees with itself about the answer, so the site's history must decide.
        self.disputed = False
        self.images: list[Image] = []
        self.sources: list[Citation] = []
        self._unread: str | None = None
        self._text = _Growing()
        self._thinking = _Growing()
        self._said: set[Event] = set()
        self._events: list[Event] = []

    @property
    def text(self) -> str:
        return str(self._text)

    @property
    def thinking(self) -> str:
        """What the site withdraws, it withdraws with its thinking, sources and images."""
        return "" if self.finish is Finish.FILTERED else str(self._thinking)

    @property
    def citations(self) -> list[Citation]:
        """Each source at each of its places; one that has no place, once."""
        placed = {source.url for source in self.sources if source.end is not None}
        unplaced = {source.url: source for source in self.sources if source.url not in placed}
        every = (*(source for source in self.sources if source.end is not None), *unplaced.values())
        return [] if self.finish is Finish.FILTERED else list(dict.fromkeys(every))

    @property
    def progress(self) -> int:
        return self._text.length + self._thinking.length

    def append(self, text: str) -> None:
        if piece := self._text.add(text):
            self._events.append(TextDelta(text=piece))

    def think(self, text: str) -> None:
        if piece := self._thinking.add(text):
            self._events.append(ThinkingDelta(text=piece))

    def replace(self, text: str) -> bool:
        """Set the whole answer. True if that took back text which was already given."""
        text, before = encodable(text), self.text
        if text.startswith(before):
            self.append(text[len(before) :])
            return False
        self._text = _Growing()
        self._events.append(TextReplaced(text=self._text.add(text)))
        return True

    def rethink(self, text: str) -> None:
        """Set the whole thinking. It has no replace event, so a rewrite shows only in the result."""
        text, before = encodable(text), str(self._thinking)
        if text.startswith(before):
            self.think(text[len(before) :])
        elif not before.startswith(text):
            self._thinking = _Growing()
            self._thinking.add(text)

    def cite(self, url: str, title: str, place: tuple[int, int] | None = None) -> None:
        if url.startswith(("http://", "https://")):
            start, end = place or (None, None)
            self.sources.append(Citation(url=encodable(url), title=encodable(title), start=start, end=end))

    def cannot_read(self, kind: object) -> None:
        """The answer holds content of the site's type `kind`, which is lost to the caller."""
        self._unread = self._unread or id_at(kind) or "unknown"

    def conclude(self, finish: Finish) -> None:
        """The site has said how the answer ends. One that was not wholly read is not complete."""
        self.finish = finish
        if finish is Finish.FILTERED:
            self.images = []
        elif finish is Finish.COMPLETE and self._unread:
            self.finish = Finish.TRUNCATED
            what = f"The answer holds content that tabwire cannot read (type {self._unread}): see it on the site."
            self.fail(Refusal(Reason.SITE_ERROR, what))

    def entitle(self, title: str) -> None:
        if title:
            self._once(Title(text=encodable(title)))

    def add_image(self, image: Image) -> None:
        if image.url and image.url not in (known.url for known in self.images):
            self.images.append(image)

    def fail(self, refusal: Refusal) -> None:
        """The first failure is the cause; later ones follow from it."""
        self.error = self.error or refusal

    def reopen(self) -> None:
        """The site has been asked to go on with the answer that it cut."""
        self.finish, self.error, self.over = None, None, False

    def end(self, *, whole: bool) -> None:
        """No more will be heard. `whole` is false when the connection was cut."""
        self.hollow, self.over = self.over and not (self.puzzled or self.error or self.ack), True
        if self.finish is Finish.COMPLETE and not (self._text.length or self.images):
            self.finish = None
            empty = changed("stream", "the site ended an answer that holds no text")
            self.fail(no_answer() if self._thinking.length else empty)
        elif self.finish is None and whole and not (self.ack or self.progress):
            self.fail(changed("stream", "the site's response decodes to nothing"))

    def drain(self) -> list[Event]:
        # A citation's place is in the final text, and the site may yet go on with an answer that it has cut.
        if self.sources and (self.finish is Finish.COMPLETE or (self.finish and self.over)):
            for citation in self.citations:
                self._once(citation)
        events, self._events = self._events, []
        return events

    def _once(self, event: Event) -> None:
        if event not in self._said:
            self._said.add(event)
            self._events.append(event)
