"""A client's own request for a chat's title. It is answered with the chat's first words, and costs no send.

Only a client's exact prompt counts: a person can ask for a title in much the same words.
"""

import json
import re

_HERMES = "You name chat sessions."
_SYSTEMS = re.compile(
    r"(?P<json>You name chat sessions\. Given the user's opening message, write a title that lets them find)"  # Hermes
    r"|Generate a concise session title \(3-6 words[,)]"  # OpenClaw
    r"|You are a title generator\. You output ONLY a thread title\. Nothing else\."  # opencode
)
_MESSAGES = re.compile(
    r"(?P<json>### Task:\s+Generate a concise, 3-5 word title (?=.*</chat_history>\s*\Z))"  # Open WebUI
    r"|(Provide|Please generate) a concise, 5-word-or-less title for the conversation(, using |\Z)",  # LibreChat
    re.DOTALL,
)
_FIRST_QUOTED = re.compile(r"^user:\s*(.+)", re.IGNORECASE | re.MULTILINE)
# Over ACP, Hermes flattens the call into one prompt.
_FLATTENED = re.compile(rf"^System:\s+{re.escape(_HERMES)}", re.MULTILINE)
_WORDS, _LENGTH = 6, 48


def title_for(system: str, first: str, last: str, json_name: str) -> str | None:
    """`first` and `last` are a request's messages, and `json_name` names the schema that it asks for."""
    by_system, by_message = _SYSTEMS.match(system), _MESSAGES.match(last)
    by_schema = json_name == "session_title" and system.startswith(_HERMES)
    if not (by_system or by_message or by_schema):
        return None
    quoted = _FIRST_QUOTED.search(last)
    topic = quoted[1] if quoted else last if not by_message else "" if first is last else first
    return _title(topic, as_json=bool(json_name) or any(found and found["json"] for found in (by_system, by_message)))


def title_for_prompt(client_name: str | None, prompt: str) -> str | None:
    if client_name != "hermes-agent" or not (call := _FLATTENED.search(prompt)):
        return None
    quoted = _FIRST_QUOTED.search(prompt, call.end())
    return _title(quoted[1] if quoted else "", as_json=True)


def _title(topic: str, *, as_json: bool) -> str:
    title = " ".join(topic.split(maxsplit=_WORDS)[:_WORDS])[:_LENGTH].strip() or "New chat"
    return json.dumps({"title": title}, ensure_ascii=False) if as_json else title
