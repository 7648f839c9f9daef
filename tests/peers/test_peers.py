"""Clients that others wrote for the real sites work on the stand-ins too."""

import json
import subprocess
import sys
from types import SimpleNamespace

import httpx
import pytest

from harness import require
from peers.install import installed
from peers.launch import SITES, pointed_at
from peers.opencli import opencli

ANSWER = "# 收到 👩‍💻\n\nSome **bold** text.\n\n```python\nx = 1\n\n\ny = 2\n```\n\nDone."


@pytest.fixture(scope="module")
def control_url(tmp_path_factory):
    command = [sys.executable, "-m", "tabwire_standin", "--home", str(tmp_path_factory.mktemp("standin"))]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        try:
            yield json.loads(process.stdout.readline())["control"]
        finally:
            process.terminate()


@pytest.fixture(params=SITES)
def name(request):
    require(installed(request.param), f"{request.param}: run python tests/peers/install.py")
    return request.param


def ask(peer, prompt):
    done = subprocess.run([*peer.command, prompt], env=peer.env, capture_output=True, text=True, timeout=90)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout.splitlines()[-1])["text"]


def test_a_peer_holds_a_two_turn_conversation(name, control_url, tmp_path):
    with (
        httpx.Client(base_url=f"{control_url}/{SITES[name]}", trust_env=False) as site,
        pointed_at(control_url, name, tmp_path) as peer,
    ):
        site.post("/next", json={"answer": ANSWER})
        assert ask(peer, "marker A") == ANSWER
        assert ask(peer, "marker B") == "You said: marker A | marker B"
        [conversation] = site.get("/conversations").json()
    assert [each["text"] for each in conversation["messages"][::2]] == ["marker A", "marker B"]


def test_opencli_is_refused_where_there_is_a_network(monkeypatch, tmp_path):
    monkeypatch.setattr("psutil.net_if_stats", lambda: dict.fromkeys(("lo", "eth0"), SimpleNamespace(isup=True)))
    with pytest.raises(RuntimeError, match="eth0 is up"), opencli("", [], {}, tmp_path):
        pass
