"""DeepSeek wraps every answer, errors included, in the same HTTP 200 envelope."""

import time
from typing import Any

from tabwire.contract.errors import Reason, Refusal, changed
from tabwire.sites.deepseek import facts
from tabwire.sites.model import coded_refusal
from tabwire.sites.shapes import at, number_at


def until(refusal: Refusal, end: int | None) -> Refusal:
    """Say when a mute ends, where the site tells."""
    if end and refusal.reason is Reason.ACCOUNT_RESTRICTED and 0 < end < 2**33:
        refusal.message += f" That lasts until {time.strftime('%Y-%m-%d %H:%M UTC', time.gmtime(end))}."
        refusal.retry_after = max(0, round(end - time.time()))
    return refusal


def unwrap(envelope: Any, step: str) -> tuple[int, Any]:
    """The `biz_code`, whose meaning differs by endpoint, and the `biz_data`."""
    if code := number_at(envelope, "code"):
        raise until(coded_refusal(code, facts.CODES), number_at(envelope, "data", "end_at"))
    business = number_at(envelope, "data", "biz_code")
    if business is None:
        raise changed(step, "the site's answer is not in its usual envelope")
    return business, at(envelope, "data", "biz_data")
