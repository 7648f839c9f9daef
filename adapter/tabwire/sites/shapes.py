"""Reading a site's JSON without trusting its shape: what is missing or of another type reads as empty."""

import json
import re
from typing import Any

from tabwire.contract.errors import changed

_ID = re.compile(r"[\w-]{1,128}", re.ASCII)
_SURROGATE = re.compile("[\ud800-\udfff]")


def load(text: str | bytes, step: str = "stream") -> Any:
    try:
        return json.loads(text)
    except ValueError, RecursionError:
        raise changed(step, "the site sent something that is not JSON") from None


def at(value: Any, *path: str | int) -> Any:
    for key in path:
        if isinstance(value, dict):
            value = value.get(key)
        elif isinstance(value, list) and isinstance(key, int) and -len(value) <= key < len(value):
            value = value[key]
        else:
            return None
    return value


def text_at(value: Any, *path: str | int) -> str:
    found = at(value, *path)
    return found if isinstance(found, str) else ""


def list_at(value: Any, *path: str | int) -> list[Any]:
    found = at(value, *path)
    return found if isinstance(found, list) else []


def number_at(value: Any, *path: str | int) -> int | None:
    """Sites send numbers as strings too."""
    found = at(value, *path)
    if isinstance(found, str):
        return int(found) if re.fullmatch(r"-?[0-9]{1,20}", found) else None
    return int(found) if isinstance(found, int | float) and abs(found) < 2**64 else None


def id_at(value: Any, *path: str | int) -> str | None:
    """An id goes into URLs and logs, so anything odd is no id. Nor is "0"."""
    found = at(value, *path)
    found = str(found) if type(found) is int else found
    return found if isinstance(found, str) and found != "0" and _ID.fullmatch(found) else None


def encodable(text: str) -> str:
    """JSON can hold half of a surrogate pair, which UTF-8 cannot."""
    if _SURROGATE.search(text):
        return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    return text
