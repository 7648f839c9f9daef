"""tabwire through `ask`, `stdio` and the Python API."""

import json
import time

from bench.callers.processes import Lines, run
from bench.stage import Heard, require
from harness.stdio import CLOSING
from harness.world import TABWIRE
from tabwire.api import Tabwire
from tabwire.contract.events import TextDelta


def ask(world, profile, session):
    async def call(prompt):
        ran = await run([TABWIRE, "ask", profile, "-", "--session", session], world.env, prompt.encode())
        pieces = [(when, data.decode(errors="replace")) for when, data in ran.chunks]
        return Heard(ran.began, pieces, ran.ended, ran.output.decode().removesuffix("\n"))

    return call


class Stdio:
    """One `tabwire stdio`, with one request in flight."""

    def __init__(self, lines):
        self._lines = lines
        # The events of the last request, each as (time, name, data).
        self.last = []

    @classmethod
    async def start(cls, stage, world=None):
        return cls(await Lines.start(stage, [TABWIRE, "stdio"], (world or stage.world).env))

    @property
    def conversation_id(self):
        """That of the last send."""
        return self.last[-1][2]["remoteConversationId"]

    async def events(self, method, **params):
        self._lines.write(json.dumps({"id": "1", "method": method, "params": params}))
        events = self.last = []
        while not events or events[-1][1] not in CLOSING:
            when, message = await self._lines.read()
            events.append((when, message["event"], message["data"]))
        closing = events[-1][2]
        require(not closing.get("reason"), f"{method} failed: {closing.get('message')}")
        return events

    async def call(self, method, **params):
        return (await self.events(method, **params))[-1][2]

    def caller(self, profile, session, **params):
        async def call(prompt):
            began = time.time()
            events = await self.events("send", profile=profile, sessionId=session, text=prompt, **params)
            pieces = [(when, data["text"]) for when, name, data in events if name == "text.delta"]
            shown = ""
            for _, name, data in events:
                if name in ("text.delta", "text.replaced"):
                    shown = data["text"] if name == "text.replaced" else shown + data["text"]
            require(shown == events[-1][2]["text"], f"the stream of {profile} differs from its result")
            return Heard(began, pieces, events[-1][0], shown)

        return call


async def api(stage, profile, session):
    client = await stage.enter_async_context(Tabwire(stage.world.home))

    async def call(prompt):
        began, pieces = time.time(), []
        async for event in client.stream(profile, prompt, session=session):
            if isinstance(event, TextDelta):
                pieces.append((time.time(), event.text))
        return Heard(began, pieces, time.time(), event.text)

    return call
