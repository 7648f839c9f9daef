"""Ids are strings, always: Doubao's pass 2^53."""

import re
from typing import Annotated, NewType, TypeVar

from pydantic import AfterValidator, StringConstraints

_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f]")


def _plain(value: str) -> str:
    if value != value.strip() or _CONTROL.search(value):
        raise ValueError("must have no control characters, and no spaces around it")
    return value


def _message_id(value: str) -> str:
    if re.fullmatch(r"\d+\.PNM", value):
        raise ValueError("must be a message id that tabwire returned, not one of the form 123.PNM")
    return value


UserId = NewType("UserId", str)
SessionId = NewType("SessionId", str)
RequestId = NewType("RequestId", str)
# The site's own, unlike the three above, which callers choose.
ConversationId = NewType("ConversationId", str)

# A `type` statement would put its own name into the published schema.
_Kind = TypeVar("_Kind", bound=str)
# An id as it comes from a caller.
Checked = Annotated[_Kind, StringConstraints(min_length=1, max_length=256), AfterValidator(_plain)]
Id = Checked[str]
MessageId = Annotated[Id, AfterValidator(_message_id)]
