"""`POST /v1/responses`: the request."""

from dataclasses import replace
from typing import Annotated, Literal

from pydantic import BeforeValidator, Field
from starlette.requests import Request
from starlette.responses import Response

from tabwire.contract.requests import Scope
from tabwire.contract.transcripts import Message, ToolCall
from tabwire.core.service import Core
from tabwire.hosts.web.answering import ask
from tabwire.hosts.web.delivery import deliver
from tabwire.hosts.web.failures import bad_request
from tabwire.hosts.web.question import MAX_MESSAGES, Body, Content, Format, Lenient, files_in, read_body, text_in
from tabwire.hosts.web.response_output import ID_PREFIX, ResponseOutput

# Parts of an earlier answer that clients hand back, and that say nothing which the conversation lacks.
_PASSED_OVER = ("reasoning", "image_generation_call")


class Item(Lenient):
    type: Literal["message", "function_call", "function_call_output"] = "message"
    role: Literal["system", "developer", "user", "assistant"] = "user"
    content: Content = Field(default_factory=list)
    output: Content = Field(default_factory=list)
    call_id: str = ""
    name: str = ""
    arguments: str = ""


def _as_items(value: object) -> object:
    if isinstance(value, list):
        return [None if isinstance(item, dict) and item.get("type") in _PASSED_OVER else item for item in value]
    return [{"content": value}] if isinstance(value, str) else value


class TextOptions(Lenient):
    format: Format | None = None


class ResponseBody(Body):
    input: Annotated[list[Item | None], Field(max_length=MAX_MESSAGES), BeforeValidator(_as_items)]
    instructions: str | None = None
    previous_response_id: str | None = Field(default=None, max_length=256)
    text: TextOptions | None = None
    background: Literal[False] | None = None
    conversation: object = None


async def create(core: Core, scope: Scope, request: Request) -> Response:
    body = await read_body(request, ResponseBody)
    if body.conversation:
        raise bad_request("'conversation' is not supported. Use 'previous_response_id'.")
    system, messages = _transcript(list(filter(None, body.input)))
    previous = body.previous_response_id.removeprefix(ID_PREFIX) if body.previous_response_id else None
    form = body.text.format if body.text else None
    question = await body.question([body.instructions, *system], messages, form, previous)
    answering = await ask(core, scope, request, question)
    echoed = {
        "model": body.model,
        "instructions": body.instructions,
        "previous_response_id": body.previous_response_id,
        "parallel_tool_calls": not question.one_call,
        "tool_choice": "required" if question.must_call else "auto" if question.allowed or not body.tools else "none",
        "tools": body.tools or [],
    }
    return await deliver(answering, ResponseOutput(answering.id, echoed), stream=bool(body.stream))


def _transcript(items: list[Item]) -> tuple[list[str], list[Message]]:
    """One answer is several items here: its text, then each of its calls."""
    system: list[str] = []
    messages: list[Message] = []
    calls: list[ToolCall] = []
    for item in items:
        if item.type == "function_call":
            if not messages or messages[-1].role != "assistant":
                messages.append(Message("assistant", ""))
            if not messages[-1].calls:
                calls = []
                messages[-1] = replace(messages[-1], calls=calls)
            calls.append(ToolCall(item.call_id, item.name, item.arguments))
        elif item.type == "function_call_output":
            messages.append(Message("tool", text_in(item.output), files_in(item.output), call_id=item.call_id))
        elif item.role == "system" or item.role == "developer":
            system.append(text_in(item.content))
        else:
            messages.append(Message(item.role, text_in(item.content), files_in(item.content)))
    return system, messages
