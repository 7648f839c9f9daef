"""A transcript as a caller resends it, and what a host and the core tell each other about one."""

import hashlib
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import AsyncExitStack
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple
from uuid import uuid4

from tabwire.contract.events import Event
from tabwire.contract.ids import RequestId, SessionId
from tabwire.contract.requests import Attachment, Scope, Send


class StoredFile(Attachment):
    """A file that came as base64, and has been put at `path`. `digest` is the SHA-256 of that base64."""

    digest: str


class ToolCall(NamedTuple):
    id: str
    name: str
    arguments: str


# Not frozen, and no tuple: either takes longer to make, and a request can have thousands.
@dataclass(slots=True)
class Message:
    """An assistant's message can hold `calls`. A tool's message is the result of the call `call_id`."""

    role: Literal["user", "assistant", "tool"]
    text: str
    files: Sequence[Attachment] = ()
    calls: Sequence[ToolCall] = ()
    call_id: str = ""


@dataclass(frozen=True)
class Caller:
    """All that a request says about whose it is, and about what it follows."""

    scope: Scope = field(default_factory=Scope)
    # The client's name for its session, and for the subagent within that.
    hint: str | None = None
    agent: str | None = None
    end_user: str | None = None
    # The hint is one of our session ids, so the request may hold only the new message.
    names_session: bool = False
    # The turn that the messages follow.
    previous: str | None = None
    # From a host that keeps track itself: exactly this session, whose conversation has the first `known` messages.
    session: SessionId | None = None
    known: int = 0
    side_call: bool = False
    idempotency_key: str | None = None
    says_it_retries: bool = False


@dataclass(frozen=True)
class Asking:
    """`settings` is whatever else shapes the answer. `tokens` is the size of it all."""

    caller: Caller
    profile: str
    messages: list[Message]
    system: str = ""
    settings: str = ""
    tokens: int = 0


@dataclass(frozen=True)
class Place:
    """Where a request goes. Its first `known` messages are there already, and `earlier` ones must be told too.

    `briefing` is the host's own note of what that conversation was told. `calls` are the names, by id, of the calls
    in its last answer, which was `cut` if the model wrote more. `text` is what a retry's first attempt sent.
    """

    session_id: SessionId
    known: int = 0
    earlier: list[Message] = field(default_factory=list)
    briefing: Mapping[str, Any] = field(default_factory=dict)
    calls: dict[str, str] = field(default_factory=dict)
    cut: bool = False
    send_request_id: RequestId = field(default_factory=lambda: RequestId(uuid4().hex))
    text: str | None = None


@dataclass(frozen=True)
class Started:
    """A request's turn. Closing `attendance` says that the caller has gone. `asked` and `scope` are the core's own."""

    # Without its text, its system text and its files.
    send: Send
    id: RequestId
    events: AsyncIterator[Event]
    attendance: AsyncExitStack
    # Whether a fresh conversation could be told all that this one has, and would help.
    renewable: bool
    scope: str
    asked: hashlib._Hash


def digest_of(*parts: str) -> str:
    hashed = hashlib.sha256()
    for part in parts:
        hashed.update(b"%d:" % len(part))
        hashed.update(part.encode(errors="surrogatepass"))
    return hashed.hexdigest()


def tokens_in(*texts: str) -> int:
    """An estimate: the sites' tokenizers are not public."""
    return -(-len("".join(texts).encode(errors="surrogatepass")) // 4)
