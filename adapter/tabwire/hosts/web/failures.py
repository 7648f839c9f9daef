"""Errors in OpenAI's shape. A client retries by status, so only what was not sent gets a status that it retries."""

import math
from collections.abc import Mapping
from typing import Any, Self

from pydantic_core import to_json
from starlette.responses import Response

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
    Reason.CONVERSATION_FULL: NOT_RETRIED,
    Reason.BINDING_CONFLICT: NOT_RETRIED,
    Reason.SITE_CHANGED: NOT_RETRIED,
    Reason.INTERNAL_ERROR: NOT_RETRIED,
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
_TYPES = {401: "authentication_error", 403: "permission_error", 429: "rate_limit_error"}


def json_response(value: object, status: int = 200, headers: Mapping[str, str] | None = None) -> Response:
    return Response(to_json(value), status, headers, "application/json")


def outcome(session_id: str, result: SendResult) -> dict[str, Any]:
    """The `tabwire` field of a response: what OpenAI's shapes have no place for."""
    return {"sessionId": session_id} | result.model_dump(mode="json", exclude={"text", "thinking"})


def bad_request(message: str) -> Refusal:
    return Refusal(Reason.INVALID_REQUEST, message)


class Failure(Exception):
    def __init__(
        self,
        status: int,
        code: str,
        message: str,
        *,
        headers: Mapping[str, str] | None = None,
        tabwire: Mapping[str, object] | None = None,
    ) -> None:
        super().__init__(code)
        self.status = status
        self.headers = {"x-should-retry": "true" if status == 429 or status >= 500 else "false", **(headers or {})}
        kind = _TYPES.get(status, "server_error" if status >= 500 else "invalid_request_error")
        self.error: dict[str, object] = {"message": message, "type": kind, "param": None, "code": code}
        if tabwire:
            self.error["tabwire"] = tabwire

    @classmethod
    def of_refusal(cls, refusal: Refusal) -> Self:
        return cls(_UNSENT[refusal.reason], refusal.reason, refusal.message)

    @classmethod
    def of_result(cls, session_id: str, result: SendResult) -> Self:
        reason, wait = result.reason or Reason.SITE_ERROR, result.retry_after_seconds
        unsent = result.status is Status.REJECTED_BEFORE_SEND
        failure = cls(
            _UNSENT[reason] if unsent and not result.finish else NOT_RETRIED,
            result.status if result.status is Status.DELIVERY_UNKNOWN else reason,
            result.message or "The site gave no answer.",
            tabwire=outcome(session_id, result),
        )
        if wait:
            failure.headers["retry-after"] = str(math.ceil(wait))
        return failure

    def response(self) -> Response:
        return json_response({"error": self.error}, self.status, self.headers)
