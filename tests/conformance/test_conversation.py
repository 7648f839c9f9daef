"""One session is one conversation. Every test here runs unchanged over the three sites."""

import pytest

from harness import SITES
from harness.world import WHOLE, refused


def test_markers_a_and_b_meet_in_one_conversation_across_a_restart(fresh, site):
    a = fresh.ask(site, "marker A")
    fresh.stop()
    b = fresh.ask(site, "marker B")

    [chat] = site.conversations()
    assert (a.outcome, b.outcome) == (WHOLE, WHOLE)
    assert site.asked() == [["marker A", "marker B"]]
    assert b["text"] == b.shown == chat["messages"][-1]["text"]
    assert [event["remoteConversationId"] for event in a.all("provider.conversation.bound")] == [chat["id"]]
    assert b.all("provider.conversation.bound") == []
    assert fresh.log().count("Captured conversation_id") == 1
    [binding] = fresh.rows("SELECT * FROM ai_external_conversation_bindings")
    assert (binding["remote_conversation_id"], binding["status"]) == (chat["id"], "active")


@pytest.mark.long
def test_a_turn_by_hand_is_followed_without_a_branch(world, site):
    conversation = world.ask(site, "A")["remoteConversationId"]
    site.post(f"conversations/{conversation}/messages", text="by hand")

    assert world.ask(site, "B").outcome == WHOLE
    assert site.asked() == [["A", "by hand", "B"]]
    messages = site.conversations()[0]["messages"]
    assert [message["parent"] for message in messages[1:]] == [message["id"] for message in messages[:-1]]


@pytest.mark.long
def test_a_history_that_lags_causes_no_loss_no_branch_and_no_false_delete(world, site):
    for text, session in (("A", "s"), ("B", "s"), ("C", "s"), ("D", "other")):
        site.next(storeAfterMs=700)
        assert world.ask(site, text, session).outcome == WHOLE

    assert [row["status"] for row in world.delete("other")["sessions"]] == ["remote_deleted"]
    assert site.asked() == [["A", "B", "C"]]
    messages = site.conversations()[0]["messages"]
    assert [message["parent"] for message in messages[1:]] == [message["id"] for message in messages[:-1]]


def test_history_is_the_conversation_as_the_site_has_it(world, site):
    a = world.ask(site, "A")
    site.post(f"conversations/{a['remoteConversationId']}/messages", text="by hand")

    messages = world.call("history", sessionId="s")["messages"]

    on_site = site.conversations()[0]["messages"]
    assert [(m["role"], m["text"]) for m in messages] == [(m["role"], m["text"]) for m in on_site]
    assert [message["id"] for message in messages[:2]] == [a["messageId"], a["replyMessageId"]]


@pytest.mark.long
def test_a_conversation_deleted_by_hand_is_missing_until_a_rebind(world, site):
    conversation = world.ask(site, "A")["remoteConversationId"]
    site.delete_by_hand(conversation)

    for _ in range(2):
        b = world.ask(site, "B")
        assert b.outcome == refused("conversation_missing")
        assert [event["remoteConversationId"] for event in b.all("provider.conversation.missing")] == [conversation]
        assert f"tabwire rebind s --user {world.user} --new" in b["message"]
    assert world.statuses() == [("s", "remote_missing")]
    assert site.asked() == []

    world.call("rebind", sessionId="s")
    assert world.ask(site, "B").outcome == WHOLE
    assert site.asked() == [["B"]]


@pytest.mark.parametrize("guest", [False, True], ids=["signed out", "guest"])
@pytest.mark.long
def test_nothing_is_sent_while_signed_out(world, site, guest):
    world.ask(site, "A")
    site.options(guest=guest)
    owner = site.sign_in(None)

    for session in ("s", "new"):
        b = world.ask(site, "B", session)
        assert b.outcome == refused("login_required")
        assert f"tabwire login {site.name}" in b["message"]
    assert world.statuses() == [("s", "active"), ("new", "unbound")]
    assert site.asked() == [["A"]]

    site.options(guest=False)
    site.sign_in(owner)
    assert world.ask(site, "B").outcome == WHOLE
    assert site.asked() == [["A", "B"]]


@pytest.mark.long
def test_nothing_is_sent_as_another_account(world, site):
    world.ask(site, "A")
    owner = site.sign_in("4242424242")

    assert world.ask(site, "B").outcome == refused("page_identity_mismatch")
    assert world.statuses() == [("s", "active")]
    assert site.asked() == [["A"]]

    site.sign_in(owner)
    assert world.ask(site, "B").outcome == WHOLE


@pytest.mark.long
def test_two_turns_at_once_in_a_new_session_share_a_conversation_in_order(world, site):
    turns = [world.send(site, text) for text in ("first", "second")]

    assert [turn.outcome for turn in turns] == [WHOLE, WHOLE]
    assert site.asked() == [["first", "second"]]


def test_twenty_sessions_at_once_get_their_own_answers(world):
    turns = {
        (number, step): world.send(SITES[number % 3], f"s{number}.{step}", f"s{number}")
        for step in (1, 2)
        for number in range(20)
    }

    for number in range(20):
        assert turns[number, 1]["text"] == f"You said: s{number}.1"
        assert turns[number, 2]["text"] == f"You said: s{number}.1 | s{number}.2"


def test_users_with_the_same_session_id_are_kept_apart(world, site):
    alice, bob = {"userId": f"{world.user}-a"}, {"userId": f"{world.user}-b"}
    hers = world.ask(site, "from a", **alice)["remoteConversationId"]
    his = world.ask(site, "from b", **bob)["remoteConversationId"]
    claim = {"provider": site.provider, "remoteConversationId": hers}

    assert [row["remoteConversationId"] for row in world.call("sessions", **bob)["sessions"]] == [his]
    for session in ("s", "other"):
        assert world.ask(site, "x", session, providerConversation=claim, **bob).outcome == refused("binding_conflict")
    assert world.call("rebind", sessionId="s", remoteConversationId=hers, **bob)["reason"] == "binding_conflict"
    assert world.call("deleteConversation", **claim, **bob)["reason"] == "session_not_found"
    assert [entry["action"] for entry in world.call("audit", **bob)["entries"]].count("claim.refused") == 4

    world.delete(**bob)
    assert site.asked() == [["from a"]]
    assert world.statuses(**alice) == [("s", "active")]


def test_an_injected_id_that_is_the_binding_is_accepted(world, site):
    conversation = world.ask(site, "A")["remoteConversationId"]
    injected = {"provider": site.provider, "remoteConversationId": conversation}

    assert world.ask(site, "B", providerConversation=injected).outcome == WHOLE
    assert site.asked() == [["A", "B"]]


@pytest.mark.long
def test_a_hand_made_chat_is_adopted_only_if_allowed_and_survives_a_plain_delete(world, site):
    injected = {"provider": site.provider, "remoteConversationId": site.start_by_hand("mine")}
    refusal = world.ask(site, "A", providerConversation=injected)
    assert refusal.outcome == refused("binding_conflict")
    assert "allow_adopt" in refusal["message"]

    world.configure(site, allow_adopt=True)
    assert world.ask(site, "A", providerConversation=injected).outcome == WHOLE
    assert [row["status"] for row in world.delete()["sessions"]] == ["local_deleted"]
    assert site.asked() == [["mine", "A"]]

    assert [row["status"] for row in world.delete(deleteAdopted=True)["sessions"]] == ["remote_deleted"]
    assert site.asked() == []


@pytest.mark.long
def test_a_rebind_keeps_the_old_conversation_until_the_session_is_deleted(world, site):
    world.ask(site, "A")
    world.call("rebind", sessionId="s")
    world.ask(site, "B")
    assert site.asked() == [["A"], ["B"]]

    assert [row["status"] for row in world.delete()["sessions"]] == ["remote_deleted"] * 2
    assert site.asked() == []


def test_system_text_goes_once_and_again_when_it_changes(world, site):
    for text, system in (("A", "Be brief."), ("B", "Be brief."), ("C", "Be kind.")):
        world.ask(site, text, system=system)

    assert site.asked() == [["Be brief.\n\nA", "B", "Be kind.\n\nC"]]
