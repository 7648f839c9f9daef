"""A Responses request, as a question."""

from collections.abc import Mapping
from typing import Annotated, Literal, TypedDict

from pydantic import BeforeValidator, Field

from tabwire.contract.transcripts import Message, ToolCall
from tabwire.hosts.http.body import Lenient, RawBody, parsed
from tabwire.hosts.http.completion.failures import bad_request
from tabwire.hosts.http.completion.question import MAX_MESSAGES, MAX_TOOLS, Question
from tabwire.hosts.http.openai_fields import Body, Content, Format, text_and_files
from tabwire.hosts.http.responses.output import ID_PREFIX, ResponseOutput
from tabwire.hosts.http.responses.tools import GivenTool, ToolSet, full_name, raw_arguments

# Parts of an earlier answer that clients hand back, and that say nothing which the conversation lacks.
_PASSED_OVER = ("reasoning", "image_generation_call", "web_search_call")


class Item(TypedDict, total=False):
    type: Literal[
        "message",
        "function_call",
        "function_call_output",
        "custom_tool_call",
        "custom_tool_call_output",
        "additional_tools",
    ]
    role: Literal["system", "developer", "user", "assistant"]
    content: Content
    output: Content
    call_id: str
    name: str | None
    namespace: str | None
    arguments: str
    input: str
    tools: Annotated[list[GivenTool], Field(max_length=MAX_TOOLS)]


def _as_items(value: object) -> object:
    if isinstance(value, list):
        return [None if isinstance(item, dict) and item.get("type") in _PASSED_OVER else item for item in value]
    return [{"content": value}] if isinstance(value, str) else value


class TextOptions(Lenient):
    format: Format | None = None


class Reasoning(Lenient):
    effort: str | None = None


class ResponseBody(Body):
    input: Annotated[list[Item | None], Field(max_length=MAX_MESSAGES, fail_fast=True), BeforeValidator(_as_items)]
    tools: list[GivenTool] | None = Field(default=None, max_length=MAX_TOOLS)
    instructions: str | None = None
    previous_response_id: str | None = Field(default=None, max_length=256)
    text: TextOptions | None = None
    reasoning: Reasoning | None = None
    background: Literal[False] | None = None
    conversation: object = None


def translate(raw: RawBody, headers: Mapping[str, str]) -> tuple[Question, ResponseOutput]:
    body, tools = parsed(raw, ResponseBody), ToolSet()
    if body.conversation:
        raise bad_request("'conversation' is not supported. Use 'previous_response_id'.")
    system, messages, more_tools = _transcript(list(filter(None, body.input)))
    tools.add(body.tools or ())
    question = body.question(
        [body.instructions, *system],
        messages,
        tools.offers(more_tools),
        body.text.format if body.text else None,
        effort=body.reasoning.effort if body.reasoning else None,
        search=tools.search,
        previous=body.previous_response_id.removeprefix(ID_PREFIX) if body.previous_response_id else None,
    )
    echoed = {
        "model": body.model,
        "instructions": body.instructions,
        "previous_response_id": body.previous_response_id,
        "parallel_tool_calls": not question.one_call,
        "tool_choice": "required" if question.must_call else "none" if question.only == [] else "auto",
        "tools": [tool.model_dump(exclude_unset=True) for tool in body.tools or () if tool.type == "function"],
    }
    return question, ResponseOutput(echoed, tools, headers)


def _transcript(items: list[Item]) -> tuple[list[str], list[Message], list[GivenTool]]:
    """One answer is several items here: its text, then each of its calls."""
    system: list[str] = []
    messages: list[Message] = []
    tools: list[GivenTool] = []
    calls: list[ToolCall] = []
    for item in items:
        kind, role = item.get("type", "message"), item.get("role", "user")
        if kind == "message":
            text, files = text_and_files(item.get("content"))
            if role == "system" or role == "developer":
                system.append(text)
            else:
                messages.append(Message(role, text, files))
        elif kind == "additional_tools":
            tools += item.get("tools", ())
        elif kind.endswith("_output"):
            messages.append(Message("tool", *text_and_files(item.get("output")), call_id=item.get("call_id", "")))
        else:
            if not messages or messages[-1].role != "assistant":
                messages.append(Message("assistant", ""))
            if not messages[-1].calls:
                messages[-1].calls = calls = []
            name = full_name(item.get("name") or "", item.get("namespace"))
            arguments = raw_arguments(item["input"]) if "input" in item else item.get("arguments", "")
            calls.append(ToolCall(item.get("call_id", ""), name, arguments))
    return system, messages, tools
