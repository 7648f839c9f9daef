"""An answer as a message, or the events that build it up. Errors in Anthropic's shape."""

import json
from collections.abc import Iterator
from typing import Any

from tabwire.contract.events import Finish
from tabwire.contract.transcripts import ToolCall
from tabwire.hosts.http.completion.failures import Failure
from tabwire.hosts.http.completion.pieces import Answer, Delta
from tabwire.hosts.http.output import StreamedOutput, named_event

_STOP_REASONS = {
    Finish.COMPLETE: "end_turn",
    Finish.FILTERED: "refusal",
    Finish.TRUNCATED: "max_tokens",
    Finish.CANCELLED: "max_tokens",
}
_ERROR_TYPES = {
    401: "authentication_error",
    403: "permission_error",
    404: "not_found_error",
    410: "not_found_error",
    413: "request_too_large",
    429: "rate_limit_error",
    504: "timeout_error",
}
# A thinking block must have one. Nothing here checks it.
_SIGNATURE = "unsigned"
type Json = dict[str, Any]


def error_of(failure: Failure) -> Json:
    kind = _ERROR_TYPES.get(failure.status, "api_error" if failure.status >= 500 else "invalid_request_error")
    # Clients compact on these words.
    too_long = "prompt is too long: {} tokens > {} maximum. ".format(*failure.tokens) if failure.tokens else ""
    error = {"type": kind, "message": too_long + failure.message, "code": failure.code}
    return {"type": "error", "error": error | ({"tabwire": failure.facts} if failure.facts else {})}


class MessageOutput(StreamedOutput):
    def __init__(self, model: str) -> None:
        self._model = model
        self._open: str | None = None
        self._index = -1

    def whole(self, answer: Answer) -> object:
        content = [_block("thinking", answer.thinking)] if answer.thinking else []
        if answer.text.strip() or not answer.calls:
            content.append(_block("text", answer.text) | {"citations": _citations(answer) or None})
        content += [_use(call) | {"input": json.loads(call.arguments)} for call in answer.calls]
        return self._message(content, _usage(answer)) | _ending(answer) | _beside(answer)

    def opening(self, input_tokens: int) -> Iterator[bytes]:
        message = self._message([], {"input_tokens": input_tokens, "output_tokens": 0})
        yield named_event("message_start", {"message": message})

    def heartbeat(self) -> bytes:
        return named_event("ping", {})

    def delta(self, delta: Delta) -> Iterator[bytes]:
        if self._open != delta.kind:
            yield from self._switch_to(_block(delta.kind, ""))
        yield self._delta(f"{delta.kind}_delta", **{delta.kind: delta.text})

    def closing(self, answer: Answer) -> Iterator[bytes]:
        for citation in _citations(answer) if self._open == "text" else ():
            yield self._delta("citations_delta", citation=citation)
        for call in answer.calls:
            yield from self._switch_to(_use(call))
            yield self._delta("input_json_delta", partial_json=call.arguments)
        yield from self._switch_to(None)
        yield named_event("message_delta", {"delta": _ending(answer), "usage": _usage(answer)} | _beside(answer))
        yield named_event("message_stop", {})

    def failed(self, failure: Failure) -> Iterator[bytes]:
        yield named_event("error", error_of(failure))

    def _switch_to(self, block: Json | None) -> Iterator[bytes]:
        if self._open == "thinking":
            yield self._delta("signature_delta", signature=_SIGNATURE)
        if self._open:
            yield named_event("content_block_stop", {"index": self._index})
        self._open = block["type"] if block else None
        if block:
            self._index += 1
            yield named_event("content_block_start", {"index": self._index, "content_block": block})

    def _delta(self, kind: str, **fields: object) -> bytes:
        return named_event("content_block_delta", {"index": self._index, "delta": {"type": kind, **fields}})

    def _message(self, content: list[Json], usage: Json) -> Json:
        head = {"id": f"msg_{self.turn_id}", "type": "message", "role": "assistant", "model": self._model}
        return head | {"content": content, "stop_reason": None, "stop_sequence": None, "usage": usage}


def _block(kind: str, text: str) -> Json:
    return {"type": kind, kind: text} | ({"signature": _SIGNATURE} if kind == "thinking" else {})


def _use(call: ToolCall) -> Json:
    return {"type": "tool_use", "id": call.id, "name": call.name, "input": {}}


def _ending(answer: Answer) -> Json:
    reason = "tool_use" if answer.calls else "stop_sequence" if answer.stop else _STOP_REASONS[answer.finish]
    return {"stop_reason": reason, "stop_sequence": answer.stop}


def _usage(answer: Answer) -> Json:
    return {"input_tokens": answer.usage.input, "output_tokens": answer.usage.output}


def _citations(answer: Answer) -> list[Json]:
    blank = {"type": "web_search_result_location", "cited_text": "", "encrypted_index": ""}
    titles = {source.url: source.title for source in answer.citations}
    return [blank | {"url": url, "title": title} for url, title in titles.items()]


def _beside(answer: Answer) -> Json:
    """The API has no block for a generated image."""
    return {"tabwire": answer.outcome | {"images": [image.url for image in answer.images]}}
