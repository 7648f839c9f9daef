"""A caller's JSON Schema. Nothing that it refers to is ever fetched."""

import json
import re
from collections.abc import Iterator
from functools import lru_cache
from typing import Any

import regex
from jsonschema import Draft202012Validator, SchemaError, ValidationError, validators
from jsonschema.exceptions import best_match
from referencing import Registry, Specification
from referencing.exceptions import Unresolvable
from referencing.jsonschema import DRAFT202012, SchemaResource

from tabwire.hosts.web.failures import bad_request

# Without a registry of its own, jsonschema opens whatever URL a `$ref` holds.
_NOTHING_REMOTE: Registry[Any] = Registry()
_PROBLEM_LENGTH = 300
# A pattern that backtracks without end would hold up every turn in the daemon.
_PATTERN_SECONDS = 0.5


class Schema:
    def __init__(self, text: str) -> None:
        self.text = text
        contents = json.loads(text)
        draft: Any = validators.validator_for(contents, Draft202012Validator)
        draft.check_schema(contents, format_checker=None)
        specification: Specification[Any] = DRAFT202012.detect(contents)
        resource = specification.create_resource(contents)
        _require_resolvable(resource, _NOTHING_REMOTE.resolver_with_root(resource))
        self._validator = validators.extend(draft, {"pattern": _pattern})(contents, registry=_NOTHING_REMOTE)  # type: ignore[no-untyped-call]

    def problem(self, value: object) -> str | None:
        try:
            error = best_match(self._validator.iter_errors(value))
        except (Unresolvable, RecursionError, re.error, OverflowError, TimeoutError):
            return "the schema cannot be applied to it"
        return f"at {error.json_path}, {error.message}"[:_PROBLEM_LENGTH] if error else None


def schema_of(contents: dict[str, Any], whose: str) -> Schema:
    try:
        return _checked(json.dumps(contents, ensure_ascii=False, separators=(",", ":")))
    except SchemaError as error:
        problem = f"at {error.json_path}, {error.message}"
    except Unresolvable as error:
        problem = f"'{error.ref}' is not within it, and tabwire fetches nothing. Put that part under '$defs'"
    except (RecursionError, TypeError, ValueError, AttributeError):
        problem = "it is nested too deeply, or its '$schema', '$id' or '$ref' is malformed"
    raise bad_request(f"The schema of {whose} cannot be used: {problem[:_PROBLEM_LENGTH]}.")


# An agent sends the same tools with every request, and checking one takes milliseconds.
_checked = lru_cache(maxsize=512)(Schema)


def _require_resolvable(resource: SchemaResource, resolver: Any) -> None:
    if isinstance(resource.contents, dict):
        for keyword in resource.contents.keys() & {"$ref", "$dynamicRef"}:
            resolver.lookup(resource.contents[keyword])
    for inner in resource.subresources():
        _require_resolvable(inner, resolver.in_subresource(inner))


def _pattern(validator: object, pattern: str, value: object, schema: object) -> Iterator[ValidationError]:
    """Patterns are written for JavaScript. One that cannot be read here is the caller's to check."""
    try:
        if isinstance(value, str) and not regex.search(pattern, value, timeout=_PATTERN_SECONDS):
            yield ValidationError(f"{value!r} does not match {pattern!r}")
    except regex.error:
        return
