"""What OpenAI's APIs have in common: a message's parts, tools, formats, and the shape of an error."""

from collections.abc import Sequence
from typing import Annotated, Any, Literal, NotRequired, TypedDict

from pydantic import BeforeValidator, Field, model_validator

from tabwire.contract.errors import Reason
from tabwire.contract.requests import Attachment
from tabwire.contract.transcripts import Caller, Message
from tabwire.hosts.http.body import BYTES_ONLY, DATA_URL, FileData, Lenient, TextOr, attachment
from tabwire.hosts.http.completion.failures import Failure, bad_request
from tabwire.hosts.http.completion.question import Offer, Question, format_from, tools_from

ToolName = Annotated[str, Field(pattern=r"^[\w.:/-]{1,128}$")]
_TEXT_TYPES = frozenset({"text", "input_text", "output_text", "refusal"})
_ERROR_TYPES = {401: "authentication_error", 403: "permission_error", 429: "rate_limit_error"}


class Source(TypedDict, total=False):
    url: FileData | None
    file_data: FileData | None
    filename: str | None


# A transcript has thousands of these, and a model's instances cost several times as much to make.
class Part(Source):
    type: Literal["text", "input_text", "output_text", "refusal", "image_url", "input_image", "file", "input_file"]
    text: NotRequired[str]
    image_url: NotRequired[FileData | Source | None]
    file: NotRequired[Source]


Content = TextOr[Annotated[list[Part], Field(fail_fast=True)]]


def text_and_files(content: str | list[Part] | None) -> tuple[str, Sequence[Attachment]]:
    if not isinstance(content, list):
        return content or "", ()
    if len(content) == 1 and content[0]["type"] in _TEXT_TYPES:
        return content[0].get("text", ""), ()
    files = [part for part in content if part["type"] not in _TEXT_TYPES]
    text = "\n".join([part["text"] for part in content if part.get("text")])
    return text, [_file_in(part, number) for number, part in enumerate(files, 1)]


def _file_in(part: Part, number: int) -> Attachment:
    inner = part.get("image_url") or part.get("file") or part
    source: Source = inner if isinstance(inner, dict) else {"url": inner}
    data = source.get("file_data")
    given = data or source.get("url") or ""
    if isinstance(given, str) and not DATA_URL.match(given) and (not data or ":" in given[:100]):
        raise bad_request(f"A part of type '{part['type']}' has no bytes: {BYTES_ONLY}, as data:TYPE;base64,DATA.")
    return attachment(given, None, source.get("filename"), number)


class Flattened(Lenient):
    """Chat Completions nests under the name of `type` what Responses has beside it."""

    @model_validator(mode="before")
    @classmethod
    def _flatten(cls, value: object) -> object:
        if isinstance(value, dict) and isinstance(inner := value.get(str(value.get("type"))), dict):
            return inner | {key: outer for key, outer in value.items() if outer is not inner}
        return value


class Named(Flattened):
    name: str = ""


class Choice(Named):
    type: Literal["auto", "none", "required", "function", "custom", "allowed_tools"] = "auto"
    mode: Literal["auto", "required"] = "auto"
    tools: list[Named] = Field(default=[])


class Format(Named):
    type: Literal["text", "json_object", "json_schema"]
    definition: dict[str, Any] = Field(default={}, alias="schema")


class Body(Lenient):
    model: str
    stream: bool | None = None
    tool_choice: Annotated[Choice | None, BeforeValidator(lambda v: {"type": v} if isinstance(v, str) else v)] = None
    parallel_tool_calls: bool | None = None
    stop: TextOr[list[str]] = None
    store: bool | None = None
    user: str | None = None
    safety_identifier: str | None = None
    metadata: dict[str, Any] | None = None
    prompt_cache_key: str | None = None
    reply_to_message_id: str | None = None

    def question(
        self,
        system: Sequence[str | None],
        messages: list[Message],
        offers: list[Offer],
        form: Format | None,
        *,
        effort: str | None,
        search: bool,
        previous: str | None = None,
    ) -> Question:
        choice = self.tool_choice or Choice()
        named = [choice.name]
        only = {"none": [], "function": named, "custom": named, "allowed_tools": [tool.name for tool in choice.tools]}
        schema = {"json_object": {"type": "object"}, "json_schema": form.definition}.get(form.type) if form else None
        people = (self.user, self.safety_identifier, (self.metadata or {}).get("user_id"))
        return Question(
            model=self.model,
            messages=messages,
            caller=Caller(end_user="\n".join(str(name) for name in people if name) or None, previous=previous),
            system="\n\n".join(filter(None, system)),
            tools=tools_from(offers),
            only=only.get(choice.type),
            must_call=choice.type in ("required", "function", "custom") or choice.mode == "required",
            one_call=self.parallel_tool_calls is False,
            json=None if schema is None else format_from(schema),
            json_name=form.name if form else "",
            stops=self.stop if isinstance(self.stop, list) else [self.stop] if self.stop else [],
            thinking=effort not in ("none", "minimal") if effort else None,
            search=search,
            reply_to=self.reply_to_message_id,
            cache_key=self.prompt_cache_key,
            stream=bool(self.stream),
            temporary=self.store is False,
        )


def error_of(failure: Failure) -> dict[str, Any]:
    kind = _ERROR_TYPES.get(failure.status, "server_error" if failure.status >= 500 else "invalid_request_error")
    error: dict[str, Any] = {"message": failure.message, "type": kind, "param": None, "code": failure.code}
    if failure.code == Reason.PROMPT_TOO_LONG and not failure.sent:
        # Clients compact on this code, or on these words.
        message = f"Your input exceeds the context window of this model. {failure.message}"
        error |= {"code": "context_length_exceeded", "message": message}
    return {"error": error | ({"tabwire": failure.facts} if failure.facts else {})}
