"""Until its release a message is its caller's. Pacing is on in all of these."""

import asyncio
import json
import signal
import subprocess
import time
from datetime import datetime
from itertools import pairwise

import pytest

from harness.standins import eventually
from harness.world import TABWIRE, WHOLE, refused
from hosts.rpc import Rpc
from tabwire import Tabwire
from tabwire.core.send.line import MAX_WAITING

DROPPED = ("rejected_before_send", "cancelled", "interrupted")


@pytest.fixture
def world(fresh):
    """Other tests' messages would count against the hour."""
    return fresh


@pytest.fixture
def doubao(world):
    """An account that has used up its hour."""
    world.configure("doubao", sends_per_hour=1, send_interval_seconds=0.2)
    assert world.ask("doubao", "first").outcome == WHOLE
    return world["doubao"]


def queued(world, **scope):
    return [turn["sendRequestId"] for turn in world.call("queue", **scope)["turns"]]


def lift_the_cap(world):
    """Once a further message has gone, so has whatever was still waiting."""
    world.configure("doubao", sends_per_hour=0)
    assert world.ask("doubao", "last").outcome == WHOLE


def test_a_turn_whose_caller_goes_is_never_sent(world, doubao, run_async):
    for number in (signal.SIGTERM, signal.SIGHUP, signal.SIGINT, signal.SIGKILL):
        command = [TABWIRE, "ask", "doubao", "late", "--session", "s", "--user", world.user, "--json"]
        with subprocess.Popen(command, env=world.env, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as asking:
            assert json.loads(asking.stdout.readline())["data"]["reason"] == "pacing"
            asking.send_signal(number)
        eventually(lambda: not queued(world))

    with world.stdio() as host:
        turns = [host.start("send", userId=world.user, profile="doubao", sessionId="s", text="late") for _ in range(50)]
        turns[-1].until("run.waiting")
    eventually(lambda: not queued(world))

    editor = Rpc(world, "doubao", "--user", world.user)
    session = editor.call("session/new", cwd="/", mcpServers=[])["sessionId"]
    editor.start("session/prompt", sessionId=session, prompt=[{"type": "text", "text": "late"}])
    eventually(lambda: queued(world))
    editor.close()
    eventually(lambda: not queued(world))

    async def give_up():
        async with Tabwire(world.home, user=world.user) as tabwire:
            asking = asyncio.create_task(tabwire.ask("doubao", "late", session="s"))
            while not await tabwire.queue():
                await asyncio.sleep(0.01)
            asking.cancel()
            await asyncio.to_thread(eventually, lambda: not queued(world))

    run_async(give_up())
    lift_the_cap(world)
    assert doubao.asked() == [["first", "last"]]


def test_a_turn_waits_for_as_long_as_one_of_its_callers_does(world, doubao):
    with world.stdio() as other:
        other.start("send", userId=world.user, profile="doubao", sessionId="s", text="B", sendRequestId="k").until(
            "run.waiting"
        )
        turn = world.send(doubao, "B", sendRequestId="k").until("run.waiting")
    [waiting] = turn.all("run.waiting")
    assert (waiting["sendRequestId"], waiting["reason"], 3500 < waiting["seconds"] <= 3600) == ("k", "pacing", True)

    world.configure(doubao, sends_per_hour=2)

    assert turn.outcome == WHOLE
    assert doubao.asked() == [["first", "B"]]


def test_the_wait_can_be_seen_bounded_and_withdrawn(world, doubao):
    def tabwire(*arguments):
        return world.cli(*arguments, "--user", world.user)

    [account] = [
        one for one in json.loads(world.cli("status", "--json").stdout)["accounts"] if one["profile"] == "doubao"
    ]
    assert account["sendsLeft"] == 0
    assert 3500 < datetime.fromisoformat(account["nextSendAt"]).timestamp() - time.time() <= 3600

    bounded = world.ask(doubao, "bounded", maxWaitSeconds=60)
    assert (bounded.outcome, 3500 < bounded["retryAfterSeconds"] < 3601) == (refused("rate_limited"), True)
    assert tabwire("ask", "doubao", "bounded", "--max-wait", "5").returncode == 3
    assert [row["sessionId"] for row in world.call("sessions")["sessions"]] == ["s"]

    turns = [world.send(doubao, "late", sendRequestId=name) for name in "abc"]
    theirs = world.send(doubao, "theirs", "t", sendRequestId="a", userId="other").until("run.waiting")
    rows = json.loads(tabwire("queue", "--json").stdout)
    assert [(row["sendRequestId"], row["state"], row["reason"]) for row in rows] == [
        (n, "waiting", "pacing") for n in "abc"
    ]
    assert "pacing, " in tabwire("queue").stdout
    assert queued(world, workspaceId="elsewhere") == []

    assert (tabwire("cancel", "b").returncode, tabwire("cancel", "b").returncode, queued(world)) == (0, 1, ["a", "c"])
    assert json.loads(tabwire("cancel", "--all", "--json").stdout) == ["a", "c"]
    assert [turn.outcome for turn in turns] == [DROPPED] * 3
    lift_the_cap(world)
    assert theirs.outcome == WHOLE
    assert doubao.asked() == [["first", "last"], ["theirs"]]


def test_users_take_turns_however_many_one_has_queued(world, doubao):
    for number in range(MAX_WAITING):
        world.send(doubao, f"mine {number}")
    assert world.ask(doubao, "one too many").outcome == refused("queue_full")
    theirs = [world.send(doubao, f"theirs {number}", userId="other").until("run.waiting") for number in range(2)]

    world.configure(doubao, sends_per_hour=4)

    assert [turn.outcome for turn in theirs] == [WHOLE] * 2
    assert doubao.asked() == [["first", "mine 0"], ["theirs 0", "theirs 1"]]


def test_a_side_call_leaves_the_second_half_of_the_hour_and_holds_nobody_up(world, doubao):
    world.configure(doubao, sends_per_hour=2)
    side_call = world.send(doubao, "tags", "aside", sideCall=True).until("run.waiting")

    assert world.ask(doubao, "B").outcome == WHOLE

    assert side_call.all("run.waiting")[0]["seconds"] > 3500
    assert doubao.asked() == [["first", "B"]]


def test_a_file_is_sent_as_it_was_when_the_request_came(world, doubao, tmp_path):
    (changed := tmp_path / "changed.txt").write_text("before")
    (removed := tmp_path / "removed.txt").write_text("was here")
    turn = world.send(doubao, "B", attachments=[str(changed), str(removed)]).until("run.waiting")
    changed.write_text("and much later")
    removed.unlink()

    world.configure(doubao, sends_per_hour=2)

    assert turn.outcome == WHOLE
    uploaded = doubao.conversations()[0]["messages"][2]["attachments"]
    assert [(file["name"], file["size"]) for file in uploaded] == [("changed.txt", 6), ("removed.txt", 8)]
    assert list((world.home / "spool").iterdir()) == []


@pytest.mark.long
def test_the_interval_is_kept_although_the_checks_run_within_it(world, site):
    world.configure(site, send_interval_seconds=1.5)

    turns = [world.send(site, text) for text in "ABC"]

    assert [turn.outcome for turn in turns] == [WHOLE] * 3
    runs = world.rows("SELECT * FROM ai_runtime_runs WHERE user_id = ? ORDER BY id", world.user)
    releases = [run["released_at"] for run in runs]
    assert all(later >= earlier + 1.5 for earlier, later in pairwise(releases))
    assert site.asked() == [["A", "B", "C"]]


def test_an_answer_survives_a_frozen_daemon_and_browser(world):
    site = world["deepseek"]
    world.configure(site, silence_seconds=2, send_interval_seconds=0.2)
    site.next(tokens=["word "] * 9, holdAfter=1, heartbeatMs=100)
    turn = world.send(site, "A").until("text.delta")
    frozen = [daemon := world.daemon(), *daemon.children(recursive=True)]

    for process in frozen:
        process.suspend()
    site.resume()
    time.sleep(3)
    for process in frozen:
        process.resume()

    assert (turn.outcome, turn["text"]) == (WHOLE, "word " * 9)
