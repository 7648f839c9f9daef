"""Processes die. The crash test does this at every step; these are the stories one at a time."""

from contextlib import suppress
from pathlib import Path

import psutil
import pytest

from harness.standins import eventually
from harness.world import WHOLE, is_gone, refused

TOKENS = [f"word{number} " for number in range(40)]
TAP = "Network.streamResourceContent"


@pytest.mark.parametrize("victim", ["daemon", "chrome"])
@pytest.mark.long
def test_a_first_turn_survives_a_kill_mid_answer(world, site, victim):
    site.next(tokens=TOKENS, tokenDelayMs=20, holdAfter=1)
    turn = world.send(site, "A", sendRequestId="k").until("text.delta")
    [chrome] = world.chromes()

    world.kill(world.daemon() if victim == "daemon" else chrome)
    site.resume()

    assert turn["status"] in ("confirmed_sent", "delivery_unknown")
    eventually(lambda: is_gone(chrome))
    world.hang_up()
    again = world.ask(site, "A", sendRequestId="k")
    assert (again.outcome, again["text"]) == (WHOLE, "".join(TOKENS))
    assert world.ask(site, "B").outcome == WHOLE
    assert site.asked() == [["A", "B"]]


def assert_honest_when_tripped(world, site, call, victim):
    world.env["PYTHONPATH"] = str(Path(__file__).with_name("tripwire"))
    assert world.ask(site, "A").outcome == WHOLE
    (world.home / "tripwire").write_text(f"{call} {victim}")

    turn = world.ask(site, "B", sendRequestId="k")

    assert not (world.home / "tripwire").exists()
    assert (turn.outcome, site.asked()) in [(WHOLE, [["A", "B"]]), (refused("browser_unavailable"), [["A"]])]
    assert world.ask(site, "B", sendRequestId="k").outcome == WHOLE
    assert site.asked() == [["A", "B"]]


@pytest.mark.parametrize("victim", ["chrome", "driver", "renderer"])
@pytest.mark.parametrize(("site", "call"), [("gemini", "Fetch.continueRequest"), ("deepseek", TAP)], indirect=["site"])
@pytest.mark.long
def test_a_kill_while_the_gate_holds_a_request_has_an_honest_outcome(fresh, site, call, victim):
    assert_honest_when_tripped(fresh, site, call, victim)


def test_a_request_that_a_lost_connection_releases_is_not_called_unsent(fresh, cdp_url):
    fresh.configure("doubao", cdp_url=cdp_url)

    assert_honest_when_tripped(fresh, fresh["doubao"], TAP, "driver")


@pytest.mark.long
def test_a_conversation_that_was_never_acknowledged_is_found_after_a_kill(world, site):
    world.configure(site, silence_seconds=1)
    world.ask(site, "warm", "other")
    site.next(fault="stall_before_ack")
    daemon = world.daemon()
    world.send(site, "A")
    eventually(lambda: len(site.asked()) == 2)

    world.kill(daemon)
    world.hang_up()

    assert [row["status"] for row in world.delete()["sessions"]] == ["remote_deleted"]
    assert site.asked() == [["warm"]]


def test_a_pending_delete_is_finished_by_the_next_daemon_unasked(fresh):
    site = fresh["doubao"]
    fresh.ask(site, "A")
    fresh.configure(site, delete_interval_seconds=600)
    fresh.ask(site, "B", "other")
    fresh.delete("other")
    fresh.start("deleteSession", sessionId="s").until("run.waiting")

    fresh.kill(fresh.daemon())
    fresh.hang_up()

    eventually(lambda: ("s", "remote_deleted") in fresh.statuses())
    assert site.asked() == []


@pytest.mark.parametrize("closed", ["window", "tab"])
def test_what_the_person_closes_is_reopened(world, closed):
    site = world["deepseek"]
    world.ask(site, "A")
    processes = world.chromes() if closed == "window" else world.helpers("renderer")
    assert processes

    for process in processes:
        with suppress(psutil.NoSuchProcess):
            process.terminate()
        eventually(lambda process=process: is_gone(process))

    assert world.ask(site, "B").outcome == WHOLE
    assert site.asked() == [["A", "B"]]
