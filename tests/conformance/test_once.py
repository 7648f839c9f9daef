"""A message is sent at most once, and the outcome is honest."""

import pytest

from harness.world import WHOLE, refused

TOKENS = [f"word{number} " for number in range(10)]
ANSWER = "".join(TOKENS)
FIRST_OR_LATER = pytest.mark.parametrize("earlier", [[], ["A"]], ids=["first turn", "later turn"])


@pytest.mark.long
def test_a_repeated_request_is_sent_once_during_after_and_after_a_restart(world, site):
    site.next(tokens=TOKENS, tokenDelayMs=30)
    first = world.send(site, "hello", sendRequestId="k").until("text.delta")
    during = world.ask(site, "hello", sendRequestId="k")
    after = world.ask(site, "hello", sendRequestId="k")
    assert first.outcome == WHOLE
    world.stop()
    restarted = world.ask(site, "hello", sendRequestId="k")

    for repeat in (during, after, restarted):
        assert (repeat.result, repeat.shown) == (first.result, ANSWER)
    assert world.ask(site, "other", sendRequestId="k").outcome == refused("invalid_request")
    assert site.asked() == [["hello"]]


@pytest.mark.parametrize("lost", ["file", "profile"])
def test_a_repeat_that_can_no_longer_be_read_is_not_called_unsent(world, tmp_path, lost):
    world.configure("doubao", name="mine")
    paths = {"file": tmp_path / "notes.txt", "profile": world.home / "profiles/mine.toml"}
    paths["file"].write_text("notes")
    files = [str(paths["file"])]
    assert world.ask("mine", "hello", sendRequestId="k", attachments=files).outcome == WHOLE

    paths[lost].unlink()

    repeat = world.ask("mine", "hello", sendRequestId="k", attachments=files)
    assert repeat.outcome == ("confirmed_sent", None, "invalid_request")
    assert world.ask("mine", "hello", sendRequestId="new", attachments=files).outcome == refused("invalid_request")
    assert world["doubao"].asked() == [["hello"]]


@pytest.mark.long
def test_a_repeat_after_the_delete_is_not_sent(world, site):
    world.ask(site, "hello", sendRequestId="k")
    world.delete()

    assert world.ask(site, "hello", sendRequestId="k").outcome == refused("session_not_found")
    assert site.asked() == []


@pytest.mark.parametrize("how", ["page", "service_worker", "service_worker_message", "shared_worker"])
@pytest.mark.long
def test_the_page_cannot_resend_by_itself(fresh, site, how):
    fresh.configure(site, routes=["page"])
    site.options(resend=how)

    for text in "AB":
        site.next(tokens=TOKENS, tokenDelayMs=30)
        turn = fresh.ask(site, text)
        assert (turn.outcome, turn["text"]) == (WHOLE, ANSWER)
    assert site.asked() == [["A", "B"]]


@FIRST_OR_LATER
@pytest.mark.parametrize("fault", ["cut_before_headers", "cut_before_ack", "cut_mid_answer"])
@pytest.mark.long
def test_a_cut_stream_is_finished_without_a_resend(world, site, fault, earlier):
    for text in earlier:
        world.ask(site, text)
    site.next(tokens=TOKENS, tokenDelayMs=10, fault=fault)

    turn = world.ask(site, "B")

    assert (turn.outcome, turn["text"], turn.shown) == (WHOLE, ANSWER, ANSWER)
    assert turn["remoteConversationId"] == site.conversations()[0]["id"]
    assert world.ask(site, "C").outcome == WHOLE
    assert site.asked() == [[*earlier, "B", "C"]]


@FIRST_OR_LATER
@pytest.mark.long
def test_a_send_that_the_site_never_stored_may_run_again(world, site, earlier):
    for text in earlier:
        world.ask(site, text)
    site.next(fault="cut_unstored")

    assert world.ask(site, "B", sendRequestId="k")["status"] == "rejected_before_send"
    assert site.asked() == ([earlier] if earlier else [])
    assert world.ask(site, "B", sendRequestId="k").outcome == WHOLE
    assert site.asked() == [[*earlier, "B"]]


def test_a_turn_that_reaches_the_history_late_is_not_called_unsent(world, site):
    world.ask(site, "A")
    site.next(answer=ANSWER, fault="cut_before_headers", storeAfterMs=900)

    assert world.ask(site, "B")["status"] == "confirmed_sent"
    assert site.asked() == [["A", "B"]]


@pytest.mark.long
def test_an_outcome_stays_unknown_only_until_the_history_can_be_read(world, site):
    if site.name == "gemini":
        site.options(afterCut="lost")
    world.configure(site, silence_seconds=2)
    world.ask(site, "A")
    site.next(answer=ANSWER, fault="stall_before_ack", historyDown=True)
    turn = world.send(site, "B", sendRequestId="k")

    assert turn["status"] == "delivery_unknown"
    history = world.call("history", sessionId="s")["messages"]
    assert (history[-1]["text"], history[-1]["status"]) == ("B", "delivery_unknown")

    site.options(historyDown=False)
    assert world.ask(site, "B", sendRequestId="k")["status"] == "confirmed_sent"
    assert not any("status" in message for message in world.call("history", sessionId="s")["messages"])
    assert site.asked() == [["A", "B"]]


@pytest.mark.parametrize("site", ["doubao", "gemini"], indirect=True)
def test_a_new_send_that_lands_in_an_existing_chat_is_never_bound_or_deleted(world, site):
    site.start_by_hand("mine")
    site.next(fault="wrong_conversation")

    turn = world.ask(site, "A")

    assert (turn["status"], turn["reason"], turn["remoteConversationId"]) == (
        "confirmed_sent",
        "binding_conflict",
        None,
    )
    assert turn.all("provider.conversation.bound") == []
    assert "ack.misplaced" in [entry["action"] for entry in world.call("audit")["entries"]]
    world.delete()
    assert site.asked() == [["mine", "A"]]


@pytest.mark.parametrize("site", ["doubao", "gemini"], indirect=True)
def test_an_answer_without_a_conversation_id_leaves_the_session_unbound(world, site):
    site.next(answer=ANSWER, fault="no_conversation_id")

    turn = world.ask(site, "A")

    assert (turn.outcome, turn["text"], turn["remoteConversationId"]) == (WHOLE, ANSWER, None)
    assert world.statuses() == [("s", "unbound")]
