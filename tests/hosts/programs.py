"""The real host programs, each in a throwaway HOME, offline and on loopback."""

import json
import os
import secrets
import signal
import socket
import subprocess
from contextlib import suppress

import httpx

from harness import require
from harness.standins import eventually
from hosts import install

OFFLINE = {
    "DO_NOT_TRACK": "1",
    "OPENCLAW_NO_AUTO_UPDATE": "1",
    "OPENCLAW_DISABLE_BONJOUR": "1",
    # OpenClaw fetches a plugin that its settings call for.
    "npm_config_offline": "true",
}
_RELOADED = "config hot reload applied"


class Program:
    """`env` is added to an environment that holds nothing of the person who runs the tests."""

    def __init__(self, name, home, env=None):
        require(install.installed(name), f"{name}: run python tests/hosts/install.py")
        home.mkdir(parents=True, exist_ok=True)
        self.path = install.program(name)
        self.home = home
        self.env = {
            "PATH": install.PATH,
            "HOME": str(home),
            "LANG": "C.UTF-8",
            "TABWIRE_CHROME": os.environ.get("TABWIRE_CHROME", ""),
            "NODE_COMPILE_CACHE": str(install.ROOT / "compiled"),
            **OFFLINE,
            **(env or {}),
        }

    def start(self, *arguments, **options):
        piped = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        command = [self.path, *map(str, arguments)]
        return subprocess.Popen(command, env=self.env, cwd=self.home, encoding="utf-8", **piped | options)

    def run(self, *arguments, check=True):
        """Run a command to its end."""
        process = self.start(*arguments)
        done = subprocess.CompletedProcess(process.args, None, *process.communicate())
        done.returncode = process.returncode
        assert not (check and done.returncode), done.stdout + done.stderr
        return done


class OpenClaw(Program):
    """`config` is merged into openclaw.json. Leaving the `with` block stops the gateway."""

    def __init__(self, home, env=None, config=None):
        super().__init__("openclaw", home, env)
        with socket.create_server(("127.0.0.1", 0)) as free:
            self.port = free.getsockname()[1]
        self.token = secrets.token_hex(16)
        self.gateway = None
        self.log = home / "gateway.log"
        self.config = home / ".openclaw" / "openclaw.json"
        self.config.parent.mkdir(exist_ok=True)
        auth = {"mode": "token", "token": self.token}
        settings = {
            "update": {"checkOnStart": False},
            "telemetry": {"enabled": False},
            "discovery": {"mdns": {"mode": "off"}},
            "logging": {"file": str(home / "openclaw.log")},
            "models": {"catalogRefresh": {"enabled": False}},
            "gateway": {"mode": "local", "bind": "loopback", "port": self.port, "auth": auth},
            "agents": {"defaults": {"heartbeat": {"every": "0m"}}},
            "plugins": {"slots": {"memory": "none"}},
        }
        self.config.write_text(json.dumps(_merged(settings, config or {})))

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.stop_gateway()

    def start_gateway(self):
        with self.log.open("a") as log:
            self.gateway = self.start("gateway", "run", stdout=log, stderr=log, start_new_session=True)
        eventually(self._is_ready, 170)

    def stop_gateway(self, how=signal.SIGTERM):
        if self.gateway:
            with suppress(ProcessLookupError):
                os.killpg(self.gateway.pid, how)
            self.gateway.wait()
            self.gateway = None

    def reconfigure(self, settings):
        """Until the running gateway has taken them in, its calls can fail."""
        before = self.log.read_text().count(_RELOADED)
        self.config.write_text(settings)
        eventually(lambda: self.log.read_text().count(_RELOADED) > before)

    def _is_ready(self):
        assert self.gateway.poll() is None, self.log.read_text()
        with suppress(OSError, httpx.TransportError):
            socket.create_connection(("127.0.0.1", self.port)).close()
            return httpx.get(f"http://127.0.0.1:{self.port}/readyz", trust_env=False).is_success
        return False


def _merged(base, more):
    if not (isinstance(base, dict) and isinstance(more, dict)):
        return more
    return base | {key: _merged(base.get(key), value) for key, value in more.items()}
