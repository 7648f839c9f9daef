"""What is particular to DeepSeek: its spare chat, its firewall, and resumed streams."""

from base64 import b64encode
from pathlib import Path

import pytest

from harness.standins import eventually
from harness.world import WHOLE, refused

TOKENS = [f"word{number} " for number in range(20)]


@pytest.fixture
def deepseek(standins):
    return standins["deepseek"]


def test_the_page_may_repeat_a_send_that_the_firewall_stopped(world, deepseek):
    deepseek.next(answer="through", fault="waf")

    turn = world.ask(deepseek, "A")

    assert (turn.outcome, turn["text"]) == (WHOLE, "through")
    assert deepseek.asked() == [["A"]]


@pytest.mark.parametrize("resume", ["message", "snapshot", "fails", "never"])
@pytest.mark.long
def test_a_cut_answer_is_whole_however_the_page_resumes(world, deepseek, resume):
    deepseek.options(resume=resume)
    deepseek.next(tokens=TOKENS, thinking="Hm.", fault="cut_mid_answer")

    turn = world.ask(deepseek, "A")

    assert (turn.outcome, turn["text"], turn.shown) == (WHOLE, "".join(TOKENS), "".join(TOKENS))
    assert deepseek.asked() == [["A"]]


def test_a_spare_chat_that_is_really_the_owners_is_never_written_to(reloaded, deepseek):
    deepseek.start_by_hand("mine")
    deepseek.options(staleSpare=True)

    assert reloaded.ask(deepseek, "A").outcome == refused("site_changed")
    reloaded.delete()
    assert deepseek.asked() == [["mine"]]


@pytest.mark.parametrize("muted", ["flat", "nested"])
def test_a_muted_account_sends_nothing_but_can_still_delete(world, deepseek, muted):
    world.ask(deepseek, "A")
    deepseek.options(muted=muted)

    assert world.ask(deepseek, "B").outcome == refused("account_restricted")
    assert len(deepseek.requests("/chat/completion")) - len(deepseek.requests("create_pow_challenge")) == 1
    assert [row["status"] for row in world.delete()["sessions"]] == ["remote_deleted"]


def test_a_full_conversation_says_how_to_go_on(world, deepseek):
    world.ask(deepseek, "A")
    deepseek.next(fault="conversation_full")

    turn = world.ask(deepseek, "B")

    assert turn.outcome == refused("conversation_full")
    assert "tabwire rebind" in turn["message"]


def test_the_other_readings_of_the_protocol_work_too(reloaded, deepseek):
    deepseek.options(parallel=True, radios=True, secondDelete="ok", emptyHistory="ok")
    deepseek.next(fault="cut_unstored")

    assert reloaded.ask(deepseek, "lost")["status"] == "rejected_before_send"
    assert [reloaded.ask(deepseek, text).outcome for text in "AB"] == [WHOLE, WHOLE]
    assert deepseek.asked() == [["A", "B"]]
    assert [row["status"] for row in reloaded.delete()["sessions"]] == ["remote_deleted"]


def test_a_page_that_solves_its_next_proof_on_focus_has_it_before_the_next_message(reloaded, deepseek):
    deepseek.options(powAhead="on_focus")

    for text in "AB":
        assert reloaded.ask(deepseek, text).outcome == WHOLE
        eventually(lambda: deepseek.requests("/chat/c")[-1]["path"].endswith("create_pow_challenge"))

    assert deepseek.asked() == [["A", "B"]]


@pytest.mark.parametrize("continues", ["without_proof", "with_old_proof"])
def test_an_answer_that_the_site_cuts_is_continued(world, deepseek, continues):
    deepseek.options(continues=continues)
    deepseek.next(tokens=TOKENS, thinking="Hm.", cutAfter=[0, 7])

    turn = world.ask(deepseek, "A")

    assert (turn.outcome, turn["text"], turn.shown, turn["thinking"]) == (WHOLE, *["".join(TOKENS)] * 2, "Hm.")
    assert world.ask(deepseek, "B").outcome == WHOLE
    assert deepseek.asked() == [["A", "B"]]


@pytest.mark.parametrize(("continues", "words"), [("fails", 1), ("without_proof", 9)])
def test_an_answer_that_cannot_be_continued_names_the_length_limit(world, deepseek, continues, words):
    deepseek.options(continues=continues)
    deepseek.next(tokens=TOKENS, cutAfter=list(range(1, 20)))

    turn = world.ask(deepseek, "A")

    assert (turn.outcome, turn["text"]) == (("confirmed_sent", "truncated", "site_error"), "".join(TOKENS[:words]))
    assert "length limit" in turn["message"]


def test_an_answer_that_was_stopped_is_not_continued(world, deepseek):
    deepseek.next(tokens=TOKENS, holdAfter=1)
    turn = world.send(deepseek, "A", sendRequestId="k").until("text.delta")

    world.call("cancel", sendRequestId="k")

    assert (turn["finish"], deepseek.requests("chat/continue")) == ("cancelled", [])


def test_a_saved_answer_that_ends_in_its_thinking_is_continued(world, deepseek):
    cut = Path(__file__).parents[1] / "replies" / "deepseek-incomplete-in-thinking.sse"
    deepseek.next(answer="The rest.", replay=b64encode(cut.read_bytes()).decode())

    turn = world.ask(deepseek, "A")

    assert (turn.outcome, turn["text"]) == (WHOLE, "The rest.")


def test_thinking_without_an_answer_is_said_to_be_that(world, deepseek):
    deepseek.next(tokens=[], thinking="Hm.")

    turn = world.ask(deepseek, "A")

    assert (turn["status"], turn["reason"], "gave no answer" in turn["message"]) == (
        "confirmed_sent",
        "site_error",
        True,
    )
