"""A Chat Completions request, as a question."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal, NotRequired, TypedDict

from pydantic import Field

from tabwire.contract.transcripts import Message, ToolCall
from tabwire.hosts.http.body import Lenient, RawBody, parsed
from tabwire.hosts.http.chat.output import ChatOutput
from tabwire.hosts.http.completion.failures import bad_request
from tabwire.hosts.http.completion.question import MAX_MESSAGES, MAX_TOOLS, Offer, Question
from tabwire.hosts.http.openai_fields import Body, Content, Flattened, Format, ToolName, text_and_files


class CalledFunction(TypedDict):
    name: str
    arguments: str


class ChatCall(TypedDict):
    id: str
    function: CalledFunction


class ChatMessage(TypedDict):
    role: Literal["system", "developer", "user", "assistant", "tool"]
    content: NotRequired[Content]
    tool_calls: NotRequired[Annotated[list[ChatCall], Field(fail_fast=True)] | None]
    tool_call_id: NotRequired[str | None]


class Function(Flattened):
    type: Literal["function"]
    name: ToolName
    description: str | None = None
    parameters: dict[str, Any] | None = None


class StreamOptions(Lenient):
    include_usage: bool | None = None


class Thinking(Lenient):
    type: str


class ChatBody(Body):
    messages: list[ChatMessage] = Field(max_length=MAX_MESSAGES, fail_fast=True)
    tools: list[Function] | None = Field(default=None, max_length=MAX_TOOLS)
    response_format: Format | None = None
    stream_options: StreamOptions | None = None
    reasoning_effort: str | None = None
    # As DeepSeek's and Doubao's paid APIs have it.
    thinking: Thinking | None = None
    web_search_options: dict[str, Any] | None = None
    n: Literal[1] | None = None
    functions: list[Any] | None = None


def translate(raw: RawBody, headers: Mapping[str, str]) -> tuple[Question, ChatOutput]:
    body = parsed(raw, ChatBody)
    if body.functions:
        raise bad_request("'functions' is not supported. Use 'tools'.")
    system, messages = [], []
    for given in body.messages:
        role, (text, files) = given["role"], text_and_files(given.get("content"))
        if role == "system" or role == "developer":
            system.append(text)
        elif made := given.get("tool_calls"):
            calls = [ToolCall(call["id"], call["function"]["name"], call["function"]["arguments"]) for call in made]
            messages.append(Message(role, text, files, calls))
        else:
            messages.append(Message(role, text, files, (), given.get("tool_call_id") or ""))
    offers = [Offer(tool.name, tool.description, tool.parameters) for tool in body.tools or ()]
    effort = body.reasoning_effort
    if body.thinking and not effort:
        effort = "none" if body.thinking.type == "disabled" else "high"
    search = body.web_search_options is not None
    question = body.question(system, messages, offers, body.response_format, effort=effort, search=search)
    return question, ChatOutput(body.model, with_usage=bool(body.stream_options and body.stream_options.include_usage))
