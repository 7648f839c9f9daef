"""Why there is no answer. A client retries by status, so a message that was sent gets one that it does not retry."""

from collections.abc import Mapping
from typing import Any, Self

from tabwire.contract.errors import Reason, Refusal
from tabwire.contract.events import SendResult, Status

# Clients repeat 408, 409, 429 and 5xx, some whatever the headers say.
NOT_RETRIED = 422
_UNSENT: Mapping[Reason, int] = {
    Reason.INVALID_REQUEST: 400,
    Reason.PROMPT_TOO_LONG: 400,
    Reason.SEND_NOT_SUPPORTED: 400,
    Reason.LOGIN_REQUIRED: 403,
    Reason.VERIFICATION_REQUIRED: 403,
    Reason.ACCOUNT_RESTRICTED: 403,
    Reason.PAGE_IDENTITY_MISMATCH: 403,
    Reason.SESSION_NOT_FOUND: 404,
    Reason.CONVERSATION_MISSING: 410,
    Reason.RATE_LIMITED: 429,
    Reason.QUEUE_FULL: 429,
    Reason.SITE_ERROR: 502,
    Reason.PAGE_NOT_FOUND: 502,
    Reason.WAITING_FOR_PAGE: 503,
    Reason.BROWSER_UNAVAILABLE: 503,
    Reason.STORAGE_ERROR: 503,
    Reason.INTERRUPTED: 503,
    Reason.TIMEOUT: 504,
}


def outcome(session_id: str, result: SendResult) -> dict[str, Any]:
    """The `tabwire` field of a response: what the APIs' own shapes have no place for."""
    return {"sessionId": session_id} | result.model_dump(mode="json", exclude={"text", "thinking"})


def bad_request(message: str) -> Refusal:
    return Refusal(Reason.INVALID_REQUEST, message)


class Failure(Exception):
    """It was `sent` if the caller's message is, or may be, on the site."""

    def __init__(self, status: int, code: str, message: str, facts: Mapping[str, object] | None = None) -> None:
        super().__init__(code)
        self.status = status
        self.code = code
        self.message = message
        self.facts = facts
        self.sent = False
        self.retry_after: float | None = None
        # Of a request that is too long: its own, and the most that fit.
        self.tokens: tuple[int, int] | None = None

    @property
    def retryable(self) -> bool:
        return self.status == 429 or self.status >= 500

    @classmethod
    def of_refusal(cls, refusal: Refusal) -> Self:
        failure = cls(_UNSENT.get(refusal.reason, NOT_RETRIED), refusal.reason, refusal.message)
        failure.retry_after = refusal.retry_after
        return failure

    @classmethod
    def of_result(cls, session_id: str, result: SendResult) -> Self:
        reason, sent = result.reason or Reason.SITE_ERROR, result.status is not Status.REJECTED_BEFORE_SEND
        failure = cls(
            NOT_RETRIED if sent or result.finish else _UNSENT.get(reason, NOT_RETRIED),
            result.status if result.status is Status.DELIVERY_UNKNOWN else reason,
            result.message or "The site gave no answer.",
            outcome(session_id, result),
        )
        failure.sent, failure.retry_after = sent, result.retry_after_seconds
        return failure
