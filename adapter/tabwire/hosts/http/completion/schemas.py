"""A caller's JSON Schema. Nothing that it refers to is ever fetched, and no pattern can backtrack without end."""

import json
import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from contextvars import ContextVar
from functools import lru_cache, reduce
from itertools import islice
from operator import getitem
from typing import Any

import regex
from jsonschema_rs import RegexOptions, ValidationError, ValidationErrorKind, Validator, validator_for

from tabwire.contract.errors import Reason, Refusal
from tabwire.hosts.http.completion.calls.loose_json import Unreadable, strictly

_PROBLEM_LENGTH = 300
_MOST_MENDED = 1000
_BACKTRACKING = "x-backtracking-pattern"
_BACKTRACKING_SECONDS = 0.5
_deadline: ContextVar[float] = ContextVar("deadline")
_DEFINITIONS = ("$defs", "definitions")
_OTHER_REFERENCE = regex.compile(r'"\$ref":"(?!#/(?:\$defs|definitions)/)')
_TYPES = {bool: {"boolean"}, int: {"integer", "number"}, float: {"number"}, list: {"array"}, dict: {"object"}}


class Schema:
    def __init__(self, text: str) -> None:
        self.text = text
        self.contents: dict[str, Any] = json.loads(text)
        # Only what a reference can lead back to is able to multiply.
        reachable = set(self.contents) if _OTHER_REFERENCE.search(text) else self.contents.keys() & _DEFINITIONS
        part = json.dumps({name: self.contents[name] for name in reachable})
        checked = {name: value for name, value in self.contents.items() if name not in reachable}
        checked |= json.loads(part, object_hook=_without_forks)
        try:
            self._validator = _validator(checked)
        except ValidationError:
            self._validator = _validator(json.loads(json.dumps(checked), object_hook=_readable))

    def problem(self, value: object) -> str | None:
        _deadline.set(time.monotonic() + _BACKTRACKING_SECONDS)
        try:
            self._validator.validate(value)
        except ValidationError as error:
            return _described(error)
        except ValueError:
            return "it is nested too deeply"
        return None

    def mended(self, value: Any) -> Any:
        """With `5` where the schema wants a number and `"5"` was written, and the other way round."""
        root: Any = [value]
        _deadline.set(time.monotonic() + _BACKTRACKING_SECONDS)
        with suppress(ValueError):
            for error in list(islice(_leaves(self._validator.iter_errors(value)), _MOST_MENDED)):
                *outer, last = 0, *error.instance_path
                if (meant := _as_meant(error)) is not None:
                    reduce(getitem, outer, root)[last] = meant
        return root[0]


def schema_of(contents: dict[str, Any], whose: str) -> Schema:
    try:
        return _compiled(json.dumps(contents, ensure_ascii=False, separators=(",", ":")))
    except ValidationError as error:
        problem = _described(error)
        if isinstance(error.kind, ValidationErrorKind.Referencing):
            problem = "a '$ref' points to nothing within it, and tabwire fetches nothing. Put that part under '$defs'"
    except RecursionError, ValueError:
        problem = "it is nested too deeply, or malformed"
    raise Refusal(Reason.INVALID_REQUEST, f"The schema of {whose} cannot be used: {problem}.")


# An agent sends the same tools with every request.
_compiled = lru_cache(maxsize=512)(Schema)


def _validator(contents: dict[str, Any]) -> Validator:
    keywords: Any = {_BACKTRACKING: _BacktrackingPattern}
    return validator_for(
        contents, offline=True, validate_formats=False, pattern_options=RegexOptions(), keywords=keywords
    )


class _BacktrackingPattern:
    """Look-around and back-references have no linear-time engine. This one has a limit, and frees the GIL."""

    def __init__(self, parent: object, pattern: str, path: object) -> None:
        self._pattern = pattern

    def validate(self, value: object) -> None:
        left = max(_deadline.get() - time.monotonic(), 1e-6)
        with suppress(regex.error):
            if isinstance(value, str) and not regex.search(self._pattern, value, timeout=left):
                raise ValueError(f"{value!r} does not match {self._pattern!r}")


def _without_forks(node: dict[str, Any]) -> dict[str, Any]:
    """Explaining every branch of a recursive choice takes exponential time. Under `not`, none is explained."""
    for keyword in ("anyOf", "oneOf", "allOf"):
        branches = node.get(keyword)
        if (
            isinstance(branches, list)
            and "not" not in node
            and sum('"$ref"' in json.dumps(one) for one in branches) > 1
        ):
            node["not"] = {"not": {keyword: node.pop(keyword)}}
    return node


def _readable(node: dict[str, Any]) -> dict[str, Any]:
    """A pattern in another dialect, or a draft that is not known here, is the caller's to check."""
    if isinstance(node.get("$schema"), str) and not _is_readable({"$schema": node["$schema"]}):
        del node["$schema"]
    if isinstance(node.get("pattern"), str) and not _is_readable({"pattern": node["pattern"]}):
        node[_BACKTRACKING] = node.pop("pattern")
    if isinstance(patterns := node.get("patternProperties"), dict):
        readable = {pattern: inner for pattern, inner in patterns.items() if _is_readable({"pattern": pattern})}
        node["patternProperties"] = readable if len(readable) == len(patterns) else {"": True} | readable
    return node


def _is_readable(contents: dict[str, Any]) -> bool:
    with suppress(ValidationError):
        return bool(_validator(contents))
    return False


def _described(error: ValidationError) -> str:
    where = "".join(f"[{step}]" if isinstance(step, int) else f".{step}" for step in error.instance_path)
    # The message begins with the value, which may be long. Its end says what is wrong.
    half = _PROBLEM_LENGTH // 2
    what = error.message if len(error.message) <= _PROBLEM_LENGTH else f"{error.message[:half]}…{error.message[-half:]}"
    return f"at ${where[:half]}, {what}"


def _leaves(errors: Iterable[ValidationError]) -> Iterator[ValidationError]:
    for error in errors:
        if isinstance(error.kind, ValidationErrorKind.AnyOf | ValidationErrorKind.OneOfNotValid):
            for branch in error.kind.context:
                yield from _leaves(branch)
        else:
            yield error


def _as_meant(error: ValidationError) -> object:
    """The one value that was meant, if there is one."""
    if not isinstance(error.kind, ValidationErrorKind.Type):
        return None
    written, wanted = error.instance, set(error.kind.types)
    if type(written) is int and "string" in wanted:
        return str(written)
    with suppress(Unreadable):
        if isinstance(written, str) and wanted & _TYPES.get(type(meant := strictly(written)), set()):
            return meant
    return None
