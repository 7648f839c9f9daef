"""What the site is told. A web chat takes only a message, so tools, results and history all go into its text.

Tags that look like a chat template's roles are suspected in DeepSeek's bans, so results have the only ones.
"""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from tabwire.contract.requests import Attachment
from tabwire.contract.transcripts import Message, Place, digest_of
from tabwire.hosts.http.completion.calls.forms import CLOSE, OPEN
from tabwire.hosts.http.completion.question import Question

_FORM = f'{OPEN}{{"name": "NAME", "arguments": {{"PARAMETER": "VALUE"}}}}{CLOSE}'
_TOOLS = f"""\
The program that relays this chat can run these tools for you (? marks an optional parameter):

%s

To call one, write a line like this, outside any code block:

{_FORM}

For several calls, write several lines. Then end your answer: the results come in the next message, in that order. \
Never make up a result. When you need no tool, just answer."""
_HISTORY = "This chat began elsewhere. Here is what was said so far."
_HEADINGS = {"user": "--- I wrote", "assistant": "--- You answered", "end": "--- End of the earlier chat"}
_LIKE_A_HEADING = re.compile(f"^(?={'|'.join(_HEADINGS.values())})", re.MULTILINE)
_CUT = "(Only the calls that have a result here were run. What you wrote after them did not happen.)"
_FILES_ONLY = "(See the attached files.)"


def briefing(question: Question) -> dict[str, Any]:
    """Digests of what a conversation is told once, and again only where it changes."""
    tools = {name: digest_of(tool.description, tool.parameters.text)[:16] for name, tool in question.tools.items()}
    return {"offered": tools} | ({"json": digest_of(question.json.text)} if question.json else {})


def demands(question: Question) -> Iterator[str]:
    """What holds for this answer alone."""
    names = ", ".join(question.allowed)
    if question.must_call:
        yield f"You must answer with a call of one of these tools: {names}."
    elif len(question.allowed) < len(question.tools):
        yield f"In this answer, call no tool other than: {names}." if names else "Call no tool in this answer."
    if question.one_call and question.allowed:
        yield "Make at most one call."
    if question.json and not question.must_call:
        unless = "Unless you call a tool, answer" if question.allowed else "Answer"
        yield f"{unless} with JSON that fits the schema, and with nothing else."


def message_for(question: Question, place: Place) -> tuple[str, dict[str, Any]]:
    """The text to send, and the briefing that the conversation then has."""
    had, has = place.briefing, briefing(question)
    if question.keeps_tools:
        has["offered"] = had.get("offered", {})
    opening = list(_tool_changes(question, had.get("offered", {}), has["offered"]))
    if question.json and has["json"] != had.get("json"):
        opening.append(f"When you are asked for JSON, it must fit this JSON Schema:\n{question.json.text}")
    untold = [*place.earlier, *question.messages[place.known :]]
    names = place.calls | {call.id: call.name for m in question.messages[max(0, place.known - 1) :] for call in m.calls}
    past = max((count for count, message in enumerate(untold, 1) if message.role == "assistant"), default=0)
    if past:
        opening += [_HISTORY, *(_retold(message, names) for message in untold[:past]), _HEADINGS["end"]]
    order = {call_id: position for position, call_id in enumerate(names)}
    new = sorted(untold[past:], key=lambda message: order.get(message.call_id, len(order)))
    texts = [_result(message, names) if message.role == "tool" else _said(message) for message in new]
    if place.cut and place.calls:
        texts.append(_CUT)
    return "\n\n".join([*opening, *filter(None, texts), *demands(question)]), has


def repair_for(question: Question, problem: str, *, of_json: bool) -> str:
    if of_json:
        return f"That answer cannot be used: {problem}. Answer again, with JSON that fits the schema and nothing else."
    again = f"Write the call again, on a line of its own, as {_FORM} with nothing after it."
    otherwise = "" if question.must_call else " If you meant no call, answer in words."
    advice = [again + otherwise] if question.allowed else []
    return " ".join([f"Your call was not run: {problem}.", *advice, *demands(question)])


def files_for(untold: Sequence[Message], limit: int) -> list[Attachment]:
    """All files of the new messages, and as many of the latest earlier ones as the site takes besides."""
    earlier: list[Attachment] = []
    new: list[Attachment] = []
    for message in untold:
        new += message.files
        if message.role == "assistant":
            earlier += new
            new = []
    return earlier[max(0, len(earlier) + len(new) - limit) :] + new


def _tool_changes(question: Question, had: Mapping[str, str], has: Mapping[str, str]) -> Iterator[str]:
    if changed := [name for name in has if has[name] != had.get(name)]:
        described = "\n\n".join(f"- {question.tools[name].described(name)}" for name in changed)
        yield f"These tools are new, or have changed:\n\n{described}" if had else _TOOLS % described
    if gone := [name for name in had if name not in has]:
        yield f"These tools are no longer available: {', '.join(gone)}."


def _said(message: Message) -> str:
    return _FILES_ONLY if message.files and not message.text.strip() else message.text


def _retold(message: Message, names: Mapping[str, str]) -> str:
    """No text can pass for somebody else's."""
    if message.role == "tool":
        return _LIKE_A_HEADING.sub(r"\\", _result(message, names))
    files = [f"(Attached: {file.name})" for file in message.files]
    calls = [
        f'{OPEN}{{"name": {_quoted(call.name)}, "arguments": {call.arguments or "{}"}}}{CLOSE}'
        for call in message.calls
    ]
    text = "\n".join(filter(None, [message.text, *files, *calls]))
    return _HEADINGS[message.role] + "\n" + _LIKE_A_HEADING.sub(r"\\", text)


def _result(message: Message, names: Mapping[str, str]) -> str:
    name = names.get(message.call_id)
    inner = _said(message).replace("</tool_result", "<\\/tool_result")
    return f"<tool_result{f' name={_quoted(name)}' if name else ''}>\n{inner}\n</tool_result>"


def _quoted(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)
