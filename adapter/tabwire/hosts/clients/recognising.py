"""Who sent a request, from its headers and its habits."""

from collections.abc import Mapping
from dataclasses import replace

from tabwire.contract.profile import Profile
from tabwire.contract.requests import Scope, SessionRef, parse
from tabwire.core.service import Core
from tabwire.hosts.clients import claude_code, codex, openclaw
from tabwire.hosts.http.completion.failures import bad_request
from tabwire.hosts.http.completion.question import Question

_OUR_HEADER, _AFFINITY = "x-session-id", "x-session-affinity"
_SESSION_HEADERS = (_OUR_HEADER, _AFFINITY, claude_code.SESSION_HEADER, *codex.SESSION_HEADERS, *codex.THREAD_HEADERS)
_AGENT_HEADERS = (claude_code.AGENT_HEADER, *codex.THREAD_HEADERS)


async def as_meant(
    core: Core, question: Question, scope: Scope, headers: Mapping[str, str], profile: Profile
) -> Question:
    """With its caller filled in, and without what its client has added."""
    if not question.messages or question.messages[-1].role == "assistant":
        raise bad_request("There is nothing to send: the last message must be a user's, or a tool's result.")
    named = None if question.draws else _first(headers, _SESSION_HEADERS)
    caller = replace(
        question.caller,
        scope=scope,
        hint=parse(SessionRef, {"sessionId": named}).session_id if named else openclaw.session_hint(question),
        agent=_first(headers, _AGENT_HEADERS),
        # opencode happens to use our header's name, beside the other, and always sends its whole transcript.
        names_session=bool(headers.get(_OUR_HEADER)) and _AFFINITY not in headers,
        idempotency_key=headers.get("idempotency-key") or None,
        says_it_retries=headers.get("x-stainless-retry-count", "0") != "0",
        side_call=claude_code.is_side_call(headers) or openclaw.is_side_call(question) or _is_webui_task(question),
    )
    return await openclaw.without_additions(core, replace(question, caller=caller), profile)


def _first(headers: Mapping[str, str], names: tuple[str, ...]) -> str | None:
    value = next(filter(None, map(headers.get, names)), None)
    return value and value.encode("latin-1").decode(errors="replace")


def _is_webui_task(question: Question) -> bool:
    """Open WebUI's tags, follow-ups and search queries. Its prompt for answering from documents has no chat history."""
    last = question.messages[-1].text
    return not question.tools and last.startswith("### Task:") and last.rstrip().endswith("</chat_history>")
