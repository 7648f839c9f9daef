"""The DeepSeek stand-in is as strict and as odd as the site."""

import base64
import json

import pytest
from playwright.sync_api import expect

from tabwire_standin.deepseek.keccak import deepseek_hash
from tabwire_standin.deepseek.patches import Patch, PatchWriter

COMPLETION = "/api/v0/chat/completion"
PROOF_KEYS = ("algorithm", "challenge", "salt", "signature", "target_path")


class Client:
    def __init__(self, tls, control):
        control.post("/deepseek/options", json={"powAnswer": 7})
        self.credentials = control.get("/deepseek/credentials").json()
        self.tls = tls
        tls.headers.update(
            {
                "host": "chat.deepseek.com",
                "authorization": f"Bearer {self.credentials['token']}",
                "x-client-platform": "web",
                "x-client-version": "2.8.0",
            }
        )
        self.chat = self.post("chat_session/create")["biz_data"]["chat_session"]["id"]

    def post(self, path, **body):
        return self.tls.post(f"/api/v0/{path}", json=body).json()["data"]

    def proof(self, answer=7, path=COMPLETION):
        challenge = self.post("chat/create_pow_challenge", target_path=path)["biz_data"]["challenge"]
        solved = {key: challenge[key] for key in PROOF_KEYS} | {"answer": answer}
        return base64.b64encode(json.dumps(solved).encode()).decode()

    def send(self, prompt, proof=None, **more):
        body = {"chat_session_id": self.chat, "prompt": prompt, "ref_file_ids": []}
        body |= {"shumei_device_id": self.credentials["shumeiDeviceId"], **more}
        return self.tls.post(COMPLETION, json=body, headers={"x-ds-pow-response": proof or self.proof()})


@pytest.fixture
def client(tls, control):
    return Client(tls, control)


def parents(control):
    [conversation] = control.get("/deepseek/conversations?detail=1").json()
    return [message["parent"] for message in conversation["messages"][::2]]


@pytest.mark.parametrize(
    ("text", "digest"),
    [
        ("", "e594808bc5b7151ac160c6d39a02e0a8e261ed588578403099e3561dc40c26b3"),
        ("testsalt_1700000000_42", "d4a2ea58c89e40887c933484868380c6f803eaa8dc53a3b9df8e431b921a4f09"),
        ("a" * 135, "1e3eb415bb0b3ecec08a6f71cf7c8d0591b5594752ba52802a2e60357834f998"),
        ("a" * 136, "680364b336f77918ed390287a581f96f1371599825acd1e348fa7649fcecbbab"),
    ],
)
def test_the_hash_matches_known_vectors(text, digest):
    assert deepseek_hash(text) == digest


def test_path_and_operation_are_inherited_separately_and_a_batch_starts_afresh():
    writer = PatchWriter()
    patches = [Patch("a", "APPEND", 1), Patch("a", "APPEND", 2), Patch("b", "APPEND", 3)]
    patches.append(Patch("b", "BATCH", [Patch("c", "SET", 4), Patch("c", "APPEND", 5)]))
    assert [json.loads(writer.write(patch).removeprefix(b"data: ")) for patch in patches] == [
        {"p": "a", "o": "APPEND", "v": 1},
        {"v": 2},
        {"p": "b", "v": 3},
        {"o": "BATCH", "v": [{"p": "c", "v": 4}, {"o": "APPEND", "v": 5}]},
    ]


def test_a_proof_must_be_right_for_its_path_and_unused(client, control):
    proof = client.proof()
    assert "event: close" in client.send("once", proof).text
    for bad in (proof, client.proof(answer=8), client.proof(path="/api/v0/file/upload_file")):
        response = client.send("again", bad)
        assert (response.status_code, response.json()["code"]) == (200, 40301)
    assert parents(control) == [None]


def test_a_null_or_stale_parent_branches(client, control):
    for parent in (None, 2, 2, None):
        client.send("hello", parent_message_id=parent)
    assert parents(control) == [None, "2", "2", None]
    assert client.send("hello", parent_message_id=1).json()["data"]["biz_code"] == 2
    assert client.send("hello", parent_message_id=99).json()["data"]["biz_code"] == 26


def test_a_send_without_the_device_id_comes_back_empty(client, control):
    assert '"v"' not in client.send("hello", shumei_device_id=None).text
    assert control.get("/deepseek/conversations").json() == []


def test_a_token_goes_stale_when_the_account_changes(client, control):
    control.post("/deepseek/account", json={"id": "somebody-else"})
    assert client.tls.get("/api/v0/users/current").json()["code"] == 40003


@pytest.mark.parametrize(("reading", "code"), [("not_found", 1), ("ok", 0)])
def test_a_second_delete(client, control, reading, code):
    control.post("/deepseek/options", json={"secondDelete": reading})
    client.send("hello")
    assert client.post("chat_session/delete", chat_session_ids=[client.chat])["biz_code"] == 0
    assert client.post("chat_session/delete", chat_session_id=client.chat)["biz_code"] == code


def say(tab, text):
    tab.fill("textarea", text)
    tab.keyboard.press("Enter")
    expect(tab.locator(".ds-assistant-message-main-content").last).to_contain_text(text)
    expect(tab.locator(".ds-button--disabled")).to_be_visible()


@pytest.mark.parametrize("fault", ["waf", "cut_mid_answer"])
def test_the_page_gets_past_the_firewall_and_a_cut(tab, control, fault):
    control.post("/deepseek/next", json={"fault": fault})
    tab.goto("https://chat.deepseek.com/")
    say(tab, "<b>text stays text</b>")
    assert parents(control) == [None]


def test_a_tab_that_misses_a_turn_branches(tab, control):
    tab.goto("https://chat.deepseek.com/")
    say(tab, "first")
    control.post(f"/deepseek/conversations/{tab.url.rpartition('/')[2]}/messages", json={"text": "by hand"})
    say(tab, "second")
    assert parents(control) == [None, "2", "2"]
