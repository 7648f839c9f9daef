"""An answer as a chat completion, or its chunks."""

import time
from collections.abc import Iterator
from typing import Any

from pydantic_core import to_json

from tabwire.contract.events import Finish
from tabwire.contract.transcripts import ToolCall
from tabwire.hosts.http.completion.failures import Failure
from tabwire.hosts.http.completion.pieces import Answer, Delta
from tabwire.hosts.http.openai_fields import error_of
from tabwire.hosts.http.output import StreamedOutput

_FINISH_REASONS = {
    Finish.COMPLETE: "stop",
    Finish.FILTERED: "content_filter",
    Finish.TRUNCATED: "length",
    Finish.CANCELLED: "length",
}


class ChatOutput(StreamedOutput):
    def __init__(self, model: str, *, with_usage: bool) -> None:
        self._head = {"created": int(time.time()), "model": model}
        self._with_usage = with_usage

    def whole(self, answer: Answer) -> object:
        content = None if answer.calls and not answer.text.strip() else answer.text
        message = {"role": "assistant", "content": content, "refusal": None} | _extras(answer)
        if answer.thinking:
            message["reasoning_content"] = answer.thinking
        if answer.calls:
            message["tool_calls"] = [_call(call) for call in answer.calls]
        choice = {"index": 0, "message": message, "logprobs": None, "finish_reason": _finish_reason(answer)}
        return self._object("chat.completion", choices=[choice], usage=_usage(answer), tabwire=answer.outcome)

    def opening(self, input_tokens: int) -> Iterator[bytes]:
        yield self._chunk({"role": "assistant", "content": ""})

    def heartbeat(self) -> bytes:
        return b": waiting\n\n"

    def delta(self, delta: Delta) -> Iterator[bytes]:
        yield self._chunk({"content" if delta.kind == "text" else "reasoning_content": delta.text})

    def closing(self, answer: Answer) -> Iterator[bytes]:
        for index, call in enumerate(answer.calls):
            yield self._chunk({"tool_calls": [{"index": index} | _call(call)]})
        if extras := _extras(answer):
            yield self._chunk(extras)
        yield self._chunk({}, _finish_reason(answer), tabwire=answer.outcome)
        if self._with_usage:
            yield self._chunk({}, choices=[], usage=_usage(answer))
        yield b"data: [DONE]\n\n"

    def failed(self, failure: Failure) -> Iterator[bytes]:
        yield b"data: %b\n\n" % to_json(error_of(failure))

    def _object(self, kind: str, **fields: object) -> dict[str, object]:
        return {"id": f"chatcmpl-{self.turn_id}", "object": kind, **self._head, **fields}

    def _chunk(self, delta: dict[str, Any], finish_reason: str | None = None, **more: object) -> bytes:
        choice = {"index": 0, "delta": delta, "finish_reason": finish_reason}
        return b"data: %b\n\n" % to_json(self._object("chat.completion.chunk", choices=[choice]) | more)


def _finish_reason(answer: Answer) -> str:
    return "tool_calls" if answer.calls else _FINISH_REASONS[answer.finish]


def _call(call: ToolCall) -> dict[str, Any]:
    return {"id": call.id, "type": "function", "function": {"name": call.name, "arguments": call.arguments}}


def _usage(answer: Answer) -> dict[str, Any]:
    asked, written, thought = answer.usage
    return {
        "prompt_tokens": asked,
        "completion_tokens": written,
        "total_tokens": asked + written,
        "completion_tokens_details": {"reasoning_tokens": thought},
    }


def _extras(answer: Answer) -> dict[str, Any]:
    extras = {
        "annotations": [{"type": "url_citation", "url_citation": source} for source in answer.sources()],
        "images": [{"type": "image_url", "image_url": {"url": image.url}} for image in answer.images],
    }
    return {name: items for name, items in extras.items() if items}
