"""The commands, as a person and a shell script use them."""

import json
import os
import pty
import signal
import subprocess
from contextlib import suppress

import pytest

from harness.world import TABWIRE
from tabwire.cli.main import COMMANDS
from tabwire.contract.append_only import WITHDRAWN


@pytest.fixture
def tabwire(world):
    return lambda *arguments, **options: world.cli(*arguments, "--user", world.user, **options)


def test_a_session_from_first_message_to_delete(world, tabwire):
    first = tabwire("ask", "deepseek", "A")
    session = first.stderr.split("Session: ")[1].split()[0]
    assert (first.returncode, first.stdout) == (0, "You said: A\n")
    assert tabwire("ask", "deepseek", "-", "--session", session, input="B").stdout == "You said: A | B\n"

    [row] = json.loads(tabwire("sessions", "--json").stdout)
    conversation = world["deepseek"].conversations()[0]["id"]
    assert row == {
        "sessionId": session,
        "title": "A",
        "updatedAt": row["updatedAt"],
        "turns": 2,
        "client": "ask",
        "profile": "openclaw-deepseek-chat",
        "temporary": False,
        "provider": "deepseek-web",
        "remoteConversationId": conversation,
        "remoteUrl": f"https://chat.deepseek.com/a/chat/s/{conversation}",
        "status": "active",
    }
    name, _day, _time, *rest = tabwire("sessions").stdout.splitlines()[1].split()
    assert [name, *rest] == [session, "2", "ask", "A", "active", row["remoteUrl"]]
    assert "assistant (4):\nYou said: A | B\n" in tabwire("history", session).stdout
    assert "unbound" in tabwire("rebind", session, "--new").stdout

    world["deepseek"].post("deletes", fault="lies")
    failed = tabwire("delete", session)
    assert (failed.returncode, "remote_delete_failed" in failed.stdout, "retried" in failed.stderr) == (5, True, True)
    assert "deepseek" in next(row for row in world.cli("status").stdout.splitlines() if row.endswith(" 1"))
    world["deepseek"].post("deletes", fault=None)
    assert "remote_deleted" in tabwire("retry-deletes").stdout
    assert [entry["action"] for entry in json.loads(tabwire("audit", "--json").stdout)] == [
        *("conversation.bound", "session.rebound", "session.deleted", "remote_delete_failed", "remote_deleted"),
    ]
    assert (tabwire("history", session).returncode, world["deepseek"].asked()) == (1, [])


def test_ask_quotes_and_attaches(world, tabwire, tmp_path):
    (tmp_path / "notes.txt").write_text("some notes")
    first = tabwire("ask", "doubao", "A", "--session", "s", "--attach", "notes.txt", "--json", cwd=tmp_path)
    answer = json.loads(first.stdout.splitlines()[-1])["data"]

    tabwire("ask", "doubao", "why?", "--session", "s", "--reply-to", answer["replyMessageId"])

    assert world["doubao"].asked() == [["A", "> You said: A\n\nwhy?"]]
    assert world["doubao"].conversations()[0]["messages"][0]["attachments"][0]["name"] == "notes.txt"


@pytest.mark.parametrize(
    ("arguments", "given", "code", "cause"),
    [
        (["dubao", "hi"], None, 3, "did you mean 'doubao'?"),
        (["../doubao", "hi"], None, 3, "There is no profile"),
        (["doubao"], None, 2, "required: text"),
        (["doubao", "hi", "--sesion", "s"], None, 2, "--sesion"),
        (["doubao", ""], None, 3, "'text'"),
        (["doubao", "-"], b" \r\n", 3, "only white space"),
        (["doubao", "-"], "café".encode("cp1252"), 2, "Save it as UTF-8"),
        (["doubao", "-"], b"x" * 300_000, 3, "262,144"),
        (["doubao", "-"], b"\x01x" * 5_000_000, 3, "16,777,216"),
        (["doubao", "-"], b"x" * 13_000_000, 3, "too long"),
        (["doubao", "hi", "--attach", "missing.png"], None, 3, "missing.png"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_bad_input_names_its_cause_and_sends_nothing(world, tabwire, arguments, given, code, cause):
    done = tabwire("ask", *arguments, input=given or b" ")

    assert (done.returncode, done.stdout) == (code, b"")
    assert cause in done.stderr.decode()
    assert world["doubao"].requests("/completion") == []


def test_an_unusable_state_directory_is_named(world, tmp_path):
    (tmp_path / "a file").touch()

    done = world.cli("ask", "doubao", "A", env={"TABWIRE_HOME": str(tmp_path / "a file")})

    assert done.returncode == 3
    assert "a file cannot be used" in done.stderr


@pytest.mark.parametrize(
    ("given", "home", "reason"),
    [
        (b"x" * 13_000_000, "", "prompt_too_long"),
        (b"caf\xe9", "", "invalid_request"),
        (b"A", "f", "storage_error"),
    ],
    ids=["long", "not Unicode", "no daemon"],
)
def test_a_program_gets_a_closing_event_for_what_never_reaches_the_daemon(world, tmp_path, given, home, reason):
    (tmp_path / "f").touch()
    elsewhere = {"TABWIRE_HOME": str(tmp_path / home)}

    done = world.cli("ask", "doubao", "-", "--json", "--request-id", "k", input=given, env=elsewhere)

    line = json.loads(done.stdout)
    assert line["event"] == "send.result"
    assert [line["data"][key] for key in ("sendRequestId", "status", "reason")] == ["k", "rejected_before_send", reason]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-32"])
def test_a_prompt_file_as_people_save_it_gives_the_same_message(world, tabwire, encoding):
    assert tabwire("ask", "doubao", "-", input="你好，é\r\n\r\n😊".encode(encoding)).returncode == 0
    assert world["doubao"].asked() == [["你好，é\n\n😊"]]


def test_a_withdrawn_answer_is_said_to_be_so_and_exits_5(world):
    site, command = world["deepseek"], [TABWIRE, "ask", "deepseek", "A", "--user", world.user]
    site.next(tokens=["word "] * 2, holdAfter=1, fault="withdrawn")

    with subprocess.Popen(command, env=world.env, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE) as asking:
        assert asking.stdout.read(4) == b"word"
        site.resume()
        rest = asking.stdout.read().decode()

    assert asking.returncode == 5
    assert rest.endswith(f" {WITHDRAWN}{site.last_message()['text']}\n")


@pytest.mark.parametrize(("victim", "code"), [("ask", 5), ("daemon", 4)])
def test_ctrl_c_stops_the_site_and_a_dead_daemon_is_an_unknown_outcome(world, victim, code):
    world["doubao"].next(tokens=["more "] * 100, holdAfter=2)
    command = [TABWIRE, "ask", "doubao", "A", "--user", world.user]
    with subprocess.Popen(command, env=world.env, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as ask:
        ask.stdout.read(5)
        ask.send_signal(signal.SIGINT) if victim == "ask" else world.kill(*world.daemons())
        _, said = ask.communicate()

    assert ask.returncode == code
    assert (b"cancelled" if victim == "ask" else b"never sends it twice") in said
    assert (world["doubao"].last_message()["state"] == "stopped") == (victim == "ask")


def test_a_terminal_gets_a_sign_of_life_but_never_an_answers_control_codes(world):
    world["doubao"].next(answer="safe\x1b]0;title\x07\x9b2J text", thinkingMs=700)
    terminal, device = pty.openpty()
    subprocess.run([TABWIRE, "ask", "doubao", "A", "--user", world.user], env=world.env, stdout=device, stderr=device)
    os.close(device)

    shown = b""
    with suppress(OSError), open(terminal, "rb", buffering=0) as screen:
        while data := screen.read(4096):
            shown += data
    assert b"Waiting for the" in shown
    assert shown.endswith(b"\r\x1b[Ksafe]0;title2J text\r\n")


@pytest.mark.long
def test_every_command_has_help(world):
    for name in COMMANDS:
        done = world.cli(name, "--help")
        assert (done.returncode, done.stdout.split()[:3]) == (0, ["usage:", "tabwire", name])
