"""Holding a whole answer to what was asked for: calls that fit their tools, and JSON that fits its schema."""

import json
import re
from typing import Any

from tabwire.contract.transcripts import ToolCall
from tabwire.hosts.web.question import Question

_FENCED = re.compile(r"^```(?:json)?[ \t]*\r?\n(.*)^```", re.DOTALL | re.MULTILINE | re.IGNORECASE)


class Unfit(Exception):
    """The model did not do as it was asked."""

    def __init__(self, code: str, problem: str) -> None:
        super().__init__(code)
        self.code = code
        self.problem = problem


def calls_in(written: list[str], question: Question, turn_id: str) -> list[ToolCall]:
    """The ids follow from the turn's, so that a retry gets the same ones."""
    if question.must_call and not written:
        raise Unfit("invalid_tool_call", "'tool_choice' asks for a call, and the model made none")
    return [
        ToolCall(f"call_{turn_id[:20]}{number}", *_checked_call(text, question))
        for number, text in enumerate(written[: 1 if question.one_call else None])
    ]


def json_in(text: str, question: Question) -> str:
    """The JSON as the model wrote it, without a code fence or remarks around that."""
    assert question.json
    bare = _unfenced(text)
    try:
        problem = question.json.problem(json.loads(bare, parse_constant=_refuse))
    except (ValueError, RecursionError) as error:
        raise Unfit("invalid_json", f"The model's answer is not JSON ({error})") from None
    if problem:
        raise Unfit("invalid_json", f"The model's JSON does not fit the schema: {problem}")
    return bare


def _checked_call(text: str, question: Question) -> tuple[str, str]:
    try:
        # Models write line breaks into strings as they are, and sometimes give the arguments as a string.
        call = json.loads(_unfenced(text), strict=False)
        name, arguments = call["name"], call.get("arguments", call.get("parameters", {}))
        arguments = json.loads(arguments, strict=False) if isinstance(arguments, str) else arguments
        encoded = json.dumps(arguments, ensure_ascii=False, allow_nan=False).encode()
    except (ValueError, TypeError, KeyError, RecursionError):
        raise Unfit("invalid_tool_call", "The model wrote a call that is not JSON with a name and arguments") from None
    if name not in question.allowed:
        raise Unfit("invalid_tool_call", f"The model called {name!r:.130}, which is not a tool that it may call")
    problem = question.tools[name].parameters.problem(arguments) if isinstance(arguments, dict) else "not an object"
    if problem:
        raise Unfit("invalid_tool_call", f"The model's arguments for '{name}' do not fit its schema: {problem}")
    return name, encoded.decode()


def _unfenced(text: str) -> str:
    fenced = None if text.lstrip().startswith("{") else _FENCED.search(text)
    return (fenced[1] if fenced else text).strip()


def _refuse(constant: str) -> Any:
    raise ValueError(f"{constant} is not a number")
