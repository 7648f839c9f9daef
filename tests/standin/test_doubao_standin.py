import hashlib
import json
import re
import uuid

import pytest
from playwright.sync_api import expect

CHAT = "https://www.doubao.com/chat/"
EDITOR = '[data-testid="chat_input_input"] [contenteditable="true"], textarea[data-testid="chat_input_input"]'
ANSWER = '[data-testid="receive_message"] [data-testid="message_text_content"]'
STOP = '[data-testid="chat_input_local_break_button"]'
IM_TYPE = "application/json; encoding=utf-8"
POST = """async ([path, type, body, drop]) => {
  const url = new URL(standin.completion({text: "", attachments: [], mode: 0, chat: {}}).url, location.href);
  url.pathname = path;
  url.searchParams.delete(drop);
  const headers = {"content-type": type, "agw-js-conv": "str"};
  return (await fetch(url, {method: "POST", headers, body: JSON.stringify(body)})).text();
}"""


def say(tab, text):
    tab.locator(EDITOR).fill(text)
    tab.locator("#flow-end-msg-send").click()


def held(control, field="text"):
    chats = control.get("/doubao/conversations?detail=1").json()
    return [[message.get(field) for message in chat["messages"]] for chat in chats]


def samantha(tab, text="hi", conversation="0", drop=""):
    body = {
        "messages": [
            {"content": json.dumps({"text": text}), "content_type": 2001, "attachments": [], "references": []}
        ],
        "completion_option": {"is_regen": False, "need_create_conversation": conversation == "0"},
        "conversation_id": conversation,
        "local_conversation_id": "local_1234567890123456",
        "local_message_id": str(uuid.uuid4()),
    }
    stream = tab.evaluate(POST, ["/samantha/chat/completion", "application/json", body, drop])
    frames = [json.loads(line[5:]) for line in stream.split("\n") if line]
    return [(frame["event_type"], json.loads(frame["event_data"])) for frame in frames]


def im(tab, cmd, path, name, uplink, content_type=IM_TYPE):
    uplink = {f"{name}_uplink_body": {"conversation_type": 3, **uplink}}
    body = {"cmd": cmd, "uplink_body": uplink, "sequence_id": "1", "channel": 2, "version": "1"}
    reply = json.loads(tab.evaluate(POST, [path, content_type, body, ""]))
    return reply["status_code"] or reply["downlink_body"][f"{name}_downlink_body"]


def info(tab, chat, content_type=IM_TYPE):
    return im(tab, 1110, "/im/conversation/info", "get_conv_info", {"conversation_id": chat}, content_type)


@pytest.mark.parametrize("editor", ["contenteditable", "textarea"])
@pytest.mark.long
def test_a_person_continues_a_chat_after_a_reload(tab, control, editor):
    control.post("/doubao/options", json={"editor": editor, "crlf": editor == "textarea"})
    tab.goto(CHAT)
    say(tab, "<b>你好</b>")
    tab.wait_for_url(re.compile(r"/chat/\d+$"))
    tab.reload()
    expect(tab.locator(ANSWER)).to_have_text("You said: <b>你好</b>")
    tab.get_by_test_id("chat_input_action_model").click()
    tab.get_by_role("menuitem", name="专家").click()
    control.post("/doubao/next", json={"answer": "# Head\n\n**bold** 👋 and more text", "thinking": "hmm " * 9})
    say(tab, "B")
    expect(tab.locator(ANSWER).last).to_have_text("Headbold 👋 and more text")
    assert held(control, "mode") == [["fast", "fast", "expert", "expert"]]


def test_a_deleted_chat_opens_as_a_blank_one(tab, control):
    chat = control.post("/doubao/conversations", json={"text": "A"}).json()["id"]
    control.post(f"/doubao/conversations/{chat}/delete")
    tab.goto(CHAT + chat)
    tab.wait_for_url(CHAT)
    assert info(tab, chat)["conversation_info"]["status"] == 2
    control.post("/doubao/options", json={"deletedInfo": "error"})
    assert info(tab, chat) == 712013001


def test_samantha_is_strict_and_can_be_retired(tab, control):
    tab.goto(CHAT)
    assert "verify" in samantha(tab, drop="device_id")[0][1]["error_detail"]["ext"]["decision"]
    assert samantha(tab, "x" * 262_145)[0][1]["code"] == 710020202
    assert held(control) == []
    kind, ack = samantha(tab, "A")[0]
    assert (kind, ack["message_index"]) == (2002, 1)
    assert samantha(tab, "B", ack["conversation_id"])[-2][1]["tts_content"] == "You said: A | B"
    control.post("/doubao/samantha", json={"retired": True})
    assert samantha(tab)[0][1]["code"] == 710020202


def test_an_unsigned_send_is_refused_inside_http_200(tls):
    response = tls.post("/chat/completion", headers={"host": "www.doubao.com"}, json={})
    assert response.status_code == 200
    assert "710022002" in response.text


def test_im_needs_its_content_type_and_the_owner(tab, control):
    chat = control.post("/doubao/conversations", json={"text": "A"}).json()["id"]
    tab.goto(CHAT)
    assert info(tab, chat, "application/json") == 712012002
    for account in ("42", None):
        control.post("/doubao/account", json={"id": account})
        assert info(tab, chat) == 712017001


def test_history_comes_in_pages_newest_first(tab, control):
    chat = control.post("/doubao/conversations", json={"text": "A"}).json()["id"]
    control.post(f"/doubao/conversations/{chat}/messages", json={"text": "B"})
    tab.goto(CHAT)
    pages, anchor = [], 2**53 - 1
    for _ in range(2):
        uplink = {"conversation_id": chat, "anchor_index": anchor, "direction": 1, "limit": 3}
        page = im(tab, 3100, "/im/chain/single", "pull_singe_chain", uplink)
        pages.append(([message["index_in_conv"] for message in page["messages"]], page["has_more"]))
        anchor = int(page["next_index"])
    assert pages == [(["4", "3", "2"], True), (["1"], False)]


@pytest.mark.parametrize(("fault", "reported", "deleted"), [(None, 1, 1), ("lies", 1, 0), ("fails", 0, 0)])
def test_a_delete_can_fail_or_lie(tab, control, fault, reported, deleted):
    chat = control.post("/doubao/conversations", json={"text": "A"}).json()["id"]
    control.post("/doubao/deletes", json={"fault": fault})
    tab.goto(CHAT)
    uplink = {"conversation_id": [chat], "delete_all": False}
    reply = im(tab, 4171, "/im/conversation/batch_del_user_conv", "batch_delete_user_conversation", uplink)
    assert reply == ({"result": {chat: True}} if reported else 712010703)
    assert control.get("/doubao/conversations").json()[0]["deleted"] == deleted


@pytest.mark.parametrize(
    ("fault", "repeated", "stored"),
    [
        ("cut_before_headers", True, True),
        ("cut_unstored", True, False),
        ("cut_before_ack", False, True),
        ("cut_mid_answer", False, True),
        ("rate_limited", False, False),
    ],
)
def test_a_failed_send_may_be_stored_all_the_same(tab, control, fault, repeated, stored):
    control.post("/doubao/next", json={"fault": fault})
    tab.goto(CHAT)
    say(tab, "A")
    expect(tab.get_by_role("alert")).to_be_visible()
    paths = [call["path"] for call in control.get("/doubao/requests").json()]
    assert (paths.count("/chat/completion") > 1) == repeated
    assert held(control) == ([["A", "You said: A"]] if stored else [])


def test_a_stalled_answer_runs_until_it_is_stopped(tab, control):
    control.post("/doubao/next", json={"fault": "stall", "tokens": ["one", "two"]})
    tab.goto(CHAT)
    say(tab, "A")
    expect(tab.locator(ANSWER)).to_have_text("one")
    assert held(control, "state") == [["complete", "generating"]]
    tab.locator(STOP).click()
    expect(tab.locator(STOP)).to_have_count(0)
    assert held(control, "state") == [["complete", "stopped"]]


@pytest.mark.parametrize("channel", ["page", "shared_worker", "service_worker_message", "service_worker"])
def test_a_resend_is_stored(tab, control, channel):
    control.post("/doubao/options", json={"resend": channel})
    tab.goto(CHAT)
    say(tab, "A")
    for _ in range(200):
        if len(control.get("/doubao/timings").json()) == 2:
            break
        tab.wait_for_timeout(50)
    assert [text for chat in held(control) for text in chat].count("A") == 2


def test_an_upload_reaches_the_message_and_an_image_comes_back(tab, control):
    control.post("/doubao/next", json={"image": True})
    tab.goto(CHAT)
    file = {"name": "notes.txt", "mimeType": "text/plain", "buffer": b"abc"}
    tab.get_by_test_id("upload_file_button").click()
    tab.get_by_test_id("upload-file-input").set_input_files(file)
    say(tab, "A")
    expect(tab.locator('[data-testid="receive_message"] img')).to_have_js_property("naturalWidth", 8)
    expected = {"name": "notes.txt", "size": 3, "sha256": hashlib.sha256(b"abc").hexdigest()}
    assert held(control, "attachments") == [[[expected], None]]
