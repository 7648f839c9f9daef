"""Processes die. The crash test does this at every step; these are the stories one at a time."""

import pytest

from harness.standins import eventually
from harness.world import WHOLE, is_gone

TOKENS = [f"word{number} " for number in range(40)]


@pytest.mark.parametrize("victim", ["daemon", "chrome"])
def test_a_first_turn_survives_a_kill_mid_answer(world, site, victim):
    site.next(tokens=TOKENS, tokenDelayMs=40)
    turn = world.send(site, "A", sendRequestId="k").until("text.delta")
    [chrome] = world.chromes()

    world.kill(world.daemon() if victim == "daemon" else chrome)

    assert turn["status"] in ("confirmed_sent", "delivery_unknown")
    eventually(lambda: is_gone(chrome))
    world.hang_up()
    again = world.ask(site, "A", sendRequestId="k")
    assert (again.outcome, again["text"]) == (WHOLE, "".join(TOKENS))
    assert world.ask(site, "B").outcome == WHOLE
    assert site.asked() == [["A", "B"]]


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


def test_a_pending_delete_is_finished_by_the_next_daemon_unasked(world):
    site = world["doubao"]
    world.ask(site, "A")
    world.configure(site, delete_interval_seconds=600)
    world.ask(site, "B", "other")
    world.delete("other")
    world.start("deleteSession", sessionId="s").until("run.waiting")

    world.kill(world.daemon())
    world.hang_up()

    eventually(lambda: ("s", "remote_deleted") in world.statuses())
    assert site.asked() == []


@pytest.mark.parametrize("closed", ["window", "tab"])
def test_what_the_person_closes_is_reopened(world, closed):
    site = world["deepseek"]
    world.ask(site, "A")
    [chrome] = world.chromes()
    renderers = [child for child in chrome.children(recursive=True) if "--type=renderer" in " ".join(child.cmdline())]

    for process in [chrome] if closed == "window" else renderers:
        process.terminate()
        eventually(lambda process=process: is_gone(process))

    assert world.ask(site, "B").outcome == WHOLE
    assert site.asked() == [["A", "B"]]
