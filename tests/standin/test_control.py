import stat
import subprocess
import sys
import tomllib

import pytest


@pytest.mark.skipif(sys.platform == "win32", reason="needs file modes")
def test_the_home_holds_private_unpaced_profiles(served, control):
    _, home = served
    path = home / "profiles" / "openclaw-doubao-chat.toml"
    profile = tomllib.loads(path.read_text())
    assert (stat.S_IMODE(home.stat().st_mode), stat.S_IMODE(path.stat().st_mode)) == (0o700, 0o600)
    assert (profile["provider"], profile["send_interval_seconds"]) == ("doubao-web", 0)
    assert profile["browser_args"] == control.get("/").json()["browserArgs"]


def test_a_directory_in_use_is_refused_and_left_alone(tmp_path):
    (tmp_path / "mine").touch()
    command = [sys.executable, "-m", "tabwire_standin", "--home", str(tmp_path)]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 2
    assert "not empty" in done.stderr
    assert [path.name for path in tmp_path.iterdir()] == ["mine"]


def test_an_unknown_host_is_not_found(tls):
    assert tls.get("/", headers={"host": "elsewhere.example"}).status_code == 404


@pytest.mark.parametrize(
    ("path", "body", "cause"),
    [
        ("/doubao/next", {"anwser": "x"}, "anwser"),
        ("/doubao/next", {"tokenDelayMs": "5"}, "tokenDelayMs"),
        ("/doubao/next", {"fault": "muted"}, "muted"),
        ("/doubao/options", {"resend": "pigeon"}, "resend"),
        ("/doubao/options", [], "body"),
        ("/doubao/account", {}, "id"),
        ("/doubao/conversations/1/delete", {}, "no such conversation"),
    ],
)
def test_bad_input_is_refused_by_name(control, path, body, cause):
    response = control.post(path, json=body)
    assert response.status_code == 400
    assert cause in response.json()["error"]


def test_the_owner_chats_and_deletes_by_hand(control):
    chat = control.post("/doubao/conversations", json={"text": "A"}).json()["id"]
    control.post(f"/doubao/conversations/{chat}/messages", json={"text": "B"})
    control.post(f"/doubao/conversations/{chat}/delete")
    [held] = control.get("/doubao/conversations").json()
    assert (held["id"], held["deleted"]) == (chat, True)
    assert held["messages"][2:] == [
        {"role": "user", "text": "B"},
        {"role": "assistant", "text": "You said: A | B"},
    ]


def test_options_merge_and_reset_restores_them(control):
    first = control.get("/doubao/options").json()
    control.post("/doubao/options", json={"crlf": True})
    assert control.post("/doubao/options", json={"trim": True}).json() == first | {"crlf": True, "trim": True}
    control.post("/reset")
    assert control.get("/doubao/options").json() == first
