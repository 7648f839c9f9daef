"""A `tabwire stdio` subprocess, used as a host would use it."""

import json
import subprocess
from itertools import count

CLOSING = ("send.result", "result", "error")


class Stdio:
    def __init__(self, command, env, heard):
        self.process = subprocess.Popen(
            command, env=env, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
        )
        self._heard = heard
        self._ids = count()
        self._calls = {}

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.communicate()

    def start(self, method, **params):
        """Write the request, and return without waiting."""
        key = str(next(self._ids))
        call = self._calls[key] = Call(self)
        self.process.stdin.write(json.dumps({"id": key, "method": method, "params": params}).encode() + b"\n")
        self.process.stdin.flush()
        return call

    def read_one(self):
        line = self.process.stdout.readline()
        assert line, "the subprocess ended without a closing event"
        self._heard.append(line)
        message = json.loads(line)
        self._calls[message["id"]].events.append((message["event"], message["data"]))


class Call:
    """Indexing gives a field of the closing event, and waits for it."""

    def __init__(self, stdio):
        self.events = []
        self._stdio = stdio

    def until(self, *names):
        while not any(name in (*names, *CLOSING) for name, _ in self.events[-1:]) and not self.all(*names):
            self._stdio.read_one()
        return self

    def all(self, *names):
        """The data of the events of those names that have been read so far."""
        return [data for name, data in self.events if name in names]

    @property
    def result(self):
        return self.until().events[-1][1]

    def __getitem__(self, field):
        return self.result[field]

    @property
    def outcome(self):
        return self["status"], self["finish"], self["reason"]

    @property
    def shown(self):
        """The answer as a reader of the stream would have it."""
        pieces = []
        for name, data in self.until().events:
            if name == "text.replaced":
                pieces.clear()
            if name in ("text.delta", "text.replaced"):
                pieces.append(data["text"])
        return "".join(pieces)

    def __repr__(self):
        return f"Call({self.events[-3:]!r:.1500})"
