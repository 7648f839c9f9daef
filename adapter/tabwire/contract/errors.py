"""Why something did not happen."""

from enum import StrEnum


class Reason(StrEnum):
    INVALID_REQUEST = "invalid_request"
    WAITING_FOR_PAGE = "waiting_for_page"
    PAGE_NOT_FOUND = "page_not_found"
    PAGE_IDENTITY_MISMATCH = "page_identity_mismatch"
    SEND_NOT_SUPPORTED = "send_not_supported"
    LOGIN_REQUIRED = "login_required"
    VERIFICATION_REQUIRED = "verification_required"
    RATE_LIMITED = "rate_limited"
    ACCOUNT_RESTRICTED = "account_restricted"
    PROMPT_TOO_LONG = "prompt_too_long"
    CONVERSATION_MISSING = "conversation_missing"
    CONVERSATION_FULL = "conversation_full"
    BINDING_CONFLICT = "binding_conflict"
    SESSION_NOT_FOUND = "session_not_found"
    QUEUE_FULL = "queue_full"
    BROWSER_UNAVAILABLE = "browser_unavailable"
    STORAGE_ERROR = "storage_error"
    SITE_CHANGED = "site_changed"
    SITE_ERROR = "site_error"
    TIMEOUT = "timeout"
    INTERRUPTED = "interrupted"
    INTERNAL_ERROR = "internal_error"


class Refusal(Exception):
    """An expected failure. The message never holds a credential, a prompt or an answer.

    Code that knows no profile states only the cause; `core.advice` adds the next step.
    """

    def __init__(
        self,
        reason: Reason,
        message: str,
        *,
        retry_after: float | None = None,
        code: int | None = None,
        step: str | None = None,
    ) -> None:
        super().__init__(message)
        self.reason = reason
        self.message = message
        self.retry_after = retry_after
        self.code = code
        self.step = step


def interrupted(why: str) -> Refusal:
    return Refusal(Reason.INTERRUPTED, why)


def changed(step: str, what: str) -> Refusal:
    """The site no longer behaves as the code expects at `step`."""
    return Refusal(Reason.SITE_CHANGED, f"Step '{step}' failed: {what}.", step=step)
