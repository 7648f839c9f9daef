"""The kinds of tool that Responses has, as plain functions and back."""

import json
from collections.abc import Iterable
from typing import Any, NamedTuple

from pydantic import Field

from tabwire.contract.transcripts import ToolCall
from tabwire.hosts.http.completion.failures import bad_request
from tabwire.hosts.http.completion.question import MAX_TOOLS, Offer
from tabwire.hosts.http.openai_fields import Flattened, ToolName

# A custom tool takes raw text, which the model writes as this one argument.
_RAW = {"type": "object", "properties": {"input": {"type": "string"}}, "required": ["input"]}


class GivenTool(Flattened):
    type: str
    name: ToolName | None = None
    description: str | None = None
    parameters: dict[str, Any] | None = None
    format: dict[str, Any] | None = None
    tools: list[GivenTool] = Field(default=[], max_length=MAX_TOOLS)


class _Origin(NamedTuple):
    name: str
    namespace: str | None
    custom: bool


class ToolSet:
    """Built-in tools run on OpenAI's servers, so they are left out. Only for `search` do the sites have their own."""

    def __init__(self) -> None:
        self.search = False
        self._offers: list[Offer] = []
        self._origins: dict[str, _Origin] = {}

    def add(self, tools: Iterable[GivenTool], group: GivenTool | None = None) -> None:
        namespace, about = (group.name, group.description) if group else (None, None)
        for tool in tools:
            self.search |= tool.type.startswith("web_search")
            if tool.type not in ("function", "custom", "namespace"):
                continue
            if not tool.name:
                raise bad_request(f"A tool of type '{tool.type}' needs a 'name'.")
            if tool.type == "namespace":
                self.add(tool.tools, tool)
                continue
            origin = _Origin(tool.name, namespace, tool.type == "custom")
            grammar = (tool.format or {}).get("definition")
            # What a namespace says of itself goes with its first tool.
            notes, about = [about, tool.description, grammar and f"The input must fit this grammar:\n{grammar}"], None
            name = full_name(origin.name, origin.namespace)
            self._origins[name] = origin
            self._offers.append(Offer(name, "\n".join(filter(None, notes)), _RAW if origin.custom else tool.parameters))

    def offers(self, more: Iterable[GivenTool]) -> list[Offer]:
        """`more` came within the transcript, where a tool may be given again. The latest holds."""
        listed, self._offers = self._offers, []
        self.add(more)
        later = {offer.name: offer for offer in self._offers}
        return [offer for offer in listed if offer.name not in later] + list(later.values())

    def item_of(self, call: ToolCall) -> dict[str, Any]:
        name, namespace, custom = self._origins[call.name]
        item = {"call_id": call.id, "name": name} | ({"namespace": namespace} if namespace else {})
        if custom:
            return item | {
                "type": "custom_tool_call",
                "id": f"ctc_{call.id}",
                "input": json.loads(call.arguments)["input"],
            }
        return item | {"type": "function_call", "id": f"fc_{call.id}", "arguments": call.arguments}


def full_name(name: str, namespace: str | None) -> str:
    return f"{namespace}.{name}" if namespace else name


def raw_arguments(text: str) -> str:
    return json.dumps({"input": text}, ensure_ascii=False)
