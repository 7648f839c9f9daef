"""The OneTalk send protocol, through a real WebSocket client."""

import copy
import json
import re

import pytest
from websockets.exceptions import ConnectionClosedOK
from websockets.sync.client import connect

from harness import ROOT
from harness.standins import eventually


@pytest.fixture
def socket(server):
    with connect(f"ws://127.0.0.1:{server.port}/ws", additional_headers=server.authorization, proxy=None) as client:
        yield client


def request_for(world, site):
    """A send into a conversation that has one turn."""
    conversation = world.ask(site, "first", workspaceId="w1")["remoteConversationId"]
    return {
        "protocolVersion": 9,
        "connectionType": "mind_page",
        "type": "send.request",
        "requestId": "f1",
        "sendRequestId": "k1",
        "scope": {"workspaceId": "w1", "mindUserId": world.user, "channelAccountId": site.get("account")["id"]},
        "payload": {"conversationId": conversation, "content": {"kind": "text", "text": "hello"}},
    }


def changed(frame, changes):
    frame = copy.deepcopy(frame)
    for path, value in changes.items():
        *outer, name = path.split(".")
        inner = frame
        for step in outer:
            inner = inner[step]
        inner[name] = value
    return frame


def exchange(socket, frame):
    socket.send(frame if isinstance(frame, str | bytes) else json.dumps(frame))
    return json.loads(socket.recv())


@pytest.mark.long
def test_a_plain_send_a_repeat_and_a_quote(socket, world, site):
    request = request_for(world, site)
    site.next(answer="Hi there.")
    result = exchange(socket, request)
    messages = world.call("history", sessionId="s")["messages"]
    assert result == request | {
        "type": "send.result",
        "payload": {
            "status": "confirmed_sent",
            "reason": None,
            "message": None,
            "retryAfterSeconds": None,
            "conversationId": request["payload"]["conversationId"],
            "sent": {
                "messageId": messages[2]["id"],
                "content": {"kind": "text", "text": "hello"},
                "replyToMessageId": None,
            },
            "answer": {
                "messageId": messages[3]["id"],
                "content": {"kind": "text", "text": "Hi there."},
                "thinking": "",
                "finish": "complete",
                "media": [],
            },
        },
    }
    assert exchange(socket, request | {"requestId": "f2"}) == result | {"requestId": "f2"}
    quote = changed(request, {"sendRequestId": "k2", "payload.replyToMessageId": messages[3]["id"]})
    assert exchange(socket, quote)["payload"]["sent"]["replyToMessageId"] == messages[3]["id"]
    assert site.asked() == [["first", "hello", "> Hi there.\n\nhello"]]


def test_the_manuals_frames_are_the_real_ones(socket, world, doubao):
    def shape(value):
        return {name: shape(inner) for name, inner in value.items()} if isinstance(value, dict) else type(value)

    manual = (ROOT / "docs" / "websocket.md").read_text("utf-8")
    request, result = map(json.loads, re.findall(r"```json\n(.*?)```", manual, re.DOTALL))
    real = request_for(world, doubao)
    ids = {
        "scope": real["scope"],
        "payload.conversationId": real["payload"]["conversationId"],
        "payload.replyToMessageId": world.call("history", sessionId="s")["messages"][0]["id"],
    }
    assert shape(exchange(socket, changed(request, ids))) == shape(result)


def test_each_refusal(socket, world, doubao):
    request = request_for(world, doubao)
    theirs = world.ask(doubao, "theirs", userId="somebody-else", workspaceId="w1")
    elsewhere = world.ask(doubao, "elsewhere", "other", workspaceId="w1")
    own_message = world.call("history", sessionId="s")["messages"][0]["id"]
    image = {"kind": "image", "url": "x"}
    refusals = {
        "invalid_request": [
            *({"protocolVersion": version} for version in (8, 10, "9", 9.5, None)),
            {"connectionType": "plugin"},
            {"type": "send.command"},
            {"extra": 1},
            {"scope.mindUserId": "somebody-else"},
            {"scope.channelAccountId": 286995452},
            {"payload.content": "hello"},
            {"payload.content": {"text": "hello"}},
            *({"payload.content.text": text} for text in ("", " \n", 7)),
            *({f"{place}replyToMessageId": own_message} for place in ("", "scope.", "payload.content.")),
            *({"payload.replyToMessageId": id_} for id_ in ("", None, f" {own_message}", "123.PNM", 123, "404")),
            {"payload.replyToMessageId": elsewhere["messageId"]},
            {"payload.content": image, "payload.replyToMessageId": own_message},
        ],
        "page_not_found": [
            {"payload.conversationId": "404"},
            {"payload.conversationId": theirs["remoteConversationId"]},
            {"payload.conversationId": doubao.start_by_hand("by hand")},
            {"scope.workspaceId": "w2"},
        ],
        "page_identity_mismatch": [{"scope.channelAccountId": "1"}],
        "send_not_supported": [{"payload.content": image}],
    }
    for reason, cases in refusals.items():
        for number, changes in enumerate(cases):
            key = f"{reason}-{number}"
            result = exchange(socket, changed(request, changes | {"sendRequestId": key}))
            outcome = result["type"], result["sendRequestId"], result["payload"]["status"], result["payload"]["reason"]
            assert outcome == ("send.result", key, "rejected_before_send", reason), changes
    for unreadable in ("", "{", "[]", b"\xff", "[" * 100_000):
        result = exchange(socket, unreadable)
        assert (result["sendRequestId"], result["payload"]["reason"]) == (None, "invalid_request")
    assert doubao.asked() == [["first"], ["theirs"], ["elsewhere"], ["by hand"]]


def test_a_conversation_that_the_session_has_left_takes_no_new_message(socket, world, doubao):
    request = request_for(world, doubao)
    doubao.next(answer="A cat.", image=True)
    result = exchange(socket, request)
    assert result["payload"]["answer"]["media"][0]["mediaType"] == "image/png"
    world.call("rebind", sessionId="s")
    assert exchange(socket, request) == result
    assert exchange(socket, request | {"sendRequestId": "k2"})["payload"]["reason"] == "page_not_found"
    world.delete()
    assert exchange(socket, request)["payload"]["reason"] == "page_not_found"
    assert doubao.asked() == []


def test_frames_do_not_wait_for_each_other_and_the_socket_ends_with_the_server(socket, server, world, doubao):
    request = request_for(world, doubao)
    doubao.next(fault="stall")
    socket.send(json.dumps(request))
    assert exchange(socket, request | {"sendRequestId": "k2", "protocolVersion": 8})["sendRequestId"] == "k2"
    eventually(lambda: doubao.asked() == [["first", "hello"]])
    world.call("cancel", sendRequestId="k1")
    assert json.loads(socket.recv())["payload"]["answer"]["finish"] == "cancelled"
    server.process.terminate()
    with pytest.raises(ConnectionClosedOK):
        socket.recv()


def test_a_closed_socket_drops_its_waiting_turn_and_a_long_wait_is_refused(socket, world, doubao):
    request = request_for(world, doubao)
    world.configure(doubao, sends_per_hour=1)
    refusal = exchange(socket, request)["payload"]
    assert (refusal["reason"], refusal["retryAfterSeconds"] > 3000) == ("rate_limited", True)
    world.configure(doubao, sends_per_hour=0, send_interval_seconds=40)
    socket.send(json.dumps(request))
    eventually(lambda: world.call("queue")["turns"])
    socket.close()
    eventually(lambda: not world.call("queue")["turns"])
    assert doubao.asked() == [["first"]]
