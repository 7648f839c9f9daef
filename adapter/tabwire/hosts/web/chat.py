"""`POST /v1/chat/completions`."""

import time
from collections.abc import Iterator
from typing import Any, Literal

from pydantic import Field
from pydantic_core import to_json
from starlette.requests import Request
from starlette.responses import Response

from tabwire.contract.events import Finish
from tabwire.contract.requests import Scope
from tabwire.contract.transcripts import Message, ToolCall
from tabwire.core.service import Core
from tabwire.hosts.web.answering import Answer, Delta, ask
from tabwire.hosts.web.delivery import deliver
from tabwire.hosts.web.failures import Failure, bad_request
from tabwire.hosts.web.question import MAX_MESSAGES, Body, Content, Format, Lenient, files_in, read_body, text_in

_FINISH_REASONS = {
    Finish.COMPLETE: "stop",
    Finish.FILTERED: "content_filter",
    Finish.TRUNCATED: "length",
    Finish.CANCELLED: "length",
}
# The sites report no token counts.
_USAGE = {"prompt_tokens": 0, "completion_tokens": 0, "total_tokens": 0}


class CalledFunction(Lenient):
    name: str
    arguments: str


class ChatCall(Lenient):
    id: str
    function: CalledFunction


class ChatMessage(Lenient):
    role: Literal["system", "developer", "user", "assistant", "tool"]
    content: Content = Field(default_factory=list)
    tool_calls: list[ChatCall] | None = None
    tool_call_id: str | None = None


class StreamOptions(Lenient):
    include_usage: bool | None = None


class ChatBody(Body):
    messages: list[ChatMessage] = Field(max_length=MAX_MESSAGES)
    response_format: Format | None = None
    stream_options: StreamOptions | None = None
    n: Literal[1] | None = None
    functions: list[Any] | None = None


async def create(core: Core, scope: Scope, request: Request) -> Response:
    body = await read_body(request, ChatBody)
    if body.functions:
        raise bad_request("'functions' is not supported. Use 'tools'.")
    system, messages = [], []
    for given in body.messages:
        if given.role == "system" or given.role == "developer":
            system.append(text_in(given.content))
        else:
            calls = [ToolCall(call.id, call.function.name, call.function.arguments) for call in given.tool_calls or ()]
            text, files = text_in(given.content), files_in(given.content)
            messages.append(Message(given.role, text, files, calls, given.tool_call_id or ""))
    answering = await ask(core, scope, request, await body.question(system, messages, body.response_format))
    return await deliver(answering, _Completion(answering.id, body), stream=bool(body.stream))


class _Completion:
    def __init__(self, turn_id: str, body: ChatBody) -> None:
        self._head = {"id": f"chatcmpl-{turn_id}", "created": int(time.time()), "model": body.model}
        self._with_usage = body.stream_options and body.stream_options.include_usage

    def whole(self, answer: Answer) -> object:
        content = None if answer.calls and not answer.text.strip() else answer.text
        message = {"role": "assistant", "content": content, "refusal": None} | _extras(answer)
        if answer.thinking:
            message["reasoning_content"] = answer.thinking
        if answer.calls:
            message["tool_calls"] = [_call(call) for call in answer.calls]
        choice = {"index": 0, "message": message, "logprobs": None, "finish_reason": _finish_reason(answer)}
        return self._head | {
            "object": "chat.completion",
            "choices": [choice],
            "usage": _USAGE,
            "tabwire": answer.outcome,
        }

    def opening(self) -> Iterator[bytes]:
        yield self._chunk({"role": "assistant", "content": ""})

    def delta(self, delta: Delta) -> Iterator[bytes]:
        yield self._chunk({"content" if delta.kind == "text" else "reasoning_content": delta.text})

    def closing(self, answer: Answer) -> Iterator[bytes]:
        for index, call in enumerate(answer.calls):
            yield self._chunk({"tool_calls": [{"index": index} | _call(call)]})
        if extras := _extras(answer):
            yield self._chunk(extras)
        yield self._chunk({}, _finish_reason(answer), tabwire=answer.outcome)
        if self._with_usage:
            yield self._chunk({}, choices=[], usage=_USAGE)
        yield b"data: [DONE]\n\n"

    def failed(self, failure: Failure) -> Iterator[bytes]:
        yield b"data: %b\n\n" % to_json({"error": failure.error})

    def _chunk(self, delta: dict[str, Any], finish_reason: str | None = None, **more: object) -> bytes:
        choice = {"index": 0, "delta": delta, "finish_reason": finish_reason}
        return b"data: %b\n\n" % to_json(self._head | {"object": "chat.completion.chunk", "choices": [choice]} | more)


def _finish_reason(answer: Answer) -> str:
    return "tool_calls" if answer.calls else _FINISH_REASONS[answer.finish]


def _call(call: ToolCall) -> dict[str, Any]:
    return {"id": call.id, "type": "function", "function": {"name": call.name, "arguments": call.arguments}}


def _extras(answer: Answer) -> dict[str, Any]:
    span = {"start_index": 0, "end_index": len(answer.text)}
    extras = {
        "annotations": [{"type": "url_citation", "url_citation": dict(source) | span} for source in answer.citations],
        "images": [
            {"type": "image_url", "image_url": {"url": f"data:{image.media_type};base64,{image.data}"}}
            for image in answer.images
        ],
    }
    return {name: items for name, items in extras.items() if items}
