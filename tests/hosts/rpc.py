"""A `tabwire acp` subprocess, spoken to line by line."""

import json
import subprocess
from itertools import count

from harness.world import TABWIRE


class Rpc:
    def __init__(self, world, *arguments):
        command = [TABWIRE, "acp", *arguments]
        self.process = subprocess.Popen(command, env=world.env, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        self.messages = []
        self._heard = world.heard
        self._ids = count()
        self.greeting = self.call("initialize", protocolVersion=1)

    def close(self):
        self.process.kill()
        self.process.stdout.close()
        self.process.wait()

    def write(self, *lines):
        for line in lines:
            self.process.stdin.write(
                line if isinstance(line, bytes) else json.dumps({"jsonrpc": "2.0"} | line).encode()
            )
            self.process.stdin.write(b"\n")
        self.process.stdin.flush()

    def start(self, method, **params):
        self.write({"id": (key := next(self._ids)), "method": method, "params": params})
        return key

    def until(self, wanted):
        found = next(filter(wanted, self.messages), None)
        while not found:
            line = self.process.stdout.readline()
            assert line, self.messages
            self._heard.append(line)
            self.messages.append(json.loads(line))
            found = next(filter(wanted, self.messages[-1:]), None)
        return found

    def answer(self, key):
        """The result, or the error."""
        message = self.until(lambda message: message.get("id", ...) == key)
        return message.get("error") or message["result"]

    def call(self, method, **params):
        self.messages.clear()
        return self.answer(self.start(method, **params))

    def new(self, cwd="/project", **meta):
        return self.call("session/new", cwd=cwd, mcpServers=[], _meta=meta)["sessionId"]

    def begin(self, session, /, *blocks, **meta):
        self.messages.clear()
        prompt = [{"type": "text", "text": block} if isinstance(block, str) else block for block in blocks]
        return self.start("session/prompt", sessionId=session, prompt=prompt, _meta=meta)

    def prompt(self, session, /, *blocks, **meta):
        return self.answer(self.begin(session, *blocks, **meta))

    def await_text(self):
        self.until(lambda _: self.said())

    def notices(self, method):
        return [message["params"] for message in self.messages if message.get("method") == method]

    def updates(self, kind=None):
        updates = [notice["update"] for notice in self.notices("session/update")]
        return [update for update in updates if kind in (None, update["sessionUpdate"])]

    def said(self, kind="agent_message_chunk"):
        return "".join(update["content"].get("text", "") for update in self.updates(kind))
