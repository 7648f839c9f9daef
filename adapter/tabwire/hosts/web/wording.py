"""What the site is told. A web chat takes only a message, so tools, results and history all go into its text."""

import json
from collections.abc import Iterator, Mapping, Sequence

from tabwire.contract.requests import Attachment
from tabwire.contract.transcripts import Message, Place, digest_of
from tabwire.hosts.web.calls import CLOSE, OPEN
from tabwire.hosts.web.question import Question

_TOOLS = """\
The program that relays this chat can run the tools below for you. They replace any that were listed earlier.

<tools>
{tools}
</tools>

To call one, write a line like this, at the start of a line and never inside a code block:

{example}

The arguments must fit the tool's parameters. For several calls, write several such lines. Then end your answer: \
the results come in the next message, in <tool_result> tags and in the order of your calls. Never make up a result. \
When you need no tool, just answer."""
_HISTORY = "This chat began elsewhere. Here is what was said so far; you are the assistant."
_FILES_ONLY = "(See the attached files.)"


def briefings(question: Question) -> dict[str, str]:
    """What a conversation is told once, and again only when it changes."""
    texts = {}
    if question.tools:
        lines = [
            f'{{"name":{_quoted(name)},"description":{_quoted(tool.description)},"parameters":{tool.parameters.text}}}'
            for name, tool in sorted(question.tools.items())
        ]
        texts["tools"] = _TOOLS.format(tools="\n".join(lines), example=_call("NAME", '{"PARAMETER": "VALUE"}'))
    if question.json:
        texts["json"] = f"When you are asked for JSON, it must fit this JSON Schema:\n{question.json.text}"
    return texts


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


def message_for(question: Question, place: Place) -> tuple[str, dict[str, str]]:
    """The text to send, and the digests of the briefings that the conversation then has."""
    briefs = briefings(question)
    told = {name: digest_of(text) for name, text in briefs.items()}
    opening = [text for name, text in briefs.items() if place.notes.get(name) != told[name]]
    if "tools" in place.notes and "tools" not in briefs:
        opening.append("The tools that were listed earlier are no longer available. Call none.")
    names = json.loads(place.notes.get("calls", "{}"))
    names |= {call.id: call.name for message in question.messages for call in message.calls}
    untold = [*place.earlier, *question.messages[place.known :]]
    past = max((count for count, message in enumerate(untold, 1) if message.role == "assistant"), default=0)
    if past:
        said = "\n".join(_retold(message, names) for message in untold[:past])
        opening.append(f"{_HISTORY}\n\n{_tagged('history', said)}")
    order = {call_id: position for position, call_id in enumerate(names)}
    new = sorted(untold[past:], key=lambda message: order.get(message.call_id, len(order)))
    texts = [_result(message, names) if message.role == "tool" else _said(message) for message in new]
    return "\n\n".join([*opening, *filter(None, texts), *demands(question)]), told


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


def _said(message: Message) -> str:
    return _FILES_ONLY if message.files and not message.text.strip() else message.text


def _retold(message: Message, names: Mapping[str, str]) -> str:
    if message.role == "tool":
        return _result(message, names)
    files = [f"(Attached: {file.name})" for file in message.files]
    calls = [_call(call.name, call.arguments) for call in message.calls]
    return _tagged(message.role, "\n".join(filter(None, [message.text, *files, *calls])))


def _result(message: Message, names: Mapping[str, str]) -> str:
    name = names.get(message.call_id)
    return _tagged("tool_result", _said(message), f" name={_quoted(name)}" if name else "")


def _call(name: str, arguments: str) -> str:
    return f'{OPEN}{{"name": {_quoted(name)}, "arguments": {arguments or "{}"}}}{CLOSE}'


def _tagged(tag: str, text: str, attributes: str = "") -> str:
    """The text cannot close its own tag, and so cannot pass for somebody else's."""
    inner = text.replace(f"</{tag}", f"<\\/{tag}")
    return f"<{tag}{attributes}>\n{inner}\n</{tag}>"


def _quoted(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)
