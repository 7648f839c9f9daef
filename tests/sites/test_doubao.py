"""What is particular to Doubao: two routes, and the points on which its sources disagree."""

import pytest

from harness.world import WHOLE, refused

TOKENS = [f"word{number} " for number in range(20)]


@pytest.fixture
def doubao(standins):
    return standins["doubao"]


def routes_used(doubao):
    return [request["path"] for request in doubao.requests() if request["path"].endswith("/completion")]


def test_the_bound_id_is_injected_and_the_delete_is_command_4171(world, doubao):
    conversation = world.ask(doubao, "A")["remoteConversationId"]
    world.ask(doubao, "B")
    world.delete()

    first, second = (request["body"] for request in doubao.requests("/samantha/chat/completion"))
    assert '"conversation_id": "0"' in first and f'"conversation_id": "{conversation}"' in second
    [delete] = doubao.requests("/im/conversation/batch_del_user_conv")
    assert '"cmd": 4171' in delete["body"] and f'["{conversation}"], "delete_all": false' in delete["body"]


@pytest.mark.parametrize("retired", [True, "404"])
@pytest.mark.long
def test_a_retired_route_is_tried_once_and_set_aside_across_a_restart(fresh, doubao, retired):
    doubao.post("samantha", retired=retired)

    assert fresh.ask(doubao, "A").outcome == WHOLE
    fresh.stop()
    assert fresh.ask(doubao, "B").outcome == WHOLE

    assert routes_used(doubao) == ["/samantha/chat/completion", "/chat/completion", "/chat/completion"]
    assert doubao.asked() == [["A", "B"]]


def test_a_blocked_route_is_never_why_a_turn_fails(world, doubao):
    world.configure(doubao, send_interval_seconds=0.2)
    doubao.next(fault="blocked")

    assert [world.ask(doubao, text).outcome for text in "AB"] == [WHOLE] * 2

    assert routes_used(doubao) == ["/samantha/chat/completion", "/chat/completion", "/chat/completion"]
    assert doubao.asked() == [["A", "B"]]


def test_a_block_on_both_routes_counts_and_sets_none_aside(world, doubao):
    world.configure(doubao, rest_seconds=0)
    doubao.next(fault="blocked")
    doubao.next(fault="blocked")

    assert [world.ask(doubao, text).outcome for text in "AB"] == [refused("rate_limited"), WHOLE]

    assert routes_used(doubao) == ["/samantha/chat/completion", "/chat/completion", "/samantha/chat/completion"]


def test_a_human_check_pauses_the_account_and_sets_its_route_aside(fresh, doubao):
    doubao.next(fault="challenge")
    assert [fresh.ask(doubao, text).outcome for text in "AB"] == [refused("verification_required")] * 2

    assert fresh.cli("login", "doubao", input="\n").returncode == 0

    assert fresh.ask(doubao, "C").outcome == WHOLE
    assert routes_used(doubao) == ["/samantha/chat/completion", "/chat/completion"]


def test_a_conversation_goes_on_across_both_routes(world, doubao):
    for text, mode in (("A", "fast"), ("B", "expert"), ("C", "fast"), ("D", "expert")):
        assert world.ask(doubao, text, mode=mode).outcome == WHOLE

    assert routes_used(doubao) == ["/samantha/chat/completion", "/chat/completion"] * 2
    assert doubao.asked() == [list("ABCD")]


@pytest.mark.parametrize("route", ["samantha", "page"])
def test_the_other_readings_of_the_protocol_work_too(reloaded, doubao, route):
    reloaded.configure(doubao, routes=[route])
    doubao.options(deletedInfo="error", deletedSend=710020202, secondDelete=False, repeat="empty", crlf=True)
    doubao.options(chunkDelta=False, historyLocalIds=False, signedOutError="gateway", earlierCookie="expires")
    doubao.options(guestUid=False, imNeedsDevice=True, thinkingMode=True, wrapperDelayMs=300, suggestDelayMs=100)

    for fault, ends in (("cut_before_headers", "before_answer"), (None, "after_answer_begins"), (None, "second_block")):
        doubao.options(thinkingEnds=ends)
        thinking = "" if fault else "Let me think."
        doubao.next(tokens=TOKENS, thinking=thinking, fault=fault)
        turn = reloaded.ask(doubao, ends, mode="thinking")
        assert (turn.outcome, turn["text"], turn["thinking"]) == (WHOLE, "".join(TOKENS), thinking)
    assert len(doubao.asked()[0]) == 3

    owner = doubao.sign_in("4242424242")
    assert reloaded.ask(doubao, "x").outcome == refused("page_identity_mismatch")
    doubao.sign_in(owner)
    assert [row["status"] for row in reloaded.delete()["sessions"]] == ["remote_deleted"]
    assert doubao.asked() == []


def test_faults_on_the_page_route(world, doubao):
    world.configure(doubao, routes=["page"])
    for fault, finish in (("cut_mid_answer", "complete"), ("rewritten", "complete"), ("withdrawn", "filtered")):
        doubao.next(tokens=TOKENS, tokenDelayMs=5, fault=fault)
        turn = world.ask(doubao, fault)
        assert (turn["finish"], turn["text"], turn.shown) == (finish, *[doubao.last_message()["text"]] * 2)

    doubao.next(tokens=TOKENS * 100, tokenDelayMs=30)
    turn = world.send(doubao, "cancelled", sendRequestId="k").until("text.delta")
    world.call("cancel", sendRequestId="k")
    assert (turn["finish"], doubao.last_message()["state"]) == ("cancelled", "stopped")

    doubao.next(fault="blocked")
    blocked = world.ask(doubao, "blocked")
    assert blocked.outcome == refused("rate_limited")
    assert "cdp_url" in blocked["message"]
    assert doubao.asked() == [["cut_mid_answer", "rewritten", "withdrawn", "cancelled"]]
