"""DeepSeek's search results, and the markers in its text that point at them."""

from typing import Any

from tabwire.sites.marks import Mark, Marks, Unmarking, claim_before
from tabwire.sites.reply import Reply
from tabwire.sites.shapes import at, list_at, number_at, text_at

_MARKERS = Marks(r"\[", r"\[(?P<kind>citation|reference): ?(?P<numbers>\d{1,4}(?:, ?\d{1,4}){0,50})\]")


def has_searched(message: Any) -> bool:
    """Without a search there is nothing to point at, so what looks like a marker is the model's own text."""
    kinds = (text_at(fragment, "type") for fragment in list_at(message, "fragments"))
    return bool(at(message, "search_results")) or any(kind == "SEARCH" or kind.startswith("TOOL_") for kind in kinds)


class MarkedAnswer:
    """The answer's text without its markers, which are kept for `cite`."""

    def __init__(self) -> None:
        self._unmarking = Unmarking(_MARKERS, self._note)
        self._markers: list[tuple[str, int, int]] = []

    def feed(self, text: str, *, last: bool = False) -> str:
        return self._unmarking.feed(text, last=last)

    def cite(self, message: Any, reply: Reply) -> None:
        fragments = list_at(message, "fragments")
        results = [result for holder in (message, *fragments) for result in _results(holder)]
        by_index = {number_at(result, "cite_index"): [result] for result in results}
        by_fragment = {number_at(fragment, "id"): _results(fragment) for fragment in fragments}
        references = [
            each
            for fragment in fragments
            if text_at(fragment, "type") == "RESPONSE"
            for each in list_at(fragment, "references")
        ]
        reply.sources = []
        for kind, number, end in self._markers:
            fragment = number_at(references, number, "id")
            named = (
                by_index.get(number, []) if kind == "citation" else by_fragment.get(fragment, []) if fragment else []
            )
            # A reference to a whole search does not say which of its results backs the claim.
            if len(named) == 1:
                reply.cite(text_at(named, 0, "url"), text_at(named, 0, "title"), (claim_before(reply.text, end), end))
        for result in results:
            reply.cite(text_at(result, "url"), text_at(result, "title"))

    def _note(self, marker: Mark, offset: int) -> str:
        self._markers += ((marker["kind"], int(number), offset) for number in marker["numbers"].split(","))
        return ""


def _results(holder: Any) -> list[Any]:
    listed = (*list_at(holder, "results"), *list_at(holder, "search_results"), at(holder, "result"))
    return [result for result in listed if text_at(result, "url")]
