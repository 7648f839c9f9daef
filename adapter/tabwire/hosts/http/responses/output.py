"""An answer as a response, or the events that build it up."""

import time
from collections.abc import Iterator, Mapping
from itertools import count
from typing import Any

from tabwire.contract.events import Finish
from tabwire.hosts.clients import codex
from tabwire.hosts.http.completion.failures import Failure
from tabwire.hosts.http.completion.pieces import Answer, Delta
from tabwire.hosts.http.openai_fields import error_of
from tabwire.hosts.http.output import StreamedOutput, named_event
from tabwire.hosts.http.responses.tools import ToolSet

ID_PREFIX = "resp_"
# For each kind of delta: what its item's part is called in events, what its text is, and the part's index field.
_NAMES = {
    "thinking": ("reasoning_summary_part", "reasoning_summary_text", "summary_index"),
    "text": ("content_part", "output_text", "content_index"),
}
# For each kind of item that comes whole: the field that holds its content, and what its events are called.
_WHOLE_ITEMS = {
    "function_call": ("arguments", "function_call_arguments"),
    "custom_tool_call": ("input", "custom_tool_call_input"),
    "image_generation_call": ("result", None),
}
type Json = dict[str, Any]


class ResponseOutput(StreamedOutput):
    """Items follow one another: the reasoning, the message, then calls and images."""

    def __init__(self, echoed: Mapping[str, object], tools: ToolSet, headers: Mapping[str, str]) -> None:
        self._tools = tools
        self._headers = headers
        self._head = {"object": "response", "created_at": int(time.time()), **echoed}
        self._sequence = count()
        self._done: list[Json] = []
        self._open: str | None = None
        self._texts: dict[str, list[str]] = {"thinking": [], "text": []}

    def whole(self, answer: Answer) -> object:
        self._texts = {"thinking": [answer.thinking], "text": [answer.text]}
        wanted = {"thinking": answer.thinking, "text": answer.text.strip() or not (answer.calls or answer.images)}
        for kind in filter(wanted.get, wanted):
            self._done.append(self._item(kind, [self._part(kind, answer)]))
        self._done += self._calls_and_images(answer)
        return self._ended(answer)

    def opening(self, input_tokens: int) -> Iterator[bytes]:
        for name in ("created", "in_progress"):
            yield self._event(name, response=self._response("in_progress"))

    def heartbeat(self) -> bytes:
        """An event, since Codex does not count a comment as a sign of life."""
        return self._event("in_progress", response=self._response("in_progress"))

    def delta(self, delta: Delta) -> Iterator[bytes]:
        # Reasoning that goes on after the text has begun waits for its end: the message must stay one item.
        if (self._open, delta.kind) != ("text", "thinking"):
            yield from self._switch_to(delta.kind)
            yield self._within(f"{_NAMES[delta.kind][1]}.delta", delta=delta.text, logprobs=[])
        self._texts[delta.kind].append(delta.text)

    def closing(self, answer: Answer) -> Iterator[bytes]:
        if not (self._open == "text" or answer.calls or answer.images):
            yield from self._switch_to("text")
        yield from self._switch_to(None, answer)
        if late := "".join(self._texts["thinking"]):
            self._texts["thinking"].clear()
            yield from self.delta(Delta("thinking", late))
            yield from self._switch_to(None)
        for item in self._calls_and_images(answer):
            yield from self._at_once(item)
        response = self._ended(answer)
        yield self._event(response["status"], response=response)

    def failed(self, failure: Failure) -> Iterator[bytes]:
        yield self._event("failed", response=self._response("failed") | {"error": codex.error_in_the_stream(failure)})
        yield self._frame(
            "error", {"code": failure.code, "message": failure.message, "param": None} | error_of(failure)
        )

    def opens_for(self, failure: Failure) -> bool:
        return codex.wants_in_the_stream(self._headers, failure)

    def _switch_to(self, kind: str | None, answer: Answer | None = None) -> Iterator[bytes]:
        if self._open == kind:
            return
        if self._open:
            part_name, text_name, _ = _NAMES[self._open]
            part = self._part(self._open, answer)
            item = self._item(self._open, [part])
            yield self._within(f"{text_name}.done", text=part["text"], logprobs=[])
            yield self._within(f"{part_name}.done", part=part)
            yield self._event("output_item.done", output_index=len(self._done), item=item)
            self._done.append(item)
            self._texts[self._open].clear()
        self._open = kind
        if kind:
            yield self._event("output_item.added", output_index=len(self._done), item=self._item(kind, []))
            yield self._within(f"{_NAMES[kind][0]}.added", part=self._part(kind, None))

    def _at_once(self, item: Json) -> Iterator[bytes]:
        where = {"output_index": len(self._done), "item_id": item["id"]}
        field, events = _WHOLE_ITEMS[item["type"]]
        yield self._event("output_item.added", **where, item=item | {field: "", "status": "in_progress"})
        if events:
            yield self._event(f"{events}.delta", **where, delta=item[field])
            yield self._event(f"{events}.done", **where, name=item["name"], **{field: item[field]})
        yield self._event("output_item.done", **where, item=item)
        self._done.append(item)

    def _part(self, kind: str, answer: Answer | None) -> Json:
        text = "".join(self._texts[kind])
        if kind == "thinking":
            return {"type": "summary_text", "text": text}
        sources = [source | {"type": "url_citation"} for source in answer.sources()] if answer else []
        return {"type": "output_text", "text": text, "annotations": sources}

    def _item(self, kind: str, parts: list[Json]) -> Json:
        head = {"id": self._item_id(kind), "status": "completed" if parts else "in_progress"}
        if kind == "thinking":
            return head | {"type": "reasoning", "summary": parts}
        return head | {"type": "message", "role": "assistant", "content": parts}

    def _item_id(self, kind: str) -> str:
        return f"{'rs' if kind == 'thinking' else 'msg'}_{self.turn_id}{len(self._done)}"

    def _calls_and_images(self, answer: Answer) -> list[Json]:
        calls = [self._tools.item_of(call) for call in answer.calls]
        images = [
            {"type": "image_generation_call", "id": f"ig_{self.turn_id}{number}", "result": image.data}
            for number, image in enumerate(answer.images)
        ]
        return [item | {"status": "completed"} for item in calls + images]

    def _response(self, status: str) -> Json:
        state = {"status": status, "output": self._done, "error": None, "incomplete_details": None}
        return {"id": ID_PREFIX + self.turn_id} | self._head | state

    def _ended(self, answer: Answer) -> Json:
        asked, written, thought = answer.usage
        usage = {
            "input_tokens": asked,
            "input_tokens_details": {"cached_tokens": 0, "cache_write_tokens": 0},
            "output_tokens": written,
            "output_tokens_details": {"reasoning_tokens": thought},
            "total_tokens": asked + written,
        }
        ending: Json = {"usage": usage, "tabwire": answer.outcome}
        if answer.finish is Finish.COMPLETE:
            return self._response("completed") | ending
        reason = "content_filter" if answer.finish is Finish.FILTERED else "max_output_tokens"
        return self._response("incomplete") | ending | {"incomplete_details": {"reason": reason}}

    def _within(self, event: str, /, **fields: object) -> bytes:
        """An event about the one part of the open item."""
        assert self._open
        where = {"item_id": self._item_id(self._open), "output_index": len(self._done), _NAMES[self._open][2]: 0}
        return self._event(event, **where, **fields)

    def _event(self, event: str, /, **fields: object) -> bytes:
        return self._frame(f"response.{event}", fields)

    def _frame(self, kind: str, fields: Json) -> bytes:
        return named_event(kind, {"sequence_number": next(self._sequence)} | fields)
