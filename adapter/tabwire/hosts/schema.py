"""The JSON Schema of the `stdio` dialect, generated from the models that enforce it."""

from typing import Any

from pydantic.json_schema import JsonSchemaMode, models_json_schema

from tabwire.contract.events import EVENTS
from tabwire.contract.requests import Send
from tabwire.contract.validation import Model
from tabwire.hosts.stdio import METHODS


def stdio_schema() -> dict[str, Any]:
    params: dict[str, type[Model]] = {"send": Send, **{name: method.params for name, method in METHODS.items()}}
    events = dict.fromkeys([*EVENTS.values(), *(method.result for method in METHODS.values())])
    wanted: list[tuple[type[Model], JsonSchemaMode]] = [(model, "validation") for model in params.values()]
    wanted += [(model, "serialization") for model in events]
    refs, schema = models_json_schema(wanted)
    requests = [
        _line(
            ["id", "method"],
            id={"type": ["string", "integer"]},
            method={"const": name},
            params=refs[model, "validation"],
        )
        for name, model in params.items()
    ]
    responses = [
        _line(
            ["id", "event", "data"],
            id={"type": ["string", "integer", "null"]},
            event={"const": model.event},
            data=refs[model, "serialization"],
        )
        for model in events
    ]
    return {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "title": "A line of tabwire stdio",
        "anyOf": [{"$ref": "#/$defs/RequestLine"}, {"$ref": "#/$defs/EventLine"}],
        "$defs": {"RequestLine": {"anyOf": requests}, "EventLine": {"anyOf": responses}, **schema["$defs"]},
    }


def _line(required: list[str], **properties: object) -> dict[str, object]:
    return {"type": "object", "properties": properties, "required": required, "additionalProperties": False}
