"""What a finished candidate holds beside its text: documents, a research plan, images and sources."""

import re
from collections.abc import Iterator

from tabwire.sites.gemini import facts
from tabwire.sites.gemini.fields import Fields
from tabwire.sites.gemini.markup import PLACEHOLDER_HOST, FinalText, fill_placeholders
from tabwire.sites.reply import Image, Reply

_YOUTUBE_LINK = re.compile(r"https?://(?:www\.)?youtu(?:be\.com|\.be)/")


def read_whole(candidate: Fields, reply: Reply) -> None:
    answer = FinalText(_Assembly(candidate, reply).text())
    reply.replace(answer.text)
    for image in candidate.each(facts.GENERATED_IMAGES):
        reply.add_image(Image(image.text(facts.IMAGE_URL), image.text(facts.IMAGE_ID)))
    reply.sources = []
    numbered = dict(_numbered_sources(candidate))
    for numbers, start, end in answer.claims():
        for source in filter(None, map(numbered.get, numbers)):
            reply.cite(*source, (start, end))
    for source in numbered.values():
        reply.cite(*source)
    for group in candidate.each(facts.SEARCH_GROUPS):
        claim = FinalText(group.text(facts.GROUP_CLAIM)).text.strip()
        start = answer.text.find(claim) if claim else -1
        for entry in group.each(facts.GROUP_SOURCES):
            reply.cite(entry.text((0,)), entry.text((1,)), (start, start + len(claim)) if start >= 0 else None)


def _numbered_sources(candidate: Fields) -> Iterator[tuple[str, tuple[str, str]]]:
    """A row has a marker, and a source for each of its numbers in turn."""
    rows = [*candidate.each(facts.CITATION_ROWS)]
    for document in candidate.each(facts.DOCUMENTS):
        rows += (row for path in facts.DOCUMENT_CITATION_ROWS for row in document.each(path))
    for position, row in enumerate(rows):
        numbers = re.findall(r"\d+", row.text(facts.ROW_MARKER))
        for index, source in enumerate(row.each(facts.ROW_SOURCES)):
            number = numbers[index] if index < len(numbers) else f"{position}.{index}"
            yield number, (source.text(facts.SOURCE_URL), source.text(facts.SOURCE_TITLE))


class _Assembly:
    """Puts each piece of content where the text has its placeholder, or else at the end."""

    def __init__(self, candidate: Fields, reply: Reply) -> None:
        self._candidate = candidate
        self._reply = reply
        self._text = candidate.text(facts.TEXT)
        self._documents = dict(enumerate(candidate.each(facts.DOCUMENTS)))
        self._unplaced = {"plan": _plan(candidate.at(facts.RESEARCH_PLAN)), "pictures": _web_images(candidate)}
        self._has_pictures = bool(self._unplaced["pictures"])

    def text(self) -> str:
        text = self._text
        if text.startswith(f"{PLACEHOLDER_HOST}card_content/"):
            text = self._candidate.text(facts.CARD_TEXT) or text
        text = fill_placeholders(text, self._content)
        for kind, path in facts.UNREAD_MEDIA.items():
            if self._candidate.at(path).at((0,)):
                self._reply.cannot_read(kind)
        # A video's card is listed among the documents too, but without a task.
        reports = [_body(each) for each in self._documents.values() if each.text(facts.DOCUMENT_TASK)]
        rest = list(filter(None, (*reports, *self._unplaced.values())))
        return "\n\n".join(filter(None, (text.rstrip("\n"), *rest))) if rest else text

    def _content(self, placeholder: str, kind: str) -> str | None:
        if kind == "immersive_entry_chip" and (body := self._document(placeholder)):
            return body
        if kind == "deep_research_confirmation_content" and self._unplaced.get("plan"):
            return self._unplaced.pop("plan")
        if kind == "image_generation_content" and self._candidate.each(facts.GENERATED_IMAGES):
            return ""
        if kind in facts.WEB_IMAGE_KINDS and self._has_pictures:
            return self._unplaced.pop("pictures", "")
        if kind == "card_content" and (card := self._candidate.text(facts.CARD_TEXT)):
            return card
        if kind == "youtube_content" and _YOUTUBE_LINK.search(self._text):
            # The card only repeats the text's own link.
            return ""
        self._reply.cannot_read(kind)
        return None

    def _document(self, placeholder: str) -> str:
        chips = self._candidate.each(facts.DOCUMENT_CHIPS)
        named = {chip.text(facts.CHIP_DOCUMENT) for chip in chips if chip.text(facts.CHIP_LINK) == placeholder}
        places = [place for place, each in self._documents.items() if each.text(facts.DOCUMENT_ID) in named]
        places = places or [place for place in self._documents if placeholder.endswith(f"/{place}")]
        return _body(self._documents.pop(places[0])) if places else ""


def _body(document: Fields) -> str:
    return next(filter(None, map(document.text, facts.DOCUMENT_BODIES)), "").strip("\n")


def _plan(plan: Fields) -> str:
    steps = (": ".join(filter(None, (step.text((1,)), step.text((2,))))) for step in plan.each(facts.PLAN_STEPS))
    listed = "\n".join(f"{number}. {step}" for number, step in enumerate(filter(None, steps), 1))
    return "\n\n".join(filter(None, (plan.text(facts.PLAN_TITLE), listed)))


def _web_images(candidate: Fields) -> str:
    images = (
        (each.text(facts.WEB_IMAGE_ALT), each.text(facts.WEB_IMAGE_URL)) for each in candidate.each(facts.WEB_IMAGES)
    )
    return "\n".join(f"![{alt}]({url})" for alt, url in images if url.startswith(("http://", "https://")))
