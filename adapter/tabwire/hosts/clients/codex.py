"""Codex as a client."""

import math
from collections.abc import Mapping

from tabwire.contract.errors import Reason
from tabwire.hosts.http.completion.failures import Failure

# It has spelt them both ways. A subagent has its parent's session, and a thread of its own.
SESSION_HEADERS = ("session-id", "session_id")
THREAD_HEADERS = ("thread-id", "thread_id")


def wants_in_the_stream(headers: Mapping[str, str], failure: Failure) -> bool:
    """It repeats a request that got 422, and compacts only on a code that comes in `response.failed`."""
    is_codex = any(name in headers for name in THREAD_HEADERS) or headers.get("originator", "").startswith("codex")
    return is_codex and failure.status in (400, 422) and failure.code != Reason.INVALID_REQUEST


def error_in_the_stream(failure: Failure) -> dict[str, str]:
    """It repeats a request five times on any code that it does not know."""
    if failure.code == Reason.PROMPT_TOO_LONG and not failure.sent:
        return {"code": "context_length_exceeded", "message": failure.message}
    if failure.status == 429:
        wait = f" Please try again in {math.ceil(failure.retry_after)}s." if failure.retry_after else ""
        return {"code": "rate_limit_exceeded", "message": failure.message + wait}
    return {"code": "server_error" if failure.retryable else "invalid_prompt", "message": failure.message}
