"""A deleted session is verifiably deleted on the site, and nothing else is."""

import pytest

from harness.standins import eventually
from harness.world import WHOLE


def deletes(site):
    marks = ("batch_del_user_conv", "chat_session/delete", "GzXR5e")
    return [request for mark in marks for request in site.requests(mark)]


def test_a_delete_removes_the_conversation_and_its_text_and_nothing_else(world, site):
    site.start_by_hand("mine")
    site.next(answer="an-answer-to-forget")
    conversation = world.ask(site, "a-prompt-to-forget")["remoteConversationId"]
    world.ask(site, "kept", "other")

    deleted = world.delete()

    assert [event["remoteConversationId"] for event in deleted.all("provider.conversation.deleted")] == [conversation]
    assert world.statuses() == [("s", "remote_deleted"), ("other", "active")]
    assert [row["sessionId"] for row in world.call("sessions")["sessions"]] == ["other"]
    assert world.call("history", sessionId="s")["reason"] == "session_not_found"
    assert site.asked() == [["mine"], ["kept"]]
    assert b"-to-forget" not in world.written()


@pytest.mark.parametrize("trouble", ["fails", "lies", "down", "signed out", "another account"])
@pytest.mark.long
def test_a_failed_delete_stands_locally_and_is_retried(world, site, trouble):
    world.ask(site, "A")
    owner = site.get("account")["id"]
    if trouble == "down":
        site.options(down=True)
    elif trouble in ("fails", "lies"):
        site.post("deletes", fault=trouble)
    else:
        site.sign_in(None if trouble == "signed out" else "4242424242")

    [failure] = world.delete().all("provider.conversation.delete_failed")

    reasons = {"signed out": "login_required", "another account": "page_identity_mismatch"}
    assert failure["reason"] == reasons.get(trouble, "site_error")
    assert world.statuses() == [("s", "remote_delete_failed")]
    assert world.call("sessions")["sessions"] == []
    assert site.asked() == [["A"]]

    site.post("options", down=False)
    site.post("deletes", fault=None)
    site.post("account", id=owner)
    assert [row["status"] for row in world.call("retryDeletes")["sessions"]] == ["remote_deleted"]
    assert site.asked() == []


@pytest.mark.long
def test_a_failed_delete_is_retried_after_the_next_login(world, site):
    world.ask(site, "A")
    owner = site.sign_in(None)
    world.delete()
    world.stop()
    site.sign_in(owner)

    assert world.cli("login", site.name, input="\n").returncode == 0

    eventually(lambda: world.statuses() == [("s", "remote_deleted")])
    assert site.asked() == []


@pytest.mark.long
def test_needless_deletes_never_reach_the_site(world, site):
    site.delete_by_hand(world.ask(site, "A", "by hand")["remoteConversationId"])
    world.ask(site, "x" * 3_000_000, "never sent")
    world.ask(site, "x", "refused", replyToMessageId="1")
    world.ask(site, "B", "twice")

    for session in ("by hand", "refused", "twice", "twice"):
        world.delete(session)

    assert world.statuses() == [
        ("by hand", "remote_deleted"),
        ("refused", "local_deleted"),
        ("twice", "remote_deleted"),
    ]
    assert len(deletes(site)) == 1


@pytest.mark.parametrize("earlier", [[], ["A"]], ids=["first turn", "later turn"])
@pytest.mark.parametrize("script", [{"tokenDelayMs": 30}, {"fault": "stall_before_ack"}], ids=["streaming", "no ack"])
@pytest.mark.long
def test_a_delete_during_a_turn_leaves_nothing(world, site, earlier, script):
    for text in earlier:
        world.ask(site, text)
    site.next(tokens=["more "] * 2000, **script)
    turn = world.send(site, "a-prompt-to-forget")
    eventually(lambda: site.asked() == [[*earlier, "a-prompt-to-forget"]])

    assert [row["status"] for row in world.delete()["sessions"]] == ["remote_deleted"]

    assert turn["finish"] == "cancelled"
    assert site.asked() == []
    assert b"-to-forget" not in world.written()
    assert world.ask(site, "again").outcome == WHOLE
    assert site.asked() == [["again"]]


def test_a_delete_straight_after_a_send_leaves_nothing(world, site):
    turn = world.send(site, "A")

    world.delete()

    assert turn["finish"] in ("cancelled", "complete")
    assert site.asked() == []


def test_another_workspace_cannot_reach_the_session(world, site):
    world.ask(site, "A", workspaceId="w1")

    assert world.delete(workspaceId="w2")["reason"] == "session_not_found"
    assert world.ask(site, "B", workspaceId="w2")["reason"] == "session_not_found"
    assert world.statuses(workspaceId="w2") == []
    assert world.statuses(workspaceId="w1") == [("s", "active")]
    assert site.asked() == [["A"]]


@pytest.mark.long
def test_deleting_a_conversation_leaves_the_session_a_fresh_start(world, site):
    conversation = world.ask(site, "A")["remoteConversationId"]

    deleted = world.call("deleteConversation", provider=site.provider, remoteConversationId=conversation)

    assert [row["status"] for row in deleted["sessions"]] == ["remote_deleted"]
    assert world.ask(site, "B").outcome == WHOLE
    assert site.asked() == [["B"]]
