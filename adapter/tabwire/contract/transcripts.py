"""A transcript as a caller resends it, and the digests by which it is known again."""

import hashlib
import json
from collections.abc import AsyncIterator, Iterable, Sequence
from contextlib import AsyncExitStack
from dataclasses import dataclass, field
from typing import Literal, NamedTuple
from uuid import uuid4

from tabwire.contract.append_only import WITHDRAWN
from tabwire.contract.events import Event
from tabwire.contract.requests import Attachment, Scope, Send


class ToolCall(NamedTuple):
    id: str
    name: str
    arguments: str


@dataclass(frozen=True, slots=True)
class Message:
    """An assistant's message can hold `calls`. A tool's message is the result of the call `call_id`."""

    role: Literal["user", "assistant", "tool"]
    text: str
    files: Sequence[Attachment] = ()
    calls: Sequence[ToolCall] = ()
    call_id: str = ""


def digest_of(*parts: str) -> str:
    framed = "".join([f"{len(part)}:{part}" for part in parts])
    return hashlib.sha256(framed.encode(errors="surrogatepass")).hexdigest()


def digests(messages: Iterable[Message], start: str = "") -> list[str]:
    """Item n stands for the first n messages. What clients change in passing, such as call ids, does not count."""
    chain = [start]
    for message in messages:
        text = _as_answered(message.text) if message.role == "assistant" else message.text
        files = [file.data or "" for file in message.files]
        calls = [f"{call.name} {_canonical(call.arguments)}" for call in message.calls]
        chain.append(digest_of(chain[-1], message.role, text.strip(), *files, *calls))
    return chain


def _as_answered(text: str) -> str:
    """Without text that the site withdrew, and without reasoning that the client has put in front."""
    text = text.rpartition(WITHDRAWN)[2]
    return text.partition("</think>")[2] or text if text.startswith("<think>") else text


def _canonical(arguments: str) -> str:
    try:
        # JavaScript clients write 1.0 back as 1.
        return json.dumps(json.loads(arguments, parse_int=float), sort_keys=True)
    except (ValueError, RecursionError):
        return arguments


# The hint of sessions that serve one side call and are then deleted. No caller's can have a space in front.
ASIDE = " aside"


@dataclass(frozen=True)
class Asking:
    """`settings` is whatever else shapes the answer. `previous` is the turn that `messages` follow."""

    scope: Scope
    profile: str
    messages: list[Message]
    system: str = ""
    settings: str = ""
    hint: str | None = None
    previous: str | None = None
    idempotency_key: str | None = None
    says_it_retries: bool = False


@dataclass(frozen=True)
class Place:
    """Where a request goes. Its first `known` messages are there already, and `earlier` ones must be told too.

    `notes` are the host's own about that conversation. `text` is what a retry's first attempt sent.
    """

    session_id: str
    known: int = 0
    earlier: list[Message] = field(default_factory=list)
    notes: dict[str, str] = field(default_factory=dict)
    send_request_id: str = field(default_factory=lambda: uuid4().hex)
    text: str | None = None


@dataclass(frozen=True)
class Started:
    send: Send
    asked: str
    events: AsyncIterator[Event]
    # To be closed when the caller has its answer, or has gone.
    attendance: AsyncExitStack
