"""The daemon's channel and lock, alike on every system. None of this needs a browser."""

import asyncio
import json
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory

import httpx
import psutil
import pytest

from harness.standins import eventually
from harness.world import is_gone
from tabwire import Tabwire
from tabwire.contract.frames import END_OF_INPUT
from tabwire.hosts.link import Link
from tabwire.ipc import lock
from tabwire.ipc.client import DaemonUnavailable, dial, stop_daemon

COMMAND = [sys.executable, "-m", "tabwire"]


@pytest.fixture
def home(monkeypatch):
    with TemporaryDirectory(prefix="tabwire 名字 ", ignore_cleanup_errors=True) as home:
        monkeypatch.setenv("TABWIRE_HOME", home)
        yield home
        stop_daemon(home)


def stdio(data):
    done = subprocess.run([*COMMAND, "stdio"], input=data, capture_output=True)
    assert (done.returncode, done.stderr) == (0, b"")
    return [json.loads(line) for line in done.stdout.splitlines()]


def test_first_calls_at_once_share_one_daemon_which_holds_the_lock_until_it_is_stopped(home):
    with ThreadPoolExecutor(4) as threads:
        answers = list(threads.map(stdio, [b'{"id": 1, "method": "status"}'] * 4))

    assert {answer["data"]["pid"] for [answer] in answers} == {lock.holder(home)}
    assert lock.is_held(home)
    assert stop_daemon(home)
    assert not stop_daemon(home)


def test_another_first_call_that_is_slow_is_not_taken_for_a_previous_daemon(home, monkeypatch, capsys):
    starting, tries, sleep = lock.take(home), count(), time.sleep
    monkeypatch.setattr("tabwire.ipc.client._SILENT_SECONDS", 0)
    monkeypatch.setattr(time, "sleep", lambda seconds: starting.close() if next(tries) == 2 else sleep(seconds))

    dial(home, "stdio", {}).close()

    assert (starting.closed, capsys.readouterr().err) == (True, "")


@pytest.mark.skipif(sys.platform == "win32", reason="a pipe cannot be removed")
def test_a_daemon_that_neither_listens_nor_leaves_is_ended_aloud_but_not_by_a_look(home, monkeypatch, capsys):
    dial(home, "stdio", {}).close()
    stuck = psutil.Process(lock.holder(home))
    stuck.suspend()
    Path(home, "daemon.sock").unlink()

    with monkeypatch.context() as impatient:
        impatient.setattr("tabwire.ipc.client._LEAVING_SECONDS", 2)
        with pytest.raises(DaemonUnavailable, match=f"End its process {stuck.pid}"):
            dial(home, "stdio", {}, start=False)
        dial(home, "stdio", {}).close()

    assert is_gone(stuck)
    assert "was ended" in capsys.readouterr().err


def test_a_dialect_that_the_daemon_does_not_know_is_an_error(home):
    with pytest.raises(DaemonUnavailable, match=r"cannot speak 'morse'\. Run: tabwire stop"):
        dial(home, "morse", {})


def test_lines_of_any_size_and_marked_encoding_pass_both_ways(home):
    name = "你好😊" * 200_000
    line = json.dumps({"id": name, "method": "status"}, ensure_ascii=False) + "\r\n"

    for encoding in ("utf-8", "utf-16"):
        assert [answer["id"] for answer in stdio((line * 2).encode(encoding))] == [name, name]
    assert {answer["event"] for answer in stdio('{"id": 1, "method": "status"}\n'.encode("utf-16-le"))} == {"error"}


def test_the_python_client_reaches_the_same_daemon(home, run_async):
    async def status():
        async with Tabwire() as tabwire:
            return await tabwire.status()

    assert run_async(status()).pid == lock.holder(home)


def test_a_callers_going_is_seen_by_a_dialect(home):
    with subprocess.Popen([*COMMAND, "serve", "--port", "0", "--json"], stdout=subprocess.PIPE) as first:
        try:
            url = json.loads(first.stdout.readline())["url"]
            assert status_at(url) == 401
        finally:
            first.kill()

    eventually(lambda: status_at(url) is None)


def status_at(url):
    with suppress(httpx.TransportError):
        return httpx.get(f"{url}/v1/models", trust_env=False, timeout=60).status_code
    return None


@pytest.mark.parametrize(("ending", "lines"), [(END_OF_INPUT, [b"whole", b"last"]), (None, [b"whole"])])
def test_the_end_of_input_is_not_a_going_and_a_cut_line_is_no_request(run_async, ending, lines):
    async def story():
        reader = asyncio.StreamReader()
        link = Link(reader, None, {})
        gone = asyncio.create_task(link.gone())
        reader.feed_data(b"whole\nlast")
        reader.feed_data(ending) if ending else reader.feed_eof()

        assert [line async for line in link.lines()] == lines
        assert [line async for line in link.lines()] == []
        await asyncio.sleep(0)
        assert gone.done() == (not ending)
        reader.feed_eof()
        await gone

    run_async(story())
