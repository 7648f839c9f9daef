"""`tabwire openclaw turn`, started as OpenClaw starts it, for rules that need no gateway."""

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
