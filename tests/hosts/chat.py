"""A person's chat window on a running OpenClaw gateway."""

import base64
import json
import subprocess
from pathlib import Path
from uuid import uuid4


class Chat:
    def __init__(self, openclaw):
        bridge, url = Path(__file__).with_name("gateway.mjs"), f"ws://127.0.0.1:{openclaw.port}"
        self.heard = []
        self._process = subprocess.Popen(
            ["node", bridge, openclaw.path.resolve(), url, openclaw.token],
            # With the gateway's state directory, the client fails whenever the gateway has that locked.
            env=openclaw.env | {"OPENCLAW_STATE_DIR": str(openclaw.home / "client")},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
        )

    def close(self):
        self._process.kill()
        self._process.communicate()

    def call(self, method, **params):
        key = str(uuid4())
        self._process.stdin.write(json.dumps({"id": key, "method": method, "params": params}).encode() + b"\n")
        self._process.stdin.flush()
        answer = self.until(lambda message: message.get("id") == key)
        assert "error" not in answer, answer
        return answer["result"]

    def until(self, wanted):
        found = next(filter(wanted, self.heard), None)
        while not found:
            line = self._process.stdout.readline()
            assert line, "the gateway's client has ended"
            self.heard.append(json.loads(line))
            found = next(filter(wanted, self.heard[-1:]), None)
        return found

    def start(self, session, message, files=(), **params):
        """Returns the run's id. A file is (name, media type, bytes)."""
        attachments = [
            {"fileName": name, "mimeType": kind, "content": base64.b64encode(data).decode()}
            for name, kind, data in files
        ]
        run = str(uuid4())
        self.call(
            "chat.send", sessionKey=session, message=message, attachments=attachments, idempotencyKey=run, **params
        )
        return run

    def state(self, run, *states):
        """The run's first chat event in one of `states`."""

        def wanted(message):
            payload = message["payload"] if message.get("event") == "chat" else {}
            return payload.get("runId") == run and payload["state"] in states

        return self.until(wanted)["payload"]

    def reply(self, run):
        """What the person is shown in the end."""
        last = self.state(run, "final", "error", "aborted")
        return last.get("errorMessage") or text_of(last.get("message", {}))

    def last(self, session):
        return self.call("chat.history", sessionKey=session)["messages"][-1]

    def say(self, session, message, files=(), **params):
        return self.reply(self.start(session, message, files, **params))


def text_of(message):
    content = message.get("content", [])
    return content if isinstance(content, str) else "".join(part.get("text", "") for part in content)
