"""Holding a whole reply to what was asked for: calls that fit their tools, and JSON that fits its schema."""

import json
import re
from contextlib import suppress
from dataclasses import dataclass, field

from tabwire.contract.events import Finish, SendResult
from tabwire.hosts.http.completion.calls.loose_json import Unreadable, strictly, whole_value
from tabwire.hosts.http.completion.calls.reader import Reading, read
from tabwire.hosts.http.completion.question import Question
from tabwire.hosts.http.completion.schemas import Schema
from tabwire.hosts.http.completion.stops import StopAt
from tabwire.hosts.http.completion.tools import fitted

_OPENING_FENCE = re.compile(r"^```(?:json)?[ \t]*\r?\n", re.MULTILINE | re.IGNORECASE)


@dataclass(frozen=True)
class Judged:
    """With a `problem` the model is to be asked again. `calls` are names and arguments. See `Reading` for `cut`."""

    text: str
    calls: list[tuple[str, str]] = field(default_factory=list)
    problem: str | None = None
    of_json: bool = False
    stop: str | None = None
    cut: bool = False


def judge(question: Question, result: SendResult) -> Judged:
    reading = read(result.text) if question.tools else Reading(result.text)
    stop = StopAt(() if question.json else question.stops)
    text = stop.feed(reading.prose) + stop.close()
    if stop.met or result.finish in (Finish.CANCELLED, Finish.FILTERED):
        return Judged(text, stop=stop.met)
    try:
        calls = _calls(question, result, reading)
    except Unreadable as problem:
        return Judged(text, problem=str(problem))
    if question.json and not calls and result.finish is Finish.COMPLETE:
        try:
            text = _json_in(text, question.json)
        except Unreadable as problem:
            return Judged("", problem=str(problem), of_json=True)
    kept = calls[: 1 if question.one_call else None]
    return Judged(text, kept, cut=reading.cut or kept != calls)


def _calls(question: Question, result: SendResult, reading: Reading) -> list[tuple[str, str]]:
    if reading.problem:
        raise Unreadable(reading.problem)
    if reading.calls and result.finish is not Finish.COMPLETE:
        raise Unreadable("it was cut off")
    if question.tools and not result.text.strip() and result.thinking:
        raise Unreadable("you wrote nothing outside your thinking")
    if question.must_call and not reading.calls:
        raise Unreadable("a call was asked for, and you made none")
    return fitted(reading.calls, question.tools, question.allowed)


def _json_in(text: str, schema: Schema) -> str:
    """As the model wrote it if that fits, without a code fence or remarks around that."""
    bare = text.strip()
    if not bare.startswith(("{", "[")) and (fence := _OPENING_FENCE.search(bare)):
        bare = bare[fence.end() :].rpartition("\n```")[0].strip()
    with suppress(ValueError, RecursionError):
        json.loads(bare)
        if not schema.problem(strictly(bare)):
            return bare
    value = schema.mended(whole_value(bare) if bare.startswith(("{", "[")) else strictly(bare))
    if problem := schema.problem(value):
        raise Unreadable(f"its JSON does not fit the schema: {problem}")
    return json.dumps(value, ensure_ascii=False)
