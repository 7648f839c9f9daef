"""The Gemini stand-in is as strict and as odd as the site."""

import base64
import hashlib
import json
import re

import pytest
from playwright.sync_api import expect

from tabwire_standin.gemini.framing import channel_frame, data_row, whole_body
from tabwire_standin.gemini.messages import Node, Repeated, to_array, to_protobuf
from tabwire_standin.gemini.rewrites import escaped, unfinished

PAGE = {"host": "gemini.google.com"}
SETUP = [[[1, None, "en", "UUID"], 0, *[None] * 5, [*[None] * 4, [[[""]], None, None, 1]]]]
PROMPT = [None, [1, *[None] * 7, ["hello"]]]


@pytest.fixture
def wiz(tls):
    response = tls.get("/app", headers=PAGE)
    found = json.loads(re.search(r"WIZ_global_data = (\{.*?\});", response.text)[1])
    return found | {"SAPISID": re.search(r"SAPISID=(\w+)", response.headers["set-cookie"])[1]}


def rpc(tls, at, name, arguments):
    form = {"f.req": json.dumps([[[name, json.dumps(arguments), None, "generic"]]]), "at": at}
    response = tls.post(f"/_/BardChatUi/data/batchexecute?rpcids={name}", data=form, headers=PAGE)
    return response.status_code, json.loads(response.text.splitlines()[3])[0]


def send_on_a_channel(tls, wiz, secret, times=1):
    lines = [f"X-Goog-Api-Key:{wiz['d2zJAe']}", f"X-Server-Token:{wiz['PI9WOb']}"]
    lines.append("X-WebChannel-Content-Type:application/json+protobuf")
    if secret:
        digest = hashlib.sha1(f"1 {secret} https://gemini.google.com".encode()).hexdigest()
        lines.append(f"Authorization:SAPISIDHASH 1_{digest}")
    headers = {"host": "geminiweb-pa.clients6.google.com", "cookie": f"SAPISID={wiz['SAPISID']}"}
    query = {"VER": 8, "$httpHeaders": "\r\n".join(lines)}
    opened = tls.post("/v1/processSession", params=query, data={"count": 0}, headers=headers)
    sid = json.loads(opened.text.partition("\n")[2])[0][1][1]
    query = {"VER": 8, "SID": sid, "gsessionid": opened.headers["x-http-session-id"], "AID": 0}
    form = {"count": 2, "ofs": 0, "req0___data__": json.dumps(SETUP), "req1___data__": json.dumps(PROMPT)}
    for _ in range(times):
        tls.post("/v1/processSession", params=query, data=form, headers=headers).raise_for_status()


def held(control):
    return [(each["account"], len(each["messages"])) for each in control.get("/gemini/conversations?detail=1").json()]


def test_both_framings_count_utf16_units():
    assert channel_frame([[1, ["😀"]]]) == '12\n[[1,["😀"]]]'.encode()
    body = whole_body(data_row(None, ["😀"]))
    prefix, _, length, line, *_, last = body.decode().splitlines()
    assert (prefix, int(length)) == (")]}'", len(line) + 1 + 2)
    assert json.loads(last) == [["e", 4, None, None, len(body)]]


def test_array_index_n_is_protobuf_field_n_plus_one():
    assert base64.b64encode(to_protobuf([[]])) == b"CgA="
    assert base64.b64encode(to_protobuf([None, None, None, []])) == b"IgA="
    message = {1: ["c"], 4: Repeated([["a"], ["b"]]), 25: "token"}
    assert to_array(message, sparse=True)[-1] == {"26": "token"}
    for form in (to_protobuf(message), to_array(message), to_array(message, sparse=True)):
        assert ([each[0].text for each in Node(form).each(4)], Node(form)[25].text) == (["a", "b"], "token")


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("```py\nx =", "```py\nx =\n```"),
        ("```py\nx\n```\n", "```py\nx\n```\n"),
        ("a **bo", "a \\*\\*bo"),
        ("a **bold** b", "a **bold** b"),
        ("see www.exam", "see [www.exam](https://www.exam)"),
    ],
)
def test_an_unfinished_answer_is_rewritten(text, shown):
    assert unfinished(escaped(text), rewrites=True) == shown


def test_a_repeated_offset_is_a_transport_retry(tls, wiz, control):
    send_on_a_channel(tls, wiz, wiz["SAPISID"], times=2)
    assert held(control) == [(wiz["S06Grb"], 2)]


def test_a_wrong_hash_is_refused_and_without_one_a_guest_answers(tls, wiz, control):
    send_on_a_channel(tls, wiz, "wrong")
    send_on_a_channel(tls, wiz, None)
    assert held(control) == [("guest", 2)]


def test_only_one_call_deletes_and_its_errors_hide_in_http_200(tls, wiz, control):
    cid = control.post("/gemini/conversations", json={"text": "by hand"}).json()["id"]
    rpc(tls, wiz["SNlM0e"], "qWymEb", [cid])
    assert "by hand" in rpc(tls, wiz["SNlM0e"], "hNvQHb", [cid, 10])[1][2]
    rpc(tls, wiz["SNlM0e"], "GzXR5e", [cid])
    status, row = rpc(tls, wiz["SNlM0e"], "hNvQHb", [cid, 10])
    assert (status, row[5][2][0][1]) == (200, [1167])


def test_a_stale_xsrf_token_is_a_400(tls, wiz, control):
    control.post("/gemini/account", json={"id": "2"})
    status, row = rpc(tls, wiz["SNlM0e"], "otAQ7b", [])
    assert (status, row[10][0]["48448350"][0]) == (400, "xsrf")


def say(tab, text):
    tab.fill(".ql-editor", text)
    tab.keyboard.press("Enter")
    expect(tab.locator("model-response:has(.complete)").last).to_contain_text(text)


@pytest.mark.parametrize("transport", ["protobuf", "json", "legacy"])
@pytest.mark.long
def test_a_tab_that_misses_a_turn_branches(tab, control, transport):
    control.post("/gemini/options", json={"transport": transport})
    tab.goto("https://gemini.google.com/app")
    say(tab, "<b>first</b> 😀")
    [conversation] = control.get("/gemini/conversations").json()
    control.post(f"/gemini/conversations/{conversation['id']}/messages", json={"text": "by hand"})
    say(tab, "second")
    messages = control.get("/gemini/conversations?detail=1").json()[0]["messages"]
    assert [each["parent"] for each in messages[::2]] == [None, messages[1]["id"], messages[1]["id"]]


@pytest.mark.parametrize("fault", ["cut_before_headers", "cut_before_ack", "cut_mid_answer"])
def test_the_page_listens_again_after_a_cut(tab, control, fault):
    control.post("/gemini/next", json={"fault": fault})
    tab.goto("https://gemini.google.com/app")
    say(tab, "one message, however often it is posted")
    assert [count for _, count in held(control)] == [2]
