"""The digests by which a transcript is known again. Each begins with its caller's scope, so none finds another's."""

import hashlib
import json
from base64 import b64encode
from collections.abc import Iterable, Sequence
from functools import cached_property
from hashlib import blake2b
from pathlib import Path

from pydantic_core import to_json

from tabwire.contract.append_only import WITHDRAWN
from tabwire.contract.requests import Attachment
from tabwire.contract.transcripts import Asking, Caller, Message, StoredFile, ToolCall, digest_of

MARK_BYTES = 8
# Bytes that UTF-8 never has, so that no text can pass for another message.
_OPENINGS, _FILE = {"user": b"\xff", "assistant": b"\xfe", "tool": b"\xfd"}, b"\xfc"


def owner_of(caller: Caller) -> str:
    """Empty for a caller that names nobody, as the sessions of the other interfaces do."""
    names = caller.end_user or "", caller.agent or "", "side call" * caller.side_call
    return digest_of(*names) if any(names) else ""


def scope_of(caller: Caller, hint: str | None) -> str:
    return digest_of(caller.scope.workspace_id or "", hint or "", owner_of(caller))


def essence_of(messages: Iterable[Message]) -> bytes:
    """Without what clients change in passing. They fill in and reorder a call's arguments, and drop text beside it."""
    parts: list[bytes] = []
    for message in messages:
        role, text = message.role, message.text
        if message.calls:
            text = "".join([f"\0{call.name}" for call in message.calls])
        elif role == "assistant":
            text = _as_answered(text)
        parts.append(_OPENINGS[role] + text.strip().encode("utf-8", "surrogatepass"))
        if message.files:
            parts += [_FILE + _digest_of_file(file).encode() for file in message.files]
    return b"".join(parts)


def mark(message: Message) -> bytes:
    return blake2b(essence_of([message]), digest_size=MARK_BYTES).digest()


def tip_of(scope: str, answer: bytes) -> str:
    return digest_of(scope, answer.hex())


def arguments_of(calls: Iterable[ToolCall]) -> str:
    return digest_of(*(_canonical(call.arguments) for call in calls))


class Marked:
    """A request's transcript. Its first `history` messages end with its last answer, and the rest are new."""

    def __init__(self, asking: Asking, hint: str | None, after: str | None) -> None:
        """`after` is the digest of what the messages follow."""
        caller, messages = asking.caller, asking.messages
        self.hint = hint
        self.scope = scope_of(caller, hint)
        self._messages = messages
        last_answer = next((n for n in range(len(messages), 0, -1) if messages[n - 1].role == "assistant"), 0)
        self.history = 0 if after else last_answer
        self.hasher = hashlib.sha256((after or self.scope).encode() + essence_of(messages[: self.history]))
        # For the digest of each beginning with which a conversation could end: how many messages it has.
        self.ends = {after: 0} if after else {}
        for count in range(self.history, len(messages)):
            self.ends[self.hasher.hexdigest()] = count
            self.hasher.update(essence_of([messages[count]]))
        self.asked = self.hasher.hexdigest()
        exact = [
            part
            for message in messages[max(0, self.history - 1) :]
            for part in (
                message.text,
                *(f"{f.name} {f.media_type}" for f in message.files),
                arguments_of(message.calls),
            )
        ]
        lengths = to_json([len(message.text) for message in messages]).decode()
        # A host that keeps track itself vouches for its retries, whose system text may have moved.
        shaping = () if caller.session else (asking.system, asking.settings, lengths)
        self.request = digest_of(self.asked, asking.profile, *shaping, *exact)
        self.key = caller.idempotency_key and digest_of(self.scope, caller.idempotency_key)

    @cached_property
    def history_marks(self) -> list[bytes]:
        """Most requests are placed without them."""
        return list(map(mark, self._messages[: self.history]))


def first_chain(messages: Sequence[Message], start: str) -> list[str]:
    """Item n stands for the first n messages, as in the exchanges that the store's first version holds."""
    chain = [start]
    for message in messages:
        text = _as_answered(message.text) if message.role == "assistant" else message.text
        files = [file.data or b64encode(Path(file.path or "").read_bytes()).decode() for file in message.files]
        calls = [f"{call.name} {_canonical(call.arguments)}" for call in message.calls]
        chain.append(digest_of(chain[-1], message.role, text.strip(), *files, *calls))
    return chain


def _digest_of_file(file: Attachment) -> str:
    if isinstance(file, StoredFile):
        return file.digest
    return hashlib.sha256((file.data or file.path or "").encode()).hexdigest()


def _as_answered(text: str) -> str:
    """Without text that the site withdrew, and without reasoning that the client has put in front."""
    if WITHDRAWN in text:
        text = text.rpartition(WITHDRAWN)[2]
    return text.partition("</think>")[2] or text if text.startswith("<think>") else text


def _canonical(arguments: str) -> str:
    try:
        # JavaScript clients write 1.0 back as 1.
        return json.dumps(json.loads(arguments, parse_int=float), sort_keys=True)
    except ValueError, RecursionError, OverflowError:
        return arguments
