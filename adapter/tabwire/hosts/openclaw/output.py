"""A turn's events as the lines that OpenClaw reads."""

import asyncio
import math
import re
import time
from itertools import groupby

from pydantic_core import to_json

from tabwire.contract.answer import Answer
from tabwire.contract.events import Event, SendResult, Status, ThinkingDelta
from tabwire.hosts.link import Link

SILENCE, NOTICE = "NO_REPLY", "tabwire: "
_PING_SECONDS = 2
# OpenClaw fails a turn at 20,000 lines. Past this many, pieces are gathered and go out with the pings.
_PROMPT_LINES = 10_000
_DAEMON_DIED = (
    "tabwire: The daemon stopped before it could answer. The message may have been sent. "
    "Before you repeat it, look at the session in: tabwire sessions"
)
# The core's next steps, as a person in a chat can take them.
_IN_A_CHAT = (
    (re.compile(r"run: tabwire rebind .+ --new"), "type: /new"),
    (re.compile(r"tabwire rebind .+ --new"), "/new"),
    (re.compile(r": repeating the request with the same id finds out, and never sends it twice\."), ". {history}"),
    (re.compile(r"Try again in [1-9]\d* seconds\."), "{next_send}"),
)


class Output:
    def __init__(self, link: Link) -> None:
        self._link = link
        self._close = link.promise(to_json({"kind": "result", "text": _DAEMON_DIED}))
        self._answer = Answer()
        self._lines = 0
        self._gathered: list[tuple[str, str]] = []

    async def keep_alive(self) -> None:
        """Any output quiets OpenClaw's watchdog, and a blank line does not count towards its limit."""
        while True:
            await asyncio.sleep(_PING_SECONDS)
            self._flush()
            self._link.write(b"")

    def show(self, event: Event) -> None:
        self._stream("text", self._answer.take(event))
        if isinstance(event, ThinkingDelta):
            self._stream("thinking", event.text)

    def conclude(self, result: SendResult, session_id: str, *, in_chat: bool, **more: object) -> None:
        """An error gives the message to a fallback model, so it is only for one that was certainly not sent."""
        note = result.message and _for_a_chat(result.message, session_id, result.retry_after_seconds)
        if note and result.status is Status.REJECTED_BEFORE_SEND and not in_chat:
            self.fail(note)
            return
        self.show(result)
        media = [f"MEDIA:{one.path}" if one.path else f"The image is at {one.url}" for one in self._answer.images]
        after = "\n\n".join(filter(None, [*media, note and NOTICE + note]))
        after = f"\n\n{after}" if after and result.text else after
        self._stream("text", after)
        self._flush()
        self._list_sources()
        self.reply(result.text + after, **more)

    def reply(self, text: str, **more: object) -> None:
        self._close(to_json({"kind": "result", "text": text, **more}))

    def fail(self, why: str) -> None:
        self._close(to_json({"kind": "result", "errorText": NOTICE + why}))

    def _stream(self, kind: str, text: str) -> None:
        if text:
            self._gathered.append((kind, text))
            if self._lines < _PROMPT_LINES:
                self._flush()

    def _flush(self) -> None:
        for kind, pieces in groupby(self._gathered, key=lambda piece: piece[0]):
            self._link.write(to_json({"kind": kind, "text": "".join(text for _, text in pieces)}))
            self._lines += 1
        self._gathered.clear()

    def _list_sources(self) -> None:
        """OpenClaw only displays a tool's lines, so the sources stay out of the answer."""
        if self._answer.distinct_sources:
            call = {"toolCallId": "sources", "name": "web_search"}
            found = "\n".join(f"{source.title} <{source.url}>" for source in self._answer.distinct_sources)
            self._link.write(to_json({"kind": "toolStart", **call, "args": {}}))
            self._link.write(to_json({"kind": "toolResult", **call, "result": found}))


def _for_a_chat(message: str, session_id: str, wait: float | None) -> str:
    history = f"Before you repeat it, look at: tabwire history {session_id}"
    for pattern, step in _IN_A_CHAT:
        message = step.format(history=history, next_send=wait and _next_send(wait)).join(pattern.split(message))
    return message


def _next_send(wait: float) -> str:
    """A chat is read later than it is written, so it gives the time."""
    minutes = math.ceil(wait / 60)
    at = time.strftime("%H:%M %Z", time.localtime(math.ceil((time.time() + wait) / 60) * 60))
    return f"The limit allows the next send at {at}, in about {minutes} minute{'s' * (minutes != 1)}."
