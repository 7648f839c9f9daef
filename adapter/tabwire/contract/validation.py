"""The base of every model on the wire, and validation errors in a person's words."""

from collections.abc import Iterable
from difflib import get_close_matches

from pydantic import BaseModel, ConfigDict, ValidationError
from pydantic.alias_generators import to_camel

from tabwire.contract.errors import Reason, Refusal

_PROBLEMS_SHOWN = 5


class Model(BaseModel):
    """snake_case in Python, camelCase in JSON."""

    model_config = ConfigDict(
        alias_generator=to_camel,
        validate_by_name=True,
        serialize_by_alias=True,
        extra="forbid",
        frozen=True,
        defer_build=True,
    )


def nearest(name: str, valid: Iterable[str]) -> str:
    """A hint for a misspelt name: the closest valid one, else all of them."""
    names = sorted(valid)
    close = get_close_matches(name[:80], names, n=1)
    return f"did you mean '{close[0]}'?" if close else f"the choices are {', '.join(names)}"


def invalid(error: ValidationError, model: type[BaseModel], where: str = "") -> Refusal:
    """Name each field that is wrong, without repeating its value."""
    fields = [field.alias or name for name, field in model.model_fields.items() if not field.exclude]
    problems = []
    for problem in error.errors(include_input=False, include_url=False)[:_PROBLEMS_SHOWN]:
        name = ".".join(str(part) for part in problem["loc"])[:80]
        detail = problem["msg"].removeprefix("Value error, ")
        if problem["type"] == "extra_forbidden":
            hint = f" ({nearest(name, fields)})" if len(problem["loc"]) == 1 else ""
            problems.append(f"unknown field '{name}'{hint}")
        elif problem["type"] == "missing":
            problems.append(f"'{name}' is required")
        else:
            problems.append(f"'{name}': {detail}" if name else detail)
    return Refusal(Reason.INVALID_REQUEST, f"{where or 'Invalid request'}: {'; '.join(problems)}.")
