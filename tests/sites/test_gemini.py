"""What is particular to Gemini: three transports, snapshots that change, and guests."""

import json
from pathlib import Path

import pytest

from harness.standins import eventually
from harness.world import WHOLE, refused
from tabwire_standin.media import SMALLER_SIDES

TOKENS = ["See ", "**bo", "ld** ", "https://exam", "ple.org/a ", "你好😊\n", "```py\n", "x = 1\n", "```", "\nEnd."]
ANSWER = "".join(TOKENS)
READINGS = {
    "legacy": {"transport": "legacy", "deadConversation": "new", "secondDelete": "ok", "signedOutPage": "sign_in"},
    "json": {"transport": "json", "listenWith": "fetch", "sparse": True, "endOfTurn": "after_finish"},
    "protobuf": {"setupWhileTyping": True, "listenMs": 100, "afterCut": "lost"},
}


@pytest.fixture
def gemini(standins):
    return standins["gemini"]


@pytest.mark.parametrize("reading", READINGS)
@pytest.mark.long
def test_each_transport_holds_a_conversation_while_snapshots_change(reloaded, gemini, reading):
    gemini.options(rewrites=True, **READINGS[reading])

    for text, fault in (("A", None), ("B", None), ("C", "cut_mid_answer"), ("D", None)):
        gemini.next(tokens=TOKENS, thinking="Hm.", tokenDelayMs=20, fault=fault)
        turn = reloaded.ask(gemini, text)
        assert (turn.outcome, turn["text"], turn.shown, turn["thinking"]) == (WHOLE, ANSWER, ANSWER, "Hm.")
        assert turn.all("text.replaced") == []
    assert gemini.asked() == [list("ABCD")]

    gemini.delete_by_hand(turn["remoteConversationId"])
    assert reloaded.ask(gemini, "E").outcome == refused("conversation_missing")
    gemini.sign_in(None)
    assert reloaded.ask(gemini, "F", "new").outcome == refused("login_required")
    assert gemini.asked() == []


@pytest.mark.parametrize("cookies_suffice", [False, True])
def test_a_page_that_sends_no_authorization_is_still_answered_as_its_account(reloaded, gemini, cookies_suffice):
    gemini.options(dropAuthorization=True, cookiesSuffice=cookies_suffice)

    assert [reloaded.ask(gemini, text).outcome for text in "AB"] == [WHOLE, WHOLE]
    assert [chat["account"] for chat in gemini.conversations()] == [gemini.get("account")["id"]]


def test_a_follow_up_tag_does_not_double_the_answer(world, gemini):
    gemini.next(
        **json.loads((Path(__file__).parents[1] / "replies" / "gemini-followup-doubles.next.json").read_bytes())
    )

    turn = world.ask(gemini, "A")

    assert (turn["text"], turn.all("text.replaced")) == ("High water is at six, and low water at noon.", [])


def test_the_largest_preview_stands_in_for_an_original_that_is_refused(world, gemini):
    gemini.options(originals=False)
    gemini.next(answer="Here.", image=True)

    [media] = world.ask(gemini, "draw").all("media")

    assert int.from_bytes(Path(media["path"]).read_bytes()[16:20]) == SMALLER_SIDES["large"]


def test_a_human_check_on_the_older_transport_pauses_the_account(reloaded, gemini):
    gemini.options(transport="legacy")
    gemini.next(fault="challenge")

    assert reloaded.ask(gemini, "A").outcome == refused("verification_required")


def test_the_binding_follows_the_account_and_not_its_position(world, gemini):
    world.ask(gemini, "A")
    world.configure(gemini, account_index=2)

    assert world.ask(gemini, "B").outcome == WHOLE
    assert gemini.asked() == [["A", "B"]]


def test_a_sign_out_between_the_check_and_the_send_gives_no_answer_and_no_false_delete(world, gemini):
    world.ask(gemini, "warm", "other")
    opened = len(gemini.requests("processSession"))
    gemini.options(latencyMs=1500)
    turn = world.send(gemini, "A")
    eventually(lambda: any("count=0" in call["body"] for call in gemini.requests("processSession")[opened:]))
    owner = gemini.sign_in(None)
    gemini.options(latencyMs=0)

    assert (turn.outcome, turn["text"], turn.shown) == (("confirmed_sent", None, "login_required"), "", "")
    assert gemini.conversations()[-1]["account"] == "guest"

    gemini.sign_in(owner)
    [row] = world.delete()["sessions"]
    assert (row["status"], "login may have changed" in row["message"]) == ("remote_delete_failed", True)
