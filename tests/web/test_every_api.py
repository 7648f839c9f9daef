"""Retries, isolation, limits and bad input: the same for every API, through its official SDK."""

import json
import re
from concurrent.futures import ThreadPoolExecutor

import pytest

from harness.standins import eventually
from web.apis import APIS
from web.serving import CuttingProxy, user, written_call

pytestmark = pytest.mark.parametrize("api", APIS)
WORDS = ["One", " two", " three", " four"]
CALL = written_call("weather", city="Oslo")


def body(api, text, **fields):
    return {"model": "doubao", api.field: [user(text)], **fields}


@pytest.mark.long
def test_a_chat_with_a_sliding_window_is_one_conversation(server, doubao, api):
    chat = api(server, system="Be brief.")
    for turn in range(6):
        doubao.next(answer=f"Answer {turn} 你好")
        reply = chat.say(f"turn {turn}", keep=3, stream=turn % 2)
        assert (reply.text, min(reply.tokens) > 0) == (f"Answer {turn} 你好", True)
    assert doubao.asked() == [["Be brief.\n\nturn 0", *(f"turn {turn}" for turn in range(1, 6))]]


@pytest.mark.parametrize("stream", [False, True])
def test_a_slip_is_repaired_unseen_and_the_conversation_goes_on(server, doubao, api, stream):
    chat = api(server, tools=True, stream=stream)
    doubao.next(answer=f"Let me look.\n{written_call('weather', town='Oslo')}")
    doubao.next(answer=f"Sorry, here it is.\n{CALL}")
    reply = chat.say("Is it cold?")
    assert (reply.text, [call[1:] for call in reply.calls]) == (
        "Let me look.\n" * stream,
        [("weather", {"city": "Oslo"})],
    )
    assert api(server, tools=True, stream=stream).say("Is it cold?") == reply
    chat.say(chat.result(reply.calls[0], "3"))
    [[_, repair, result]] = doubao.asked()
    assert ('"city" is a required property' in repair, result) == (
        True,
        '<tool_result name="weather">\n3\n</tool_result>',
    )


def test_retries_send_nothing_twice(server, doubao, api):
    doubao.next(tokens=WORDS, tokenDelayMs=20)
    with CuttingProxy(server, b"HTTP/1.1 200") as proxy:
        assert api(server, url=proxy.url).say("A", stream=True).text == "".join(WORDS)
        assert proxy.connections == 2
    assert api(server).say("A").text == "".join(WORDS)
    with ThreadPoolExecutor() as pool:
        assert len(set(pool.map(lambda _: api(server).say("B").text, range(4)))) == 1
    assert doubao.asked() == [["A"], ["B"]]


def test_callers_stay_apart(server, doubao, api):
    callers = [{}, {"person": "alice"}, {"person": "carol"}, {"system": "Other"}]
    callers += [{"headers": {name: "one"}} for name in ("x-session-id", "x-workspace-id")]
    chats = [api(server, **options) for options in callers]
    for chat in chats:
        doubao.next(answer="Hello")
        chat.say("hi")
    for number, chat in reversed(list(enumerate(chats))):
        chat.say(f"secret {number}")
    assert [asked[1:] for asked in doubao.asked()] == [[f"secret {number}"] for number in range(len(chats))]


def test_a_stop_ends_the_text_and_thinking_picks_the_mode(server, standins, api):
    site, chat = standins["deepseek"], api(server, "deepseek", stop=["\nObservation:"])
    for stream in (False, True):
        site.next(answer="Action: look\nObservation: made up", thinking="Hm." * stream)
        assert chat.say("go", stream=stream, thinking=stream).text == "Action: look"
    [conversation] = site.conversations()
    assert [message["mode"] for message in conversation["messages"][::2]] == ["default", "thinking"]


@pytest.mark.long
def test_limits_and_bad_input_are_refused_in_its_own_shape(server, doubao, api):
    with pytest.raises(api.error, match=api.too_long) as refused:
        api(server).say("x" * 300_000)
    assert refused.value.status_code == 400
    assert api.path == "/v1/messages" or refused.value.code == "context_length_exceeded"
    for fields, status, words in [
        ({"model": "doubau"}, 404, "did you mean 'doubao'"),
        ({api.field: []}, 400, "nothing to send"),
        ({api.field: [user(" ")]}, 400, "empty"),
        ({api.field: [user(7)]}, 400, rf"'{api.field}\.0\.content'"),
        ({api.field: [user("A")] * 20_001}, 400, "at most 20000"),
        ({api.field: [user([{"type": "text", "text": ""}] * 200_000)]}, 413, "Join small parts"),
        ({"stream": "yes"}, 400, "'stream'"),
    ]:
        response = server.http.post(api.path, json=body(api, "A") | fields)
        assert (response.status_code, response.headers["x-should-retry"]) == (status, "false")
        assert re.search(words, response.json()["error"]["message"])
        assert response.json().get("type") == ("error" if api.path == "/v1/messages" else None)
    for content in (b"", b"{", b'"\xff"', b"[" * 100_000, b'{"a": "%b' % (b"x" * 2**22)):
        assert server.http.post(api.path, content=content).status_code == 400
    stranger = api(server)
    stranger.sdk = stranger.connect(server.url, "wrong")
    with pytest.raises(api.error, match="token is missing or wrong") as refused:
        stranger.say("A")
    assert refused.value.type == "authentication_error"
    assert doubao.asked() == []


def test_a_wait_is_seen_a_long_one_is_refused_and_a_client_that_leaves_sends_nothing(server, world, doubao, api):
    api(server).say("A")
    world.configure(doubao, send_interval_seconds=40)
    with server.http.stream("POST", api.path, json=body(api, "left", stream=True)) as waiting:
        beats = (
            line for line in waiting.iter_lines() if re.match(r": waiting|event: (ping|response.in_progress)", line)
        )
        assert (waiting.status_code, bool(next(beats))) == (200, True)
        [turn] = world.call("queue")["turns"]
        assert turn["sendRequestId"] == waiting.headers["x-request-id"]
    eventually(lambda: not world.call("queue")["turns"])
    world.configure(doubao, send_interval_seconds=0, sends_per_hour=1)
    for stream in (False, True):
        with pytest.raises(api.error, match="Nothing was sent") as refused:
            api(server).say("refused", retries=0, stream=stream)
        assert (refused.value.status_code, int(refused.value.response.headers["retry-after"]) > 3000) == (429, True)
    world.configure(doubao, sends_per_hour=0)
    api(server).say("B")
    assert json.dumps(doubao.asked()) == '[["A"], ["B"]]'
