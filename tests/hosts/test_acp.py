"""The rules of `tabwire acp`, with the test as the client."""

from base64 import b64decode, b64encode
from contextlib import ExitStack, closing

import pytest

from harness.samples import PDF, PNG
from hosts.rpc import Rpc
from tabwire.contract.append_only import WITHDRAWN

NOT_FOUND, INVALID, INTERNAL, NOT_TO_BE_RETRIED = -32002, -32602, -32603, -32050


@pytest.fixture
def agents(world):
    with ExitStack() as started:
        yield lambda *arguments: started.enter_context(closing(Rpc(world, *arguments, "--user", world.user)))


@pytest.fixture
def acp(agents):
    return agents()


@pytest.fixture
def site(standins):
    return standins["doubao"]


def listed(acp, **params):
    return [row["sessionId"] for row in acp.call("session/list", **params)["sessions"]]


def test_it_advertises_what_it_does(acp):
    capabilities = acp.greeting["agentCapabilities"]
    assert capabilities["loadSession"]
    assert set(capabilities["sessionCapabilities"]) == {"list", "resume", "close", "delete"}
    assert capabilities["promptCapabilities"] == {"image": True, "embeddedContext": True}


def test_an_empty_session_is_stored_and_makes_nothing_on_the_site(fresh, site):
    with closing(Rpc(fresh)) as acp:
        session = acp.new()
    fresh.stop()
    with closing(Rpc(fresh)) as acp:
        assert acp.call("session/resume", sessionId=session, cwd="/project") == {}
        assert acp.call("session/load", sessionId=session, cwd="/project", mcpServers=[]) == {}
        assert (listed(acp), listed(acp, cwd="/elsewhere")) == ([session], [])
        acp.call("session/delete", sessionId=session)
        assert listed(acp) == []
    assert (fresh.chromes(), site.requests()) == ([], [])


def test_a_prompt_streams_binds_and_is_replayed(acp, agents, world, site):
    session = acp.new()
    site.next(thinking="hm", tokens=["one ", "two"], citations=[{"url": "https://a.test/", "title": "A"}])
    response = acp.prompt(session, "A")
    [chat] = site.conversations()
    assert (response["stopReason"], response["_meta"]["status"]) == ("end_turn", "confirmed_sent")
    assert (acp.said("agent_thought_chunk"), acp.said()) == ("hm", "one two")
    assert acp.updates()[-1]["content"] == {"type": "resource_link", "name": "A", "uri": "https://a.test/"}
    [bound] = acp.notices("_provider.conversation.bound")
    assert (bound["sessionId"], bound["remoteConversationId"]) == (session, chat["id"])
    sql = "SELECT acp_session_id FROM ai_external_conversation_bindings WHERE remote_conversation_id = ?"
    assert world.rows(sql, chat["id"]) == [{"acp_session_id": session}]

    acp.call("session/close", sessionId=session)
    later = agents("gemini")
    later.call("session/load", sessionId=session, cwd="/project", mcpServers=[])
    replayed = [(update["sessionUpdate"], update["content"]["text"]) for update in later.updates()]
    assert replayed == [("user_message_chunk", "A"), ("agent_message_chunk", "one two")]
    later.prompt(session, "B")
    assert later.notices("_provider.conversation.bound") == []
    assert site.asked() == [["A", "B"]]


def test_a_title_costs_no_message(agents, standins):
    site, acp = standins["deepseek"], agents("deepseek")
    site.next(title="A greeting")
    acp.prompt(acp.new(), "hello")
    assert acp.updates("session_info_update")[-1]["title"] == "A greeting"
    assert [row["title"] for row in acp.call("session/list")["sessions"]] == ["A greeting"]
    assert site.asked() == [["hello"]]


def test_a_title_call_on_the_side_is_answered_here(acp, site):
    call = "Conversation transcript:\n\nSystem:\nYou name chat sessions. Be brief.\n\nUser:\nplan a trip"
    acp.prompt(acp.new(), call)
    acp.call("initialize", protocolVersion=1, clientInfo={"name": "hermes-agent", "version": "1"})
    assert acp.prompt(acp.new(), call)["stopReason"] == "end_turn"
    assert acp.said() == '{"title": "plan a trip"}'
    assert site.asked() == [[call]]


def test_withdrawn_text_is_called_so(agents, standins):
    site, acp = standins["deepseek"], agents("deepseek")
    site.next(fault="withdrawn", tokens=["a ", "secret"], holdAfter=1)
    prompt = acp.begin(acp.new(), "hello")
    acp.await_text()
    site.resume()
    assert acp.answer(prompt)["stopReason"] == "refusal"
    assert acp.said().endswith(WITHDRAWN + site.last_message()["text"])


@pytest.mark.parametrize("how", ["session/cancel", "session/close", "$/cancel_request"])
def test_a_turn_can_be_stopped(acp, site, how):
    session = acp.new()
    site.next(fault="stall")
    turn = acp.begin(session, "A")
    acp.await_text()
    request = {"id": "close"} if how == "session/close" else {}
    acp.write({"method": how, "params": {"sessionId": session, "requestId": turn}} | request)
    assert acp.answer(turn)["stopReason"] == "cancelled"
    assert site.last_message()["state"] == "stopped"
    assert acp.prompt(session, "B")["stopReason"] == "end_turn"
    assert site.asked() == [["A", "B"]]


def test_a_cancel_on_the_heels_of_its_prompt_is_heard(acp, site):
    session = acp.new()
    site.next(fault="stall")
    prompt = {"sessionId": session, "prompt": [{"type": "text", "text": "A"}]}
    acp.write(
        {"id": "p", "method": "session/prompt", "params": prompt},
        {"method": "session/cancel", "params": {"sessionId": session}},
    )
    assert acp.answer("p")["stopReason"] == "cancelled"
    assert site.asked() == []


def test_meta_carries_the_request_id_and_the_conversation(acp, site):
    session = acp.new()
    first = acp.prompt(session, "A", sendRequestId="k1", traceparent="another's key", self="and another")
    assert acp.prompt(session, "A", sendRequestId="k1") == first
    bound = {"provider": "doubao-web", "remoteConversationId": first["_meta"]["remoteConversationId"]}
    assert acp.prompt(session, "B", providerConversation=bound)["stopReason"] == "end_turn"
    other = acp.prompt(session, "C", providerConversation=bound | {"remoteConversationId": "1"})
    assert other["data"]["reason"] == "binding_conflict"
    assert "sendRequestId" in acp.prompt(session, "D", sendRequestId=7)["message"]
    assert site.asked() == [["A", "B"]]


def test_a_session_is_its_users_alone(acp, world, site):
    owner = {"userId": f"{world.user}-a", "workspaceId": "w1"}
    session = acp.new(**owner)
    acp.prompt(session, "A", **owner)
    for stranger in ({}, {"userId": f"{world.user}-b"}, owner | {"workspaceId": "w2"}):
        assert acp.prompt(session, "B", **stranger)["code"] == NOT_FOUND
        for method in ("session/load", "session/resume", "session/delete"):
            assert acp.call(method, sessionId=session, cwd="/", mcpServers=[], _meta=stranger)["code"] == NOT_FOUND
        assert listed(acp, _meta=stranger) == []
    assert listed(acp, _meta=owner) == [session]
    assert site.asked() == [["A"]]


@pytest.mark.parametrize("suffix", ["", "-a"], ids=["workspace", "user"])
def test_the_first_prompt_may_name_the_owner(acp, agents, world, site, suffix):
    session, owner = acp.new(), {"userId": world.user + suffix, "workspaceId": "w1"}
    acp.prompt(session, "A", **owner)
    assert world.statuses(**owner) == [(session, "active")]
    later = agents()
    assert later.call("session/resume", sessionId=session, cwd="/project") == {}
    assert later.prompt(session, "B", userId=f"{world.user}-b")["code"] == NOT_FOUND
    later.prompt(session, "C", **owner)
    assert (site.asked(), listed(later)) == ([["A", "C"]], [session])
    later.call("session/delete", sessionId=session)
    assert (site.asked(), listed(later), world.call("sessions")["sessions"]) == ([], [], [])


def test_a_missing_conversation_is_announced(acp, site):
    session = acp.new()
    site.delete_by_hand(acp.prompt(session, "A")["_meta"]["remoteConversationId"])
    refusal = acp.prompt(session, "B")
    assert (refusal["code"], refusal["data"]["status"]) == (INTERNAL, "rejected_before_send")
    assert f"tabwire rebind {session}" in refusal["data"]["details"]
    assert [notice["reason"] for notice in acp.notices("_provider.conversation.missing")] == ["conversation_missing"]
    assert site.asked() == []


def test_deleting_a_conversation_keeps_the_session(acp, site):
    session, mine = acp.new(), site.start_by_hand("mine")
    chat = acp.prompt(session, "A")["_meta"]["remoteConversationId"]
    assert acp.call("_deleteConversation", provider=site.provider, remoteConversationId=mine)["code"] == NOT_FOUND
    [row] = acp.call("_deleteConversation", provider=site.provider, remoteConversationId=chat)["sessions"]
    assert row["status"] == "remote_deleted"
    assert [notice["sessionId"] for notice in acp.notices("_provider.conversation.deleted")] == [session]
    acp.prompt(session, "B")
    assert site.asked() == [["mine"], ["B"]]


def test_a_failed_delete_is_announced_and_can_be_repeated(acp, site):
    session = acp.new()
    acp.prompt(session, "A")
    site.post("deletes", fault="fails")
    assert acp.call("session/delete", sessionId=session)["_meta"]["sessions"][0]["status"] == "remote_delete_failed"
    assert len(acp.notices("_provider.conversation.delete_failed")) == 1
    assert acp.prompt(session, "B")["code"] == NOT_FOUND
    site.post("deletes", fault=None)
    acp.call("session/delete", sessionId=session)
    assert len(acp.notices("_provider.conversation.deleted")) == 1
    assert site.asked() == []


def test_files_go_by_name_and_images_come_back(acp, site, tmp_path):
    (linked := tmp_path / "my notes.txt").write_text("notes")
    site.next(image=True)
    response = acp.prompt(
        acp.new(),
        "look",
        {"type": "image", "mimeType": "image/png", "data": b64encode(PNG).decode()},
        {"type": "resource_link", "name": "notes", "uri": linked.as_uri()},
        {"type": "resource", "resource": {"uri": "file:///private/a.pdf", "blob": b64encode(PDF).decode()}},
        {"type": "resource", "resource": {"uri": "file:///private/a.md#L1", "text": "```\nx\n```\n"}},
        {"type": "resource_link", "name": "page", "uri": "https://a.test/"},
    )
    assert response["stopReason"] == "end_turn"
    question = site.conversations()[0]["messages"][0]
    assert question["text"] == "look\n\na.md\n````\n```\nx\n```\n````\n\n[page](https://a.test/)"
    assert [file["name"] for file in question["attachments"]] == ["attachment-1.png", linked.name, "a.pdf"]
    assert b64decode(acp.updates()[-1]["content"]["data"]).startswith(b"\x89PNG")


def test_bad_input_is_refused_and_the_connection_lives(acp, agents, site):
    session = acp.new()
    for line, code in ((b"{oops", -32700), (b"\xff", -32700), (b"[]", -32600), (b" " + b"x" * 2**24, -32600)):
        acp.messages.clear()
        acp.write(line)
        assert acp.answer(None)["code"] == code
    assert acp.call("_nothing")["code"] == acp.call("session/nothing")["code"] == -32601
    assert acp.call("session/prompt", sessionId=session)["code"] == INVALID
    assert "remoteConversationId" in acp.call("_deleteConversation", provider=site.provider)["message"]
    assert acp.prompt(session, " ")["code"] == INVALID
    assert acp.prompt("unknown", "A")["code"] == NOT_FOUND
    assert "no audio" in acp.prompt(session, {"type": "audio", "mimeType": "audio/wav", "data": "AA=="})["message"]
    assert (
        "cannot be sent"
        in acp.prompt(session, {"type": "resource_link", "name": "a", "uri": "file:///no/a"})["message"]
    )
    assert "did you mean 'doubao'" in agents("dubao").call("session/new", cwd="/", mcpServers=[])["message"]
    assert site.asked() == []


def test_the_end_of_input_waits_for_the_answer(acp):
    turn = acp.begin(acp.new(), "A")
    acp.process.stdin.close()
    assert acp.answer(turn)["stopReason"] == "end_turn"
    assert acp.process.wait() == 0


def test_a_daemon_that_dies_answers_with_a_code_that_is_not_retried(acp, world, site):
    daemon = world.daemon()
    site.next(tokens=["one ", "two"], holdAfter=1)
    turn = acp.begin(acp.new(), "A")
    acp.await_text()
    world.kill(daemon)
    site.resume()
    world.hang_up()
    assert acp.answer(turn)["code"] == NOT_TO_BE_RETRIED
    assert acp.process.wait() == 1
