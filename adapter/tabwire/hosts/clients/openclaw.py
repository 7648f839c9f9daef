"""OpenClaw as a client: its session hint, its side calls, and what it adds to a transcript."""

import re
from dataclasses import replace

from tabwire.contract.profile import Profile
from tabwire.contract.transcripts import Message
from tabwire.hosts.http.completion.question import Question

_SESSION_AND_EPOCH = re.compile(r"[\w.-]{1,200}:\d{1,9}")
_SYSTEM = "You are a personal assistant running inside OpenClaw."
# Of /compact and /btw.
_SIDE_SYSTEMS = ("You are a context summarization assistant.", "You are answering an ephemeral /btw side question")
# A message of its own, which moves to the end of every request.
_CONTEXT = "<<<BEGIN_OPENCLAW_INTERNAL_CONTEXT>>>"
_ADDED = re.compile(
    # The time, which a retry renews, and the words with which a retry wraps the message.
    r"\A(\[[A-Z][a-z]{2} \d{4}-\d\d-\d\d \d\d:\d\d[^\]\n]{0,40}\] )?"
    r"(\[Queued user message from a previous active turn;[^\]\n]{0,200}\]\n)*"
    r"(Continue the current task from the existing transcript, .{0,300})?"
    r"|\n\nContinue the current task from the existing transcript, .{0,300}"
    # The machine's name and paths.
    r"|\n\n?Runtime: agent=.*"
)


def session_hint(question: Question) -> str | None:
    """Other clients share one `prompt_cache_key` among many chats."""
    return question.cache_key if _SESSION_AND_EPOCH.fullmatch(question.cache_key or "") else None


def is_side_call(question: Question) -> bool:
    return not question.tools and question.system.startswith(_SIDE_SYSTEMS)


def without_additions(question: Question, profile: Profile) -> Question:
    """The transcript as it stays from one request to the next, so that a reworded retry is a retry."""
    own_system = _SYSTEM in question.system[:1000]
    if not (own_system or question.messages[-1].text.startswith(_CONTEXT)):
        return question
    kept: list[Message] = []
    for message in question.messages:
        if message.role == "user":
            text = _ADDED.sub("", message.text)
            is_addition = not message.files and (not text or text.startswith(_CONTEXT))
            if is_addition and kept and kept[-1].role != "assistant":
                continue
            message = message._replace(text=text or message.text)
        kept.append(message)
    # Its system prompt holds the owner's files.
    private = own_system and not profile.forward_system_prompt
    return replace(question, messages=kept, system="" if private else question.system)
