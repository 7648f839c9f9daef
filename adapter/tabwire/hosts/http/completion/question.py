"""What any API asks for."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from pydantic_core import to_json

from tabwire.contract.transcripts import Caller, Message, tokens_in
from tabwire.contract.validation import nearest
from tabwire.hosts.http.completion.failures import bad_request
from tabwire.hosts.http.completion.schemas import Schema, schema_of
from tabwire.hosts.http.completion.tools import Tool

MAX_MESSAGES = 20_000
MAX_TOOLS = 256
MAX_SCHEMA_BYTES = 2**19
MAX_STOPS, MAX_STOP_LENGTH = 16, 256
MAX_WAIT_SECONDS = 60
_TOKENS_PER_FILE = 1000


class Offer(NamedTuple):
    """A tool as a request gives it."""

    name: str
    description: str | None
    parameters: dict[str, Any] | None


@dataclass(frozen=True)
class Question:
    """`model` is `PROFILE` or `PROFILE:MODE`. A large `messages` is emptied once its turn is admitted."""

    model: str
    messages: list[Message]
    caller: Caller = field(default_factory=Caller)
    system: str = ""
    tools: Mapping[str, Tool] = field(default_factory=dict)
    # The tools that this answer may call. None is all of them.
    only: Sequence[str] | None = None
    must_call: bool = False
    one_call: bool = False
    # The conversation is not told that the tools which it knows are missing from this request.
    keeps_tools: bool = False
    # What the answer's text must fit.
    json: Schema | None = None
    json_name: str = ""
    stops: Sequence[str] = ()
    # None leaves it to the profile.
    thinking: bool | None = None
    search: bool = False
    # The answer is to be an image.
    draws: bool = False
    reply_to: str | None = None
    cache_key: str | None = None
    # Whether the caller is shown text as it comes.
    stream: bool = False
    temporary: bool = False
    client: str = "http"
    max_wait_seconds: float | None = MAX_WAIT_SECONDS

    def __post_init__(self) -> None:
        if len(self.stops) > MAX_STOPS or not all(0 < len(stop) <= MAX_STOP_LENGTH for stop in self.stops):
            raise bad_request(f"There can be {MAX_STOPS} stop sequences, of 1 to {MAX_STOP_LENGTH} characters each.")
        if self.must_call and not (self.allowed and self.tools):
            raise bad_request("'tool_choice' asks for a call, but there is no tool to call. Add it to 'tools'.")
        for name in self.allowed:
            if name not in self.tools:
                hint = nearest(name, self.tools)
                raise bad_request(f"'tool_choice' names '{name[:128]}', which is not in 'tools': {hint}")

    @property
    def allowed(self) -> Sequence[str]:
        return list(self.tools) if self.only is None else self.only

    def tokens(self) -> int:
        """An estimate for the whole request, by which a client knows when to compact."""
        texts = [self.system, *(tool.description + tool.parameters.text for tool in self.tools.values())]
        texts += [message.text for message in self.messages]
        rich = [message for message in self.messages if message.calls or message.files]
        texts += [call.arguments for message in rich for call in message.calls]
        return tokens_in(*texts) + _TOKENS_PER_FILE * sum([len(message.files) for message in rich])


def tools_from(offers: Sequence[Offer]) -> dict[str, Tool]:
    if len(offers) > MAX_TOOLS:
        raise bad_request(f"A request can have at most {MAX_TOOLS} tools. Offer fewer.")
    _require_small([offer.parameters for offer in offers])
    tools = {
        name: Tool(description or "", schema_of(parameters or {}, f"the tool '{name}'"))
        for name, description, parameters in offers
    }
    if len(tools) < len(offers):
        raise bad_request("Two tools have the same name. Give each its own.")
    return tools


def format_from(schema: dict[str, Any]) -> Schema:
    _require_small(schema)
    return schema_of(schema, "the response format")


def _require_small(schemas: object) -> None:
    if len(to_json(schemas)) > MAX_SCHEMA_BYTES:
        raise bad_request(f"A request's schemas can have at most {MAX_SCHEMA_BYTES:,} bytes. Offer fewer or smaller.")
