"""What either API asks for, and the parts of a request that the two have in common."""

import asyncio
import mimetypes
import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Annotated, Any, Literal, TypeVar

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError, model_validator
from pydantic_core import from_json, to_json
from starlette.requests import Request

from tabwire.contract.requests import Attachment, parse
from tabwire.contract.transcripts import Message
from tabwire.contract.validation import invalid, nearest
from tabwire.hosts.web.failures import Failure, bad_request
from tabwire.hosts.web.schemas import Schema, schema_of

MAX_BODY_BYTES = 64 * 2**20
MAX_MESSAGES = 20_000
MAX_TOOLS = 256
MAX_SCHEMA_BYTES = 2**19
_DATA_URL = re.compile(r"data:(?P<type>[\w.+-]{1,100}/[\w.+-]{1,100})?(?:;[\w.=-]{1,100}){0,4};base64,")
_BYTES_ONLY = "tabwire opens no URL, path or file id. Send the bytes, as data:TYPE;base64,DATA."


class Lenient(BaseModel):
    """Clients send many fields that a web chat has no use for, such as `temperature`."""

    model_config = ConfigDict(strict=True, extra="ignore")


class Flattened(Lenient):
    """Chat Completions nests under the name of `type` what Responses has beside it."""

    @model_validator(mode="before")
    @classmethod
    def _flatten(cls, value: object) -> object:
        if isinstance(value, dict) and isinstance(inner := value.get(str(value.get("type"))), dict):
            return inner | {key: outer for key, outer in value.items() if outer is not inner}
        return value


class Part(Flattened):
    type: Literal["text", "input_text", "output_text", "refusal", "image_url", "input_image", "file", "input_file"]
    text: str = ""
    url: str | None = None
    image_url: str | None = None
    file_data: str | None = None
    filename: str | None = None

    def attachment(self, number: int) -> Attachment:
        given = self.file_data or self.url or self.image_url or ""
        header = _DATA_URL.match(given)
        if not header and (not self.file_data or ":" in given[:100]):
            raise bad_request(f"A part of type '{self.type}' has no bytes: {_BYTES_ONLY}")
        kind = header and header["type"]
        name = self.filename or f"file-{number}{mimetypes.guess_extension(kind or '') or ''}"
        return parse(Attachment, {"data": given[header.end() if header else 0 :], "name": name, "mediaType": kind})


def _as_parts(content: object) -> object:
    return [{"type": "text", "text": content or ""}] if content is None or isinstance(content, str) else content


Content = Annotated[list[Part], BeforeValidator(_as_parts)]


def text_in(content: list[Part]) -> str:
    return "\n".join([part.text for part in content if part.text])


def files_in(content: list[Part]) -> list[Attachment]:
    parts = [part for part in content if not part.type.endswith(("text", "refusal"))]
    return [part.attachment(number) for number, part in enumerate(parts, 1)]


class Function(Flattened):
    type: Literal["function"]
    name: str = Field(pattern=r"^[\w.:/-]{1,128}$")
    description: str | None = None
    parameters: dict[str, Any] | None = None


class Choice(Flattened):
    type: Literal["auto", "none", "required", "function", "allowed_tools"]
    name: str = ""
    mode: Literal["auto", "required"] = "auto"
    tools: list[Function] = []


class Format(Flattened):
    type: Literal["text", "json_object", "json_schema"]
    name: str = ""
    definition: dict[str, Any] = Field(default={}, alias="schema")


@dataclass(frozen=True)
class Tool:
    description: str
    parameters: Schema


@dataclass(frozen=True)
class Question:
    """`allowed` are the tools that this answer may call. `json` is the schema that its text must fit."""

    model: str
    system: str
    messages: list[Message]
    tools: dict[str, Tool]
    allowed: list[str]
    must_call: bool
    one_call: bool
    json: Schema | None
    json_name: str
    previous: str | None
    cache_key: str | None
    reply_to: str | None


class Body(Lenient):
    model: str
    stream: bool | None = None
    tools: list[Function] | None = Field(default=None, max_length=MAX_TOOLS)
    tool_choice: Annotated[Choice | None, BeforeValidator(lambda v: {"type": v} if isinstance(v, str) else v)] = None
    parallel_tool_calls: bool | None = None
    prompt_cache_key: str | None = None
    reply_to_message_id: str | None = None

    async def question(
        self, system: Iterable[str | None], messages: list[Message], form: Format | None, previous: str | None = None
    ) -> Question:
        if not messages or messages[-1].role == "assistant":
            raise bad_request("There is nothing to send: the last message must be a user's, or a tool's result.")
        # Checking a large schema takes long enough to hold up the other turns.
        tools, wanted = await asyncio.to_thread(_schemas, self.tools or [], form) if self.tools or form else ({}, None)
        choice = self.tool_choice or Choice(type="auto")
        must_call = choice.type in ("required", "function") or choice.mode == "required"
        return Question(
            model=self.model,
            system="\n\n".join(filter(None, system)),
            messages=messages,
            tools=tools,
            allowed=_allowed(choice, list(tools), must_call),
            must_call=must_call,
            one_call=self.parallel_tool_calls is False,
            json=wanted,
            json_name=form.name if form else "",
            previous=previous,
            cache_key=self.prompt_cache_key,
            reply_to=self.reply_to_message_id,
        )


def _allowed(choice: Choice, names: list[str], must_call: bool) -> list[str]:
    chosen = {"none": [], "function": [choice.name], "allowed_tools": [tool.name for tool in choice.tools]}
    allowed = chosen.get(choice.type, names)
    if must_call and not (allowed and names):
        raise bad_request("'tool_choice' asks for a call, but there is no tool to call. Add it to 'tools'.")
    for name in allowed:
        if name not in names:
            raise bad_request(f"'tool_choice' names '{name[:128]}', which is not in 'tools': {nearest(name, names)}")
    return allowed


def _schemas(functions: list[Function], form: Format | None) -> tuple[dict[str, Tool], Schema | None]:
    """The tools, and what the answer's text must fit."""
    wanted = {"json_object": {"type": "object"}, "json_schema": form.definition}.get(form.type) if form else None
    if len(to_json([wanted, *(function.parameters for function in functions)])) > MAX_SCHEMA_BYTES:
        raise bad_request(f"A request's schemas can have at most {MAX_SCHEMA_BYTES:,} bytes. Offer fewer tools.")
    tools = {
        tool.name: Tool(tool.description or "", schema_of(tool.parameters or {}, f"the tool '{tool.name}'"))
        for tool in functions
    }
    if len(tools) < len(functions):
        raise bad_request("Two tools have the same name. Give each its own.")
    return tools, None if wanted is None else schema_of(wanted, "the response format")


B = TypeVar("B", bound=Body)


async def read_body(request: Request, model: type[B]) -> B:
    data = bytearray()
    declared = int(request.headers.get("content-length", 0))
    async for chunk in request.stream():
        data += chunk
        if max(declared, len(data)) > MAX_BODY_BYTES:
            message = f"A request can have at most {MAX_BODY_BYTES:,} bytes. Send fewer or smaller files."
            raise Failure(413, "request_too_large", message)
    try:
        return model.model_validate(from_json(data, allow_inf_nan=False))
    except ValidationError as error:
        raise invalid(error, model) from None
    except ValueError as error:
        raise bad_request(f"The body is not JSON in UTF-8: {error}.") from None
