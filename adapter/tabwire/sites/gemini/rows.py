"""The `)]}'` framing of batchexecute and StreamGenerate: each line is a length, or a JSON array of rows."""

from typing import Any

from tabwire.contract.errors import Reason, Refusal
from tabwire.sites.gemini.payload import status_refusal
from tabwire.sites.shapes import at, list_at, load, number_at, text_at


def rows_in(line: str | bytes, step: str) -> list[Any]:
    """JSON never spans lines, so the lengths, which count UTF-16 units, are not needed."""
    return list_at(load(line, step)) if line[:1] in ("[", b"[") else []


def result_of(row: Any, step: str) -> Any:
    """What a data row holds; None for bookkeeping. Errors come as rows too, with HTTP 200."""
    kind = at(row, 0)
    if kind == "er":
        # The details of a stale token hold a fresh one, so they go no further.
        if "xsrf" in str(row):
            raise Refusal(Reason.LOGIN_REQUIRED, "The site no longer accepts the page's login.", code=400)
        code = number_at(row, 5)
        raise Refusal(Reason.SITE_ERROR, f"The site rejected the request as malformed (code {code}).", code=code)
    if kind != "wrb.fr":
        return None
    if body := text_at(row, 2):
        return load(body, step)
    if list_at(row, 5):
        raise status_refusal(row[5])
    return None
