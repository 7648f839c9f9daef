"""`tabwire openclaw turn` and `agent`, started as the plugin starts them, for rules that need no gateway."""

import json
import subprocess
from uuid import uuid4

from harness.world import TABWIRE

SEAL = "the-seal"


class Backend:
    """One OpenClaw session."""

    def __init__(self, world, folder):
        self.world = world
        self.session = str(uuid4())
        self.state = folder / "state"
        self.workspace = self.state / "workspace"
        self.workspace.mkdir(parents=True)

    def start(self, site, prompt, *, system="{ids}\nSoul.", images=(), seal=SEAL, **ids):
        usual = {"sessionId": self.session, "runId": str(uuid4()), "trigger": "user", "inChat": True}
        line = f"{SEAL} {json.dumps(usual | {'stateDir': str(self.state)} | ids)}"
        file = self.state / f"{uuid4()}.md"
        file.write_text(system.replace("{ids}", line))
        arguments = ["--model", getattr(site, "name", site), "--system-file", file]
        arguments += [part for image in images for part in ("--image", image)]
        process = subprocess.Popen(
            [TABWIRE, "openclaw", "turn", *arguments],
            env=self.world.env | {"TABWIRE_SEAL": seal},
            cwd=self.workspace,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
        )
        with process.stdin:
            process.stdin.write(prompt.encode())
        return Turn(process, self.world.heard)

    def say(self, site, prompt, **options):
        return self.start(site, prompt, **options).reply

    def recover(self, site):
        return self.say(site, "Continue.", origin="internal_system", source="main_session_restart_recovery")

    def delete(self):
        return self.world.cli("openclaw", "delete", "--", self.session)


class Agent:
    """One session on an agent model, whose transcript grows as OpenClaw's does."""

    def __init__(self, world, model):
        self.world = world
        self.model = model
        self.session = str(uuid4())
        self.messages = []
        self.ids = {}

    def add(self, role, content, **more):
        self.messages.append({"role": role, "content": content, "timestamp": len(self.messages) + 1} | more)

    def say(self, text, **ids):
        self.ids = {"sessionId": self.session, "runId": str(uuid4()), "inChat": True} | ids
        self.add("user", f"[Mon 2027-01-04 12:00 UTC] {text}")
        return self.go_on()

    def give(self, result, text):
        self.add("toolResult", [{"type": "text", "text": text}], toolCallId=result["calls"][0]["id"])
        return self.go_on()

    def go_on(self):
        result = self.start().result
        calls = [
            call | {"type": "toolCall", "arguments": json.loads(call["arguments"])} for call in result.get("calls", [])
        ]
        if "text" in result:
            said = {"provider": "tabwire-agent", "model": self.model, "responseId": result.get("responseId", "")}
            self.add("assistant", [{"type": "text", "text": result["text"]}, *calls], **said)
        return result

    def start(self, **more):
        tools = [{"name": "read", "description": "Reads a file."}]
        request = {"model": self.model, "ids": self.ids, "system": "Soul.", "messages": self.messages, "tools": tools}
        piped = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        process = subprocess.Popen([TABWIRE, "openclaw", "agent"], env=self.world.env, **piped)
        with process.stdin:
            process.stdin.write(json.dumps(request | more).encode())
        return Turn(process, self.world.heard)


class Turn:
    def __init__(self, process, heard):
        self.process = process
        self.lines = []
        self._heard = heard

    def until(self, kind):
        """A blank line is of the kind "ping"."""
        while not any(line["kind"] == kind for line in self.lines[-1:]):
            line = self.process.stdout.readline()
            assert line, self.lines
            self._heard.append(line)
            self.lines.append(json.loads(line) if line.strip() else {"kind": "ping"})
        return self

    def streamed(self, kind="text"):
        return "".join(line["text"] for line in self.until("result").lines if line["kind"] == kind)

    @property
    def result(self):
        self.until("result")
        assert (self.process.stdout.read().strip(), self.process.wait()) == (b"", 0)
        return self.lines[-1]

    @property
    def reply(self):
        return self.result["text"]
