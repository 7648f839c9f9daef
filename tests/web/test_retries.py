"""A client's retry never sends a message twice."""

import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import openai
import pytest

from harness.standins import eventually
from web.serving import Chat, CuttingProxy, Server, user, written_call

WORDS = ["One", " two", " three", " four", " five", " six"]


def let_time_pass(world, seconds):
    with closing(sqlite3.connect(world.home / "tabwire.db")) as database, database:
        database.execute("UPDATE exchanges SET delivered_at = delivered_at - ?", (seconds,))


def test_a_stream_cut_at_the_site_is_finished_without_a_duplicate(server, site):
    site.next(tokens=WORDS, tokenDelayMs=20, fault="cut_mid_answer")
    assert Chat(server.sdk, site).say("count", stream=True).content == "".join(WORDS)
    assert site.asked() == [["count"]]


def test_the_sdk_retries_a_cut_connection_without_a_duplicate(server, site):
    site.next(tokens=WORDS, tokenDelayMs=20)
    with CuttingProxy(server, b"HTTP/1.1 200") as proxy, server.sdk_at(proxy.url) as sdk:
        chat = Chat(sdk, site)
        assert chat.say("count", stream=True).content == "".join(WORDS)
        assert proxy.connections == 2
        chat.say("again")
    assert site.asked() == [["count", "again"]]


def test_a_stream_cut_midway_is_joined_by_the_same_request(server, doubao):
    doubao.next(tokens=WORDS, holdAfter=4)
    with CuttingProxy(server, b"three") as proxy, server.sdk_at(proxy.url) as sdk:
        with pytest.raises(Exception, match=r"incomplete|[Cc]onnection"):
            Chat(sdk, doubao).say("count", stream=True)
        doubao.resume()
        assert Chat(sdk, doubao).say("count", stream=True).content == "".join(WORDS)
    assert doubao.asked() == [["count"]]


def test_a_client_that_lost_the_answer_adds_a_message_and_only_that_is_sent(server, doubao):
    doubao.next(tokens=WORDS, holdAfter=1)
    with server.sdk.chat.completions.create(model="doubao", messages=[user("A")], stream=True) as stream:
        next(stream)
    doubao.resume()
    chat = Chat(server.sdk, doubao, user("A"))
    chat.say("B")
    chat.say("C")
    assert doubao.asked() == [["A", "B", "C"]]


def test_identical_requests_at_once_are_one_message(server, doubao):
    with ThreadPoolExecutor() as pool:
        answers = list(pool.map(lambda _: server.post(doubao, [user("A")]).json(), range(5)))
    assert len({answer["id"] for answer in answers}) == 1
    assert doubao.asked() == [["A"]]


def test_an_identical_request_is_a_retry_for_a_while_and_then_asks_again(server, world, doubao):
    def ask(retries=0):
        return server.post(doubao, [user("A")], {"x-stainless-retry-count": str(retries)}).json()["id"]

    first = ask()
    assert ask() == first
    let_time_pass(world, 31)
    assert ask(retries=1) == first
    assert ask() != first
    assert doubao.asked() == [["A"], ["A"]]


def test_a_chat_that_begins_like_one_that_has_gone_on_is_its_own(server, doubao):
    for second in "BC":
        chat = Chat(server.sdk, doubao)
        chat.say("hi")
        chat.say(second)
    assert doubao.asked() == [["hi", "B"], ["hi", "C"]]


def test_a_key_decides_alone(server, world, doubao):
    def ask(text, key):
        return server.post(doubao, [user(text)], {"Idempotency-Key": key})

    first = ask("A", "k1")
    let_time_pass(world, 86_400)
    assert ask("A", "k1").json()["id"] == first.json()["id"]
    assert ask("A", "k2").json()["id"] != first.json()["id"]
    assert "another request" in ask("B", "k1").json()["error"]["message"]
    server.http.delete(f"/v1/sessions/{first.headers['x-session-id']}")
    assert ask("A", "k1").json()["error"]["code"] == "session_not_found"
    assert doubao.asked() == [["A"]]


def test_what_was_refused_is_tried_again_in_the_same_session(server, doubao):
    account = doubao.sign_in(None)
    refused = server.post(doubao, [user("A")], {"Idempotency-Key": "k"}, stream=True)
    assert (refused.status_code, refused.json()["error"]["code"]) == (403, "login_required")
    assert "tabwire login doubao" in refused.json()["error"]["message"]
    doubao.sign_in(account)
    assert server.post(doubao, [user("A")], {"Idempotency-Key": "k"}).status_code == 200
    assert (doubao.asked(), server.sessions()) == ([["A"]], [refused.headers["x-session-id"]])
    doubao.next(fault="rate_limited")
    limited = server.post(doubao, [user("B")])
    assert (limited.status_code, limited.json()["error"]["type"]) == (429, "rate_limit_error")
    assert int(limited.headers["retry-after"]) > 0


def test_an_unknown_delivery_is_not_retried_and_is_settled_by_asking_again(server, world, doubao):
    world.configure(doubao, silence_seconds=2)
    chat = Chat(server.sdk, doubao)
    chat.say("A")
    doubao.next(answer="It arrived.", fault="stall_before_ack", historyDown=True)
    with pytest.raises(openai.UnprocessableEntityError) as raised:
        chat.say("B", stream=True)
    unknown = raised.value
    assert (unknown.code, unknown.response.request.headers["x-stainless-retry-count"]) == ("delivery_unknown", "0")
    doubao.options(historyDown=False)
    again = server.post(doubao, chat.messages).json()
    assert again.get("error", again)["tabwire"]["status"] == "confirmed_sent"
    assert doubao.asked() == [["A", "B"]]


def test_a_retry_and_a_transcript_are_known_after_a_crash(fresh, doubao):
    with Server(fresh) as server, ThreadPoolExecutor() as pool:
        chat = Chat(server.sdk.with_options(max_retries=20), doubao)
        chat.say("A")
        response = server.sdk.responses.create(model="doubao", input="X")
        daemon = fresh.daemon()
        doubao.next(tokens=WORDS, holdAfter=1)
        pending = pool.submit(chat.say, "B")
        eventually(lambda: doubao.asked()[0] == ["A", "B"])
        fresh.kill(daemon)
        doubao.resume()
        assert pending.result().content == "".join(WORDS)
        chat.say("C")
        server.sdk.responses.create(model="doubao", input="Y", previous_response_id=response.id)
    assert doubao.asked() == [["A", "B", "C"], ["X", "Y"]]


def test_a_repair_is_paced_dropped_with_its_caller_and_taken_up_by_a_retry(server, world, doubao):
    def waiting():
        return [turn["sendRequestId"] for turn in world.call("queue")["turns"] if "repair" in turn["sendRequestId"]]

    body = {"model": "doubao", "messages": [user("A")], "tools": [{"type": "function", "function": {"name": "f"}}]}
    doubao.next(tokens=["Well.\n", written_call("g")], holdAfter=1)
    doubao.next(answer=written_call("f"))
    with server.http.stream("POST", "/v1/chat/completions", json=body | {"stream": True}):
        world.configure(doubao, send_interval_seconds=40)
        doubao.resume()
        eventually(waiting)
    eventually(lambda: not waiting())
    world.configure(doubao, send_interval_seconds=0, sends_per_hour=1)
    assert server.http.post("/v1/chat/completions", json=body).status_code == 429
    assert list(map(len, doubao.asked())) == [1]
    world.configure(doubao, sends_per_hour=0)
    with ThreadPoolExecutor() as pool:
        answers = list(pool.map(lambda _: server.http.post("/v1/chat/completions", json=body).json(), range(3)))
    assert [answer["choices"][0]["message"]["tool_calls"][0]["function"]["name"] for answer in answers] == ["f"] * 3
    assert list(map(len, doubao.asked())) == [2]


def test_a_client_that_times_out_sends_nothing(server, world, doubao):
    server.post(doubao, [user("A")])
    world.configure(doubao, send_interval_seconds=40)
    with pytest.raises(openai.APITimeoutError):
        Chat(server.sdk.with_options(timeout=1, max_retries=1), doubao).say("late")
    eventually(lambda: not world.call("queue")["turns"])
    world.configure(doubao, send_interval_seconds=0)
    server.post(doubao, [user("B")])
    assert doubao.asked() == [["A"], ["B"]]
