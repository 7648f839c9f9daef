"""When the site says no, or has changed."""

import pytest

from harness.world import WHOLE, refused


@pytest.mark.long
def test_a_rate_limit_rests_the_account_also_across_a_restart(world, site):
    world.ask(site, "A")
    site.next(fault="rate_limited")

    limited = world.ask(site, "B")
    assert limited.outcome == refused("rate_limited")
    assert limited["retryAfterSeconds"] >= 60

    world.stop()
    calls = len(site.requests())
    resting = world.ask(site, "C", "other")
    assert resting.outcome == refused("rate_limited")
    assert 0 < resting["retryAfterSeconds"] <= limited["retryAfterSeconds"]
    assert len(site.requests()) == calls
    assert site.asked() == [["A"]]


@pytest.mark.long
def test_sending_resumes_after_the_rest(world, site):
    world.configure(site, rest_seconds=0)
    site.next(fault="rate_limited")

    assert world.ask(site, "A", sendRequestId="k").outcome == refused("rate_limited")
    assert world.ask(site, "A", sendRequestId="k").outcome == WHOLE
    assert site.asked() == [["A"]]


@pytest.mark.parametrize(
    ("site", "fault", "reason"),
    [
        ("doubao", "challenge", "verification_required"),
        ("doubao", "banned", "account_restricted"),
        ("deepseek", "challenge", "verification_required"),
        ("deepseek", "muted", "account_restricted"),
        ("deepseek", "banned", "account_restricted"),
        ("gemini", "challenge", "verification_required"),
        ("gemini", "blocked", "account_restricted"),
    ],
    indirect=["site"],
)
@pytest.mark.long
def test_a_check_or_a_ban_pauses_the_account_until_login(world, site, fault, reason):
    site.next(fault=fault)
    turns = [world.send(site, "A"), world.send(site, "queued", "other")]

    for turn in turns:
        assert turn.outcome == refused(reason)
        assert f"tabwire login {site.name}" in turn["message"]
    world.stop()
    assert world.ask(site, "B").outcome == refused(reason)
    assert site.asked() == []

    login = world.cli("login", site.name, input="\n")
    assert login.returncode == 0, login.stderr
    assert world.ask(site, "B").outcome == WHOLE


@pytest.mark.long
def test_pacing_is_announced_and_outlives_a_restart(world, site):
    world.ask(site, "A")
    world.configure(site, send_interval_seconds=3600)
    world.stop()

    paced = world.send(site, "B", sendRequestId="k").until("run.waiting")

    assert paced.all("run.waiting")[0]["reason"] == "pacing"
    world.call("cancel", sendRequestId="k")
    assert paced["status"] == "rejected_before_send"
    assert site.asked() == [["A"]]


def test_a_tab_that_loaded_while_the_page_was_broken_fails_no_turn(fresh):
    site = fresh["gemini"]
    fresh.ask(site, "A")
    fresh.stop()
    site.options(twinComposer=True)
    fresh.call("history", sessionId="s")
    site.options(twinComposer=False)

    assert fresh.ask(site, "B", "other").outcome == WHOLE
    assert site.asked() == [["A"], ["B"]]


@pytest.mark.parametrize("earlier", [[], ["A"]], ids=["first turn", "later turn"])
@pytest.mark.long
def test_a_changed_stream_is_named_and_the_answer_comes_from_the_history(world, site, earlier):
    for text in earlier:
        world.ask(site, text)
    site.next(answer="the answer", fault="unknown_format")

    turn = world.ask(site, "B")

    assert (turn.outcome, turn["text"]) == (("confirmed_sent", "complete", "site_changed"), "the answer")
    assert "Step 'stream'" in turn["message"]
    assert "Answer read from the site's history" in world.log()
    assert site.asked() == [[*earlier, "B"]]


@pytest.mark.long
def test_nothing_is_sent_while_the_site_is_down(world, site):
    world.ask(site, "A")
    site.options(down=True)
    assert world.ask(site, "B").outcome == refused("site_error")

    site.options(down=False)
    assert world.ask(site, "B").outcome == WHOLE
    assert site.asked() == [["A", "B"]]
