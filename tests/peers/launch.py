"""Points a peer client at a running stand-in.

A client takes prompts as arguments, or as lines of input, and prints JSON lines `{"event", "time", "text"}`:
`start`, `delta` and `result` for each turn. A later process with the same home continues the same conversation.
"""

import contextlib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import httpx

from peers.install import program
from peers.proxy import standin_proxy

SITES = {"gemini-webapi": "gemini", "g4f": "deepseek"}


@dataclass(frozen=True)
class Peer:
    command: list[str]
    env: dict[str, str]


@contextlib.contextmanager
def pointed_at(control_url: str, name: str, home: Path) -> Iterator[Peer]:
    """`home` is an empty directory, which becomes the peer's HOME."""
    with httpx.Client(base_url=control_url, trust_env=False) as control:
        about = control.get("/").json()
        env = {"HOME": str(home), "REQUESTS_CA_BUNDLE": about["caFile"]}
        if name == "g4f":
            # g4f sends no shumei_device_id.
            control.post("/deepseek/options", json={"lenient": True}).raise_for_status()
            token = control.get("/deepseek/credentials").json()["token"]
            env |= {"G4F_CONFIG_DIR": str(home / "g4f"), "STANDIN_TOKEN": token}
        else:
            env |= {"GEMINI_COOKIE_PATH": str(home / "cookies")}
    script = Path(__file__).with_name(f"ask_{name.replace('-', '_')}.py")
    with standin_proxy(about["tlsPort"]) as proxy:
        # The standard variables catch any request that the library makes without the proxy that it was given.
        env |= dict.fromkeys(("STANDIN_PROXY", "https_proxy", "http_proxy"), proxy)
        yield Peer([str(program(name)), str(script)], env)
