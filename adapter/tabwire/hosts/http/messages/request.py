"""A Messages request, as a question."""

from base64 import b64encode
from collections.abc import Iterator, Mapping, Sequence
from typing import Annotated, Any, Literal, NotRequired, TypedDict

from pydantic import Field
from pydantic_core import to_json

from tabwire.contract.requests import Attachment
from tabwire.contract.transcripts import Caller, Message, ToolCall
from tabwire.hosts.clients.claude_code import ATTRIBUTION
from tabwire.hosts.http.body import BYTES_ONLY, FileData, Lenient, OnDisk, RawBody, TextOr, attachment, parsed
from tabwire.hosts.http.completion.failures import bad_request
from tabwire.hosts.http.completion.question import MAX_MESSAGES, MAX_TOOLS, Offer, Question, format_from, tools_from
from tabwire.hosts.http.messages.output import MessageOutput
from tabwire.hosts.http.openai_fields import ToolName

# They say nothing that the conversation lacks.
_PASSED_OVER = frozenset({"thinking", "redacted_thinking", "server_tool_use", "web_search_tool_result"})


class Source(TypedDict):
    type: str
    media_type: NotRequired[str]
    data: NotRequired[FileData]
    content: NotRequired[Blocks]


class Block(TypedDict):
    type: str
    text: NotRequired[str]
    title: NotRequired[str | None]
    source: NotRequired[Source]
    id: NotRequired[str]
    name: NotRequired[str]
    input: NotRequired[Any]
    tool_use_id: NotRequired[str]
    tool_name: NotRequired[str]
    content: NotRequired[Blocks]
    is_error: NotRequired[bool | None]


Blocks = TextOr[Annotated[list[Block], Field(fail_fast=True)]]


class Turn(TypedDict):
    role: Literal["user", "assistant", "system"]
    content: Blocks


class GivenTool(Lenient):
    type: str | None = None
    name: ToolName
    description: str | None = None
    input_schema: dict[str, Any] | None = None


class Choice(Lenient):
    type: Literal["auto", "any", "tool", "none"] = "auto"
    name: str = ""
    disable_parallel_tool_use: bool | None = None


class Thinking(Lenient):
    type: Literal["enabled", "adaptive", "disabled"]


class Format(Lenient):
    definition: dict[str, Any] = Field(alias="schema")


class OutputConfig(Lenient):
    format: Format | None = None


class Metadata(Lenient):
    user_id: str | None = None


class MessagesBody(Lenient):
    model: str
    messages: list[Turn] = Field(max_length=MAX_MESSAGES, fail_fast=True)
    system: Blocks = None
    tools: list[GivenTool] | None = Field(default=None, max_length=MAX_TOOLS)
    tool_choice: Choice | None = None
    thinking: Thinking | None = None
    output_config: OutputConfig | None = None
    stop_sequences: list[str] | None = None
    metadata: Metadata | None = None
    stream: bool | None = None


def translate(raw: RawBody, headers: Mapping[str, str]) -> tuple[Question, MessageOutput]:
    body = parsed(raw, MessagesBody)
    system, messages = _texts(body.system, []), list[Message]()
    for turn in body.messages:
        if turn["role"] == "system":
            # Its other blocks announce changes to the list of tools.
            given = turn["content"]
            system += [block.get("text", "") for block in given] if isinstance(given, list) else [given or ""]
        elif isinstance(turn["content"], list):
            messages += _messages(turn["role"], turn["content"])
        else:
            messages.append(Message(turn["role"], turn["content"] or ""))
    tools, choice, form = (
        body.tools or [],
        body.tool_choice or Choice(),
        body.output_config.format if body.output_config else None,
    )
    question = Question(
        model=body.model,
        messages=messages,
        caller=Caller(end_user=body.metadata.user_id if body.metadata else None),
        system="\n\n".join(text for text in system if text and not text.startswith(ATTRIBUTION)),
        # A tool with a type is built in: it runs on Anthropic's servers, or has a schema that only their models know.
        tools=tools_from([Offer(t.name, t.description, t.input_schema) for t in tools if t.type in (None, "custom")]),
        only={"none": [], "tool": [choice.name]}.get(choice.type),
        must_call=choice.type in ("any", "tool"),
        one_call=bool(choice.disable_parallel_tool_use),
        json=format_from(form.definition) if form else None,
        stops=body.stop_sequences or (),
        thinking=body.thinking.type != "disabled" if body.thinking else None,
        search=any((tool.type or "").startswith("web_search") for tool in tools),
        stream=bool(body.stream),
    )
    return question, MessageOutput(body.model)


def _messages(role: Literal["user", "assistant"], blocks: list[Block]) -> Iterator[Message]:
    """Each tool's result is a message of its own."""
    if len(blocks) == 1 and blocks[0]["type"] == "text":
        yield Message(role, blocks[0].get("text", ""))
        return
    rest, calls = [], []
    for block in blocks:
        if block["type"] == "tool_use":
            calls.append(ToolCall(block.get("id", ""), block.get("name", ""), to_json(block.get("input")).decode()))
        elif block["type"] == "tool_result":
            files: list[Attachment] = []
            text = "Error: " * bool(block.get("is_error")) + "\n".join(_texts(block.get("content"), files))
            yield Message("tool", text, files, call_id=block.get("tool_use_id", ""))
        else:
            rest.append(block)
    if rest or calls or not blocks:
        files = []
        # A streamed answer has a new block wherever thinking interrupted it.
        yield Message(role, ("" if role == "assistant" else "\n").join(_texts(rest, files)), files, calls)


def _texts(content: Sequence[Block] | str | None, files: list[Attachment]) -> list[str]:
    """The files among the blocks are added to `files`."""
    if not isinstance(content, list):
        return [content] if isinstance(content, str) else []
    texts = []
    for block in content:
        kind, source = block["type"], block.get("source", {"type": ""})
        if kind == "text":
            texts.append(block.get("text", ""))
        elif kind == "tool_reference":
            texts.append(f"The tool {block.get('tool_name')} can be called.")
        elif kind in ("image", "document") and source["type"] == "base64":
            files.append(attachment(source.get("data", ""), source.get("media_type"), None, len(files) + 1))
        elif kind == "document" and source["type"] in ("text", "content"):
            # A text can happen to be valid base64.
            text = (
                b64encode(data.path.read_bytes()).decode() if isinstance(data := source.get("data"), OnDisk) else data
            )
            texts += filter(None, [block.get("title"), text, *_texts(source.get("content"), files)])
        elif kind in ("image", "document"):
            raise bad_request(f"A block of type '{kind}' has no bytes: {BYTES_ONLY}, in a source of type 'base64'.")
        elif kind not in _PASSED_OVER:
            raise bad_request(f"A content block of type '{kind[:80]}' is not supported here.")
    return texts
