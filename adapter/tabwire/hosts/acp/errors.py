"""Refusals as JSON-RPC errors."""

import asyncio
from collections.abc import Callable, Coroutine
from functools import wraps
from typing import Any

from acp import RequestError

from tabwire.contract.errors import Reason
from tabwire.core.service import as_refusal

# Clients retry an internal error, so a message that may be on the site gets a code of our own.
NOT_TO_BE_RETRIED = -32050
_INTERNAL = -32603
_CODES = {Reason.INVALID_REQUEST: -32602, Reason.PROMPT_TOO_LONG: -32602, Reason.SESSION_NOT_FOUND: -32002}


def error(reason: Reason, message: str, data: dict[str, Any] | None = None, code: int | None = None) -> RequestError:
    # Some clients show only the message, and some only `details`.
    data = {**(data or {}), "reason": reason, "details": message}
    return RequestError(code or _CODES.get(reason, _INTERNAL), message, data)


def answered[**P, T](method: Callable[P, Coroutine[Any, Any, T]]) -> Callable[P, Coroutine[Any, Any, T]]:
    """Names each failure, and keeps a client's `$/cancel_request` from cutting the core short."""

    async def named(*arguments: P.args, **options: P.kwargs) -> T:
        try:
            return await method(*arguments, **options)
        except RequestError:
            raise
        except Exception as failure:
            refusal = as_refusal(failure)
            raise error(refusal.reason, refusal.message) from None

    @wraps(method)
    async def whole(*arguments: P.args, **options: P.kwargs) -> T:
        work = asyncio.create_task(named(*arguments, **options))
        try:
            return await asyncio.shield(work)
        except asyncio.CancelledError:
            return await work

    return whole
