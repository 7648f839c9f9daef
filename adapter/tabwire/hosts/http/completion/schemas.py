"""A caller's JSON Schema. Nothing that it refers to is ever fetched, and no pattern can backtrack without end."""

import json
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import lru_cache, reduce
from itertools import islice
from operator import getitem
from typing import Any

from jsonschema_rs import FancyRegexOptions, ValidationError, ValidationErrorKind, Validator, validator_for

from tabwire.contract.errors import Reason, Refusal
from tabwire.hosts.http.completion.calls.loose_json import Unreadable, strictly

_PROBLEM_LENGTH = 300
_MOST_MENDED = 1000
# Only look-around and back-references backtrack at all. Every other pattern runs in linear time.
_PATTERNS = FancyRegexOptions(backtrack_limit=10_000)
_TYPES = {bool: {"boolean"}, int: {"integer", "number"}, float: {"number"}, list: {"array"}, dict: {"object"}}


class Schema:
    def __init__(self, text: str) -> None:
        self.text = text
        self.contents: dict[str, Any] = json.loads(text)
        try:
            self._validator = _validator(self.contents)
        except ValidationError:
            self._validator = _validator(json.loads(text, object_hook=_without_the_unreadable))

    def problem(self, value: object) -> str | None:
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
    except (RecursionError, ValueError):
        problem = "it is nested too deeply, or malformed"
    raise Refusal(Reason.INVALID_REQUEST, f"The schema of {whose} cannot be used: {problem}.")


# An agent sends the same tools with every request.
_compiled = lru_cache(maxsize=512)(Schema)


def _validator(contents: dict[str, Any]) -> Validator:
    return validator_for(contents, offline=True, validate_formats=False, pattern_options=_PATTERNS)


def _without_the_unreadable(node: dict[str, Any]) -> dict[str, Any]:
    """A pattern in another dialect, or a draft that is not known here, is the caller's to check."""
    for keyword in ("pattern", "$schema"):
        if isinstance(node.get(keyword), str) and not _is_readable({keyword: node[keyword]}):
            del node[keyword]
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
