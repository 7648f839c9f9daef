"""Starting, finding and ending the daemon."""

import json
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from tempfile import TemporaryDirectory

import psutil
import pytest

from harness.standins import eventually
from harness.world import TABWIRE, WHOLE, World, is_gone
from web.serving import Server


def test_ten_first_calls_at_once_get_one_daemon_and_ten_answers(fresh):
    with ThreadPoolExecutor(10) as threads:
        done = list(threads.map(lambda number: fresh.cli("ask", "doubao", f"n{number}"), range(10)))

    assert [(call.returncode, call.stdout) for call in done] == [(0, f"You said: n{number}\n") for number in range(10)]
    assert fresh.log().count("Daemon started") == len(fresh.chromes()) == 1


def test_a_stale_socket_and_lock_are_no_obstacle(fresh):
    with socket.socket(socket.AF_UNIX) as stale:
        stale.bind(str(fresh.home / "daemon.sock"))
    (fresh.home / "daemon.lock").write_text("12345")

    assert fresh.cli("sessions", "--json").stdout == "[]\n"


@pytest.mark.browser
def test_a_very_long_home_with_spaces_works(standins, tmp_path):
    home = tmp_path.joinpath(*["a long folder 名字 " + "x" * 40] * 4)
    home.mkdir(parents=True)
    standins.reset()

    with World(standins, home) as world:
        assert world.ask("doubao", "A").outcome == WHOLE
        assert len(world.daemons()) == 1


def test_status_and_stop_start_nothing(fresh):
    assert json.loads(fresh.cli("status", "--json").stdout)["pid"] is None
    assert "not running" in fresh.cli("stop").stderr
    assert fresh.daemons() == []

    fresh.cli("sessions")
    assert [json.loads(fresh.cli("status", "--json").stdout)["pid"]] == [daemon.pid for daemon in fresh.daemons()]


def test_an_idle_daemon_exits_with_its_browser(fresh):
    assert fresh.cli("ask", "doubao", "A", env={"TABWIRE_IDLE_SECONDS": "1"}).returncode == 0

    eventually(lambda: not fresh.daemons() and not fresh.chromes())
    assert "Daemon stopped" in fresh.log()


def test_a_daemon_makes_way_for_a_newer_version_once_its_turns_are_done(fresh):
    fresh["doubao"].next(tokens=["word "] * 30, holdAfter=1)
    turn, old = fresh.send("doubao", "A").until("text.delta"), fresh.daemon()

    with socket.socket(socket.AF_UNIX) as newer:
        newer.connect(str(fresh.home / "daemon.sock"))
        newer.sendall(b'{"version": "999.0.0", "dialect": "stdio", "options": {}}\n')
        assert newer.recv(100) == b""
    fresh["doubao"].resume()

    assert turn.outcome == WHOLE
    eventually(lambda: is_gone(old))


@pytest.fixture
def newer(tmp_path):
    """The variables under which a command, and the daemon that it starts, are of a later version."""
    (tmp_path / "sitecustomize.py").write_text("import tabwire.version\ntabwire.version.VERSION = '999.0.0'\n")
    return {"PYTHONPATH": str(tmp_path)}


def test_a_hand_over_is_announced_and_waits_for_no_turn_that_waits(fresh, newer):
    site = fresh["doubao"]
    fresh.configure(site, sends_per_hour=1)
    site.next(tokens=["word "] * 30, holdAfter=1)
    running = fresh.send(site, "A").until("text.delta")
    waiting, old = fresh.send(site, "never", "other").until("run.waiting"), fresh.daemon()

    with subprocess.Popen([TABWIRE, "sessions"], env=fresh.env | newer, stderr=subprocess.PIPE) as command:
        assert b"make way" in command.stderr.readline()
        assert json.loads(fresh.cli("status", "--json", env=newer).stdout)["pid"] == old.pid
        site.resume()
        assert (running.outcome, waiting["status"], waiting["reason"]) == (WHOLE, "rejected_before_send", "interrupted")

    assert (command.returncode, is_gone(old), site.asked()) == (0, True, [["A"]])
    assert json.loads(fresh.cli("status", "--json").stdout)["version"] == "999.0.0"


def test_serve_goes_on_with_the_newer_version(fresh, newer):
    with Server(fresh) as server:
        assert fresh.cli("sessions", env=newer).returncode == 0

        eventually(lambda: accepts(server.port))
        assert server.sessions() == []
        assert json.loads(fresh.cli("status", "--json").stdout)["version"] == "999.0.0"
        assert server.process.poll() is None


def accepts(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@pytest.mark.skipif(sys.platform == "win32", reason="a pipe cannot be removed")
@pytest.mark.parametrize("folder", ["short", "long " * 40], ids=["short", "long"])
def test_a_removed_socket_is_made_again(standins, folder):
    with TemporaryDirectory() as scratch, World(standins, Path(scratch, folder)) as world:
        daemon = world.daemon()

        (world.home / "daemon.sock").unlink()
        assert world.cli("sessions", "--json").stdout == "[]\n"
        assert world.daemons() == [daemon]
        (world.home / "daemon.sock").unlink()
        assert "Stopped." in world.cli("stop").stderr
        eventually(lambda: is_gone(daemon))


@pytest.mark.parametrize(
    "arguments", [["ask", "doubao", " "], ["stdio"], ["sessions", "--json"], ["delete", "s"], ["--help"]], ids=str
)
def test_the_subprocess_imports_only_the_standard_library(world, arguments):
    report = "import atexit, sys; atexit.register(lambda: print(*sys.modules, file=sys.stderr))"
    program = f"{report}; from tabwire.cli.main import main; main()"

    done = subprocess.run([sys.executable, "-c", program, *arguments], env=world.env, input=b"", capture_output=True)

    loaded = {name.partition(".")[0] for name in done.stderr.decode().splitlines()[-1].split()}
    assert {name for name in loaded - sys.stdlib_module_names if not name.startswith("_")} == {"tabwire"}
    assert "asyncio" not in loaded


@pytest.mark.skipif(sys.platform != "linux", reason="needs prlimit")
def test_input_far_past_a_limit_is_refused_under_a_cap_on_memory(fresh):
    daemon = fresh.daemon()
    daemon.rlimit(psutil.RLIMIT_DATA, (daemon.memory_info().data + 100 * 2**20,) * 2)

    def capped(script):
        command = ["sh", "-c", f"ulimit -d 100000; {script}", TABWIRE]
        return subprocess.run(command, env=fresh.env, capture_output=True, text=True)

    assert "too long" in capped('yes | "$0" ask doubao -').stderr
    assert "at most 16,777,216 bytes" in capped('head -c 300000000 /dev/zero | tr "\\0" x | "$0" stdio').stdout
    assert (
        "must have from 1 to" in capped('f=$(mktemp); truncate -s 9G $f; "$0" ask doubao A --attach $f; rm $f').stderr
    )
    assert fresh.daemon() == daemon
