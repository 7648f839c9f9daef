"""Points opencli at a running stand-in. It drives a Chrome of its own, with one tab per site, through a port."""

import contextlib
import json
import os
import subprocess
import threading
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import httpx

from harness.standins import eventually
from peers.install import program
from peers.launch import Peer
from peers.offline import require_offline

DAEMON_PORT = 19825


@dataclass(frozen=True)
class TabPeer(Peer):
    activate_url: str

    def bring_to_front(self) -> None:
        """opencli reads rendered text, and a background tab leaves some of it unrendered."""
        httpx.get(self.activate_url, trust_env=False).raise_for_status()


@contextlib.contextmanager
def opencli(
    control_url: str, chrome: Sequence[str], pages: Mapping[str, str], home: Path
) -> Iterator[dict[str, TabPeer]]:
    """A command for each site in `pages`, to which the prompt is added. `chrome` is the browser's command line."""
    require_offline()
    # Its first DeepSeek turn fails on a page without mode radios.
    httpx.post(f"{control_url}/deepseek/options", json={"radios": True}, trust_env=False).raise_for_status()
    with _holding_its_daemon_port(), _browser(chrome, home / "chrome") as port:
        endpoint = f"http://127.0.0.1:{port}"
        tabs = {
            site: httpx.put(f"{endpoint}/json/new?{url}", trust_env=False, timeout=60).json()["id"]
            for site, url in pages.items()
        }
        # Only the sites listed here are driven through the port; the others need its browser extension.
        apps = {site: {"port": port, "processName": "standin-none"} for site in pages}
        (home / ".opencli").mkdir()
        (home / ".opencli" / "apps.yaml").write_text(json.dumps({"apps": apps}))
        env = {
            "PATH": os.environ["PATH"],
            "HOME": str(home),
            # Turns its update check off.
            "CI": "1",
            "NODE_COMPILE_CACHE": str(home / "compiled"),
            "OPENCLI_CDP_ENDPOINT": endpoint,
        }
        yield {
            site: TabPeer(
                [str(program("opencli")), site, "ask", "-f", "json"],
                env | {"OPENCLI_CDP_TARGET": site},
                f"{endpoint}/json/activate/{tab}",
            )
            for site, tab in tabs.items()
        }


def answer_in(output: bytes) -> str:
    row = json.loads(output)[-1]
    return row.get("Text") or row["response"].removeprefix("💬 ")


@contextlib.contextmanager
def _browser(chrome: Sequence[str], directory: Path) -> Iterator[int]:
    # On DeepSeek it waits for the number of messages with text to grow, and those far off the screen have none.
    command = [
        *chrome,
        "--window-size=1280,3000",
        f"--user-data-dir={directory}",
        "--remote-debugging-port=0",
        "about:blank",
    ]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        try:
            note = directory / "DevToolsActivePort"
            yield int(eventually(lambda: note.exists() and note.read_text().split())[0])
        finally:
            process.terminate()


@contextlib.contextmanager
def _holding_its_daemon_port() -> Iterator[None]:
    """After each turn opencli posts to a port that cannot be changed. Nobody else's program may receive that."""

    class NotFound(BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            self.rfile.read(int(self.headers.get("content-length", 0)))
            self.send_error(404)

        do_GET = do_POST

        def log_message(self, *_: object) -> None:
            pass

    try:
        server = HTTPServer(("127.0.0.1", DAEMON_PORT), NotFound)
    except OSError as error:
        raise RuntimeError(f"Port {DAEMON_PORT} is taken, and opencli would post to it. Stop what uses it.") from error
    with server:
        threading.Thread(target=server.serve_forever, args=(0.1,), daemon=True).start()
        try:
            yield
        finally:
            server.shutdown()
