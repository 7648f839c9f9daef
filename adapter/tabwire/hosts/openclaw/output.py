"""A turn's events as the lines that OpenClaw reads."""

import asyncio
import re
from itertools import groupby

from pydantic_core import to_json

from tabwire.contract.answer import Answer
from tabwire.contract.events import Event, SendResult, Status, ThinkingDelta
from tabwire.hosts.link import Link

SILENCE = "NO_REPLY"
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

    def conclude(self, result: SendResult, session_id: str, *, in_chat: bool) -> None:
        """OpenClaw hides an error's text from a messaging channel, and gives the message to a fallback model.
        So a failure is an ordinary reply, unless it is a script's and nothing was sent."""
        note = result.message and _for_a_chat(result.message, session_id)
        if note and result.status is Status.REJECTED_BEFORE_SEND and not in_chat:
            self.fail(note)
            return
        self.show(result)
        media = [f"MEDIA:{one.path}" if one.path else f"The image is at {one.url}" for one in self._answer.images]
        after = "\n\n".join(filter(None, [*media, note and f"tabwire: {note}"]))
        after = f"\n\n{after}" if after and result.text else after
        self._stream("text", after)
        self._flush()
        self._list_sources()
        self.reply(result.text + after)

    def reply(self, text: str) -> None:
        self._close(to_json({"kind": "result", "text": text}))

    def fail(self, why: str) -> None:
        self._close(to_json({"kind": "result", "errorText": f"tabwire: {why}"}))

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


def _for_a_chat(message: str, session_id: str) -> str:
    history = f"Before you repeat it, look at: tabwire history {session_id}"
    for pattern, step in _IN_A_CHAT:
        message = step.format(history=history).join(pattern.split(message))
    return message
