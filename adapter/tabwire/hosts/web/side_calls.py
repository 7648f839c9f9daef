"""Requests that a client makes by itself, beside the chat. They are known by the openings of their fixed prompts."""

import json
import re

from tabwire.hosts.web.question import Question

_TITLE_SYSTEMS = (
    "You name chat sessions.",  # Hermes
    "Generate a concise session title",  # OpenClaw
    "You are a title generator.",  # opencode
)
_TITLE_MESSAGE = re.compile(
    r"(?P<json>### Task:\s+Generate a concise, 3-5 word title)"  # Open WebUI
    r"|(Provide|Please generate) a concise, 5-word-or-less title"  # LibreChat
)
_ASIDE_SYSTEMS = (
    "You are a context summarization assistant.",  # OpenClaw's /compact
    "You are answering an ephemeral /btw side question",  # OpenClaw's /btw
)
_FIRST_QUOTED = re.compile(r"^user: *(.+)", re.IGNORECASE | re.MULTILINE)
_WORDS, _LENGTH = 6, 48


def title_for(question: Question) -> str | None:
    """If this asks for a chat's title: the first words of that chat, in the form that the client expects."""
    last = question.messages[-1].text
    instruction = _TITLE_MESSAGE.match(last)
    named = question.json_name == "session_title"
    if question.tools or not (instruction or named or question.system.startswith(_TITLE_SYSTEMS)):
        return None
    if quoted := _FIRST_QUOTED.search(last):
        last = quoted[1]
    elif instruction:
        last = question.messages[0].text if question.messages[1:] else ""
    title = " ".join(last.split(maxsplit=_WORDS)[:_WORDS])[:_LENGTH].strip() or "New chat"
    as_json = question.json or (instruction and instruction["json"]) or question.system.startswith(_TITLE_SYSTEMS[0])
    return json.dumps({"title": title}, ensure_ascii=False) if as_json else title


def is_aside(question: Question) -> bool:
    """A summary or the like: it needs the model, but is no part of any chat."""
    last = question.messages[-1].text
    # Open WebUI's tags, follow-ups and search queries. Its prompt for answering from documents has no chat history.
    task = last.startswith("### Task:") and last.rstrip().endswith("</chat_history>")
    return not question.tools and (task or question.system.startswith(_ASIDE_SYSTEMS))
