"""The tools that a request offers: how the model is told of them, and whether a written call fits one."""

import json
import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from difflib import get_close_matches
from itertools import groupby
from typing import Any

from tabwire.hosts.http.completion.calls.forms import Written
from tabwire.hosts.http.completion.calls.loose_json import Unreadable
from tabwire.hosts.http.completion.schemas import Schema

_PREFIX = re.compile(r"\A(?:functions|tools|default_api)[.:]")
_SAYS_NOTHING = ("$schema", "$comment", "title")
_MOST_KEYS_COMPARED = 64


@dataclass(frozen=True)
class Tool:
    description: str
    parameters: Schema

    def described(self, name: str) -> str:
        return f"{name} {notation(self.parameters.contents or {'properties': {}})}\n{self.description.strip()}".strip()


def notation(schema: Any) -> str:
    """A schema much as TypeScript would put it. A keyword that has no short form is kept as it is, in parentheses."""
    if not isinstance(schema, dict):
        return "any" if schema else "never"
    rest = {keyword: value for keyword, value in schema.items() if keyword not in _SAYS_NOTHING}
    remark = rest.pop("description", None)
    definitions = {name: inner for key in ("$defs", "definitions") for name, inner in _popped(rest, key).items()}
    text = _type(rest)
    if rest:
        text += " (" + ", ".join(f"{keyword}: {_json(value)}" for keyword, value in rest.items()) + ")"
    if remark:
        text += f" /* {remark} */"
    return text + "".join(f" where {name} = {notation(inner)}" for name, inner in definitions.items())


def _type(rest: dict[str, Any]) -> str:
    """Takes from `rest` the keywords that it has put into words."""
    kind = rest.get("type")
    if isinstance(rest.get("enum"), list) and kind in (None, "string") and all(type(v) is str for v in rest["enum"]):
        rest.pop("type", None)
        return "|".join(map(_json, rest.pop("enum")))
    if kind in (None, "object") and isinstance(rest.get("properties"), dict):
        rest.pop("type", None)
        return _object(rest)
    if kind == "array" and isinstance(rest.get("items"), dict):
        del rest["type"]
        return f"array<{notation(rest.pop('items'))}>"
    if kind:
        return "|".join(rest.pop("type")) if isinstance(kind, list) else str(rest.pop("type"))
    if isinstance(rest.get("anyOf"), list):
        return "|".join(map(notation, rest.pop("anyOf")))
    if name := re.fullmatch(r"#/(?:\$defs|definitions)/(\w+)", str(rest.get("$ref"))):
        del rest["$ref"]
        return name[1]
    return "any"


def _object(rest: dict[str, Any]) -> str:
    properties, required = rest.pop("properties"), dict.fromkeys(rest.pop("required", ()))
    fields = [
        f"{name if name.isidentifier() else _json(name)}{'' if name in required else '?'}: {notation(inner)}"
        for name, inner in (properties | {name: properties.get(name, True) for name in required}).items()
    ]
    closed = rest.get("additionalProperties") is False and not rest.pop("additionalProperties")
    return f"{'only ' if closed else ''}{{{', '.join(fields)}}}"


def _popped(rest: dict[str, Any], keyword: str) -> dict[str, Any]:
    return dict(rest.pop(keyword)) if isinstance(rest.get(keyword), dict) else {}


def _json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"))


def fitted(calls: list[Written], tools: Mapping[str, Tool], allowed: Collection[str]) -> list[tuple[str, str]]:
    """Each call's name, and its arguments as JSON. A call, or a run, that was written twice in a row counts once."""
    fit = [call for call, _ in groupby(_fitted(call, tools, allowed) for call in calls)]
    half = len(fit) // 2
    return fit[:half] if fit[:half] == fit[half:] else fit


def _fitted(call: Written, tools: Mapping[str, Tool], allowed: Collection[str]) -> tuple[str, str]:
    bare = _PREFIX.sub("", call.name).casefold()
    names = [call.name] if call.name in tools else [name for name in tools if name.casefold() == bare]
    if len(names) != 1 or names[0] not in allowed:
        raise Unreadable(f"{call.name[:128]!r} is not a tool that may be called here")
    [name], schema = names, tools[names[0]].parameters
    declared = schema.contents.get("properties") or {}
    strangers = [key for key in call.arguments if key not in declared]
    if strangers and call.flat:
        raise Unreadable('its arguments are not under "arguments"')
    missing = [key for key in declared if key not in call.arguments][:_MOST_KEYS_COMPARED]
    for key in strangers[:_MOST_KEYS_COMPARED]:
        # Most schemas let an unknown key pass, and the tool would then run without the value.
        if close := get_close_matches(key[:128], missing, n=1, cutoff=0.7):
            raise Unreadable(f"{name} has no parameter {key[:128]!r}, but has {close[0]!r}")
    arguments = call.arguments
    if schema.problem(arguments) and (problem := schema.problem(arguments := schema.mended(arguments))):
        raise Unreadable(f"the arguments of {name} do not fit its schema: {problem}")
    return name, json.dumps(arguments, ensure_ascii=False)
