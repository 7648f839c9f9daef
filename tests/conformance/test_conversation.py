"""One session is one conversation. Every test here runs unchanged over the three sites."""

from harness.world import WHOLE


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


def test_a_turn_by_hand_is_followed_without_a_branch(world, site):
    conversation = world.ask(site, "A")["remoteConversationId"]
    site.post(f"conversations/{conversation}/messages", text="by hand")

    assert world.ask(site, "B").outcome == WHOLE
    assert site.asked() == [["A", "by hand", "B"]]
    messages = site.conversations()[0]["messages"]
    assert [message["parent"] for message in messages[1:]] == [message["id"] for message in messages[:-1]]
