"""`tabwire ask` in everyday use: pipes, `-c`, system text, modes and temporary sessions."""

import json
import socket
import subprocess

import pytest

from harness.world import TABWIRE


@pytest.fixture
def ask(world):
    return lambda *arguments, **options: world.cli("ask", "--user", world.user, *arguments, **options)


def test_piped_input_goes_with_the_prompt_and_that_is_said(world, ask):
    done = ask("doubao", "Review this code", input="    x = 1\r\ny = 2".encode("utf-16"))
    ask("doubao", input="alone")
    ask("doubao", "nothing piped", input="\n")

    assert b"characters from standard input" in done.stderr
    assert world["doubao"].asked() == [["Review this code\n\n    x = 1\ny = 2"], ["alone"], ["nothing piped"]]


def test_an_input_that_a_program_leaves_open_is_not_waited_for(world):
    command = [TABWIRE, "ask", "doubao", "A", "--user", world.user]
    ours, theirs = socket.socketpair()

    with ours, theirs:
        for options, stdin in ((["--json"], subprocess.PIPE), ([], theirs)):
            with subprocess.Popen([*command, *options], env=world.env, stdin=stdin) as ask:
                assert ask.wait() == 0
    assert world["doubao"].asked() == [["A"], ["A"]]


def test_c_continues_the_latest_session_of_ones_own(world, ask):
    nothing = ask("-c", "A")
    assert (nothing.returncode, "no session to continue" in nothing.stderr) == (2, True)
    ask("doubao", "A")
    ask("deepseek", "B")
    world.ask("doubao", "a host's", "theirs", client="openclaw")

    assert ask("-c", "C").stdout == "You said: B | C\n"
    assert ask("doubao", "-c", "D").stdout == "You said: A | D\n"
    assert ask("deepseek:fast", "--continue", input="E").stdout == "You said: B | C | E\n"
    assert ask("-c", "--", "--F").stdout == "You said: B | C | E | --F\n"
    assert ask("gemini", "G", "-c").returncode == ask("doubao", "G", "-c", "--session", "s").returncode == 2


def test_system_text_a_mode_a_url_and_temporary_reach_the_site_and_the_list(world, ask):
    site = world["deepseek"]
    ask("deepseek:thinking", "A", "--system", "Be brief.", "--temporary", "--session", "s")
    [row] = world.call("sessions")["sessions"]

    assert ask("deepseek", "B", "-s", "Be brief.", "--session", "s", "--conversation", row["remoteUrl"]).returncode == 0

    assert (row["temporary"], site.asked()) == (True, [["Be brief.\n\nA", "B"]])
    sends = [json.loads(request["body"]) for request in site.requests() if request["path"].endswith("/completion")]
    assert [send["thinking_enabled"] for send in sends] == [True, False]
