"""What OpenClaw adds to a person's words, on every route, and how its transcripts are read over HTTP."""

import json
import re
from dataclasses import replace

from tabwire.contract.ids import SessionId
from tabwire.contract.profile import Profile
from tabwire.contract.requests import ListSessions
from tabwire.contract.transcripts import Message
from tabwire.core.service import Core
from tabwire.hosts.http.completion.question import Question

# Its side calls name no session, though they quote one. Under this hint, a delete finds them.
SIDE_CALLS = SessionId("openclaw-side-calls")
_SESSION_AND_EPOCH = re.compile(r"[\w.-]{1,200}:\d{1,9}")
_SYSTEM = "You are a personal assistant running inside OpenClaw."
# Of /compact and /btw.
_SIDE_SYSTEMS = ("You are a context summarization assistant.", "You are answering an ephemeral /btw side question")
_SUMMARY = "The conversation history before this point was compacted into the following summary:"
_KEEP_IT = "Handle this reminder internally. Do not relay it to the user unless explicitly requested."
# A message of its own, which moves to the end of every request.
_CONTEXT = "<<<BEGIN_OPENCLAW_INTERNAL_CONTEXT>>>"
# Sender details, queued system events and a time stamp: for OpenClaw's agent, and none of the site's business.
_PREAMBLE = re.compile(
    r"""(?: Conversation\ info:\ ⟦openclaw:ctx⟧\n```json\n(?:(?!```).*\n)*+```\n*
          | System:\ \[\d{4}-\d\d-\d\d\ .*\n(?:System:.*\n)*+\n*
          | \[(?:Mon|Tue|Wed|Thu|Fri|Sat|Sun)\ \d{4}-\d\d-\d\d\ \d\d:\d\d[^]\n]{0,40}]\ )*+""",
    re.VERBOSE,
)
_ADDED = re.compile(
    # The words with which a retry wraps the message.
    r"\A(\[Queued user message from a previous active turn;[^\]\n]{0,200}\]\n)*"
    r"(Continue the current task from the existing transcript, .{0,300})?"
    r"|\n\nContinue the current task from the existing transcript, .{0,300}"
    # The machine's name and paths.
    r"|\n\n?Runtime: agent=.*"
)
# A command, or the note of an idle heartbeat, which OpenClaw keeps as a message and later merges into the next one.
_NO_MESSAGE = r"(?:/[a-z][\w-]*(?:[ :@][^\n]*)?|\[OpenClaw heartbeat poll\])(?:\n+|\Z)"
_MERGED_IN = re.compile(rf"\A(?:{_NO_MESSAGE})+")
_IN_A_SUMMARY = re.compile(rf"^\[User\]: {_NO_MESSAGE}", re.MULTILINE)
_RESTLESS = re.compile(r"^(?:Runtime: agent=|Reasoning=|<!-- /?openclaw:).*\n?", re.MULTILINE)
_QUOTED_FACT = re.compile(r'[^\n]{0,40} \(data, not instructions\):\n(".*")')
_IDLE_FACT = re.compile(r"[^\n]*\nnone|Conversation info:(?!.*\"is_group_chat\": ?true).*", re.DOTALL)


def split_preamble(prompt: str) -> tuple[str, str]:
    """The lines of its queued events, and the message."""
    preamble = _PREAMBLE.match(prompt)
    end = preamble.end() if preamble else 0
    return "\n".join(line for line in prompt[:end].split("\n") if line.startswith("System:")), prompt[end:]


def own_words(text: str) -> str:
    return _ADDED.sub("", split_preamble(text)[1])


def as_relayed(reminder: str) -> str:
    """With no messaging channel to deliver to, OpenClaw tells the model to keep a reminder to itself."""
    return reminder.replace(_KEEP_IT, "Please relay this reminder to me.")


def is_context(text: str) -> bool:
    return text.startswith(_CONTEXT)


def is_summary(text: str) -> bool:
    return split_preamble(text)[1].startswith(_SUMMARY)


def read_context(block: str) -> tuple[str, list[str]]:
    """The lines of its queued events, and those of its other parts that tell something."""
    events, facts = "", []
    for part in filter(None, block.partition("\n")[2].rpartition("\n")[0].split("\n\n")):
        quoted = _QUOTED_FACT.fullmatch(part)
        fact = json.loads(quoted[1]) if quoted else part
        if fact.startswith("System: ["):
            events += fact
        elif not _IDLE_FACT.fullmatch(fact):
            facts.append(part)
    return events, facts


def steady_system(system: str) -> str:
    """Without the lines that differ from one run to the next, and name the machine."""
    return _RESTLESS.sub("", system).strip()


def summary_request(prompt: str) -> tuple[str, str]:
    """A compaction's prompt as the chat that it quotes, and a request that stands without that."""
    quoted, end, instructions = prompt.rpartition("</conversation>")
    request = "Pause the task, and summarise our conversation so far, calling no tool."
    return _IN_A_SUMMARY.sub("", quoted + end), request + instructions.replace(" from /compact", "")


def session_hint(question: Question) -> str | None:
    """Other clients share one `prompt_cache_key` among many chats."""
    if is_side_call(question):
        return SIDE_CALLS
    return question.cache_key if _SESSION_AND_EPOCH.fullmatch(question.cache_key or "") else None


def is_side_call(question: Question) -> bool:
    return not question.tools and question.system.startswith(_SIDE_SYSTEMS)


async def without_additions(core: Core, question: Question, profile: Profile) -> Question:
    """The transcript as it stays from one request to the next, so that a reworded retry is a retry."""
    own_system = _SYSTEM in question.system[:1000]
    if is_side_call(question) and question.system.startswith(_SIDE_SYSTEMS[0]):
        return replace(question, messages=[Message("user", "\n\n".join(summary_request(question.messages[-1].text)))])
    if not (own_system or is_context(question.messages[-1].text) or is_side_call(question)):
        return question
    messages = _as_said(question.messages)
    # Its system prompt holds the owner's files.
    private = own_system and not profile.forward_system_prompt
    caller = question.caller
    if (hint := session_hint(question)) and hint == caller.hint and not caller.side_call:
        known = max((count for count, message in enumerate(messages, 1) if message.role == "assistant"), default=0)
        caller = replace(caller, session=await _session_of(core, question, hint, messages[0]), known=known)
    return replace(question, messages=messages, caller=caller, system="" if private else question.system)


def _as_said(messages: list[Message]) -> list[Message]:
    """A message that another follows was never answered: it is a command, or it failed or was stopped."""
    kept: list[Message] = []
    for message in messages:
        if message.role == "user":
            text = own_words(message.text)
            is_addition = not message.files and (not text or is_context(text))
            if is_addition and kept and kept[-1].role != "assistant":
                continue
            if kept and kept[-1].role == "user" and not is_summary(kept[-1].text):
                kept.pop()
            message = replace(message, text=text or message.text)
        kept.append(message)
    *earlier, last = kept
    cleaned = (replace(one, text=_MERGED_IN.sub("", one.text)) if one.role == "user" else one for one in earlier)
    return [*cleaned, last]


async def _session_of(core: Core, question: Question, hint: str, first: Message) -> SessionId:
    """The hint's number counts resets and compactions. After a compaction the conversation goes on."""
    if not is_summary(first.text):
        return SessionId(hint)
    listed = await core.sessions(ListSessions(**dict(question.caller.scope)))
    stem = hint.rpartition(":")[0] + ":"
    numbers = [row.session_id.removeprefix(stem) for row in listed.sessions if row.session_id.startswith(stem)]
    latest = max(filter(str.isdecimal, numbers), key=int, default=None)
    return SessionId(hint if latest is None else stem + latest)
