"""tabwire as OpenClaw's subprocess, and as an ACP agent."""

import json
import sys
import time
from itertools import count
from uuid import uuid4

from bench.callers.processes import Lines, run
from bench.stage import Heard, require
from harness.world import TABWIRE

_SEAL = "bench"
_SYSTEM_PROMPT = "A line of the host's system prompt, which stays on this machine.\n" * 500


def openclaw(stage, profile, session):
    """The command that the plugin starts for each message. OpenClaw's own time is no part of it."""
    system = stage.folder() / "system.md"
    command = [sys.executable, "-P", "-m", "tabwire", "openclaw", "turn", "--model", profile, "--system-file", system]

    async def call(prompt):
        system.write_text(f"{_SEAL} {json.dumps({'sessionId': session, 'runId': uuid4().hex})}\n{_SYSTEM_PROMPT}")
        ran = await run(command, stage.world.env | {"TABWIRE_SEAL": _SEAL}, prompt.encode())
        pieces = [(when, line["text"]) for when, line in ran.messages() if line["kind"] == "text"]
        return Heard.of_stream(ran.began, pieces, ran.ended)

    return call


async def acp(stage, profile):
    lines, ids = await Lines.start(stage, [TABWIRE, "acp", profile], stage.world.env), count()

    async def request(method, **params):
        """The result, and the pieces of text that came before it."""
        lines.write(json.dumps({"jsonrpc": "2.0", "id": next(ids), "method": method, "params": params}))
        pieces = []
        while True:
            when, message = await lines.read()
            if "method" not in message:
                require("result" in message, f"{method} failed: {message}")
                return message["result"], pieces
            update = message["params"].get("update", {})
            if update.get("sessionUpdate") == "agent_message_chunk":
                pieces.append((when, update["content"]["text"]))

    await request("initialize", protocolVersion=1)
    session, _ = await request("session/new", cwd=str(stage.folder()), mcpServers=[])

    async def call(prompt):
        began, blocks = time.time(), [{"type": "text", "text": prompt}]
        _, pieces = await request("session/prompt", sessionId=session["sessionId"], prompt=blocks)
        return Heard.of_stream(began, pieces, time.time())

    return call
