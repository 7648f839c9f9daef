"""`tabwire chat`, on a terminal and from a pipe."""

import fcntl
import json
import os
import pty
import re
import select
import struct
import subprocess
import termios

import pytest

from harness.world import TABWIRE

PROMPT = "\x1b[?2004h"


class Terminal:
    def __init__(self, world, *arguments, command="chat"):
        self._ours, theirs = pty.openpty()
        fcntl.ioctl(theirs, termios.TIOCSWINSZ, struct.pack("HHHH", 24, 100, 0, 0))
        self.process = subprocess.Popen(
            [TABWIRE, command, *arguments, "--user", world.user],
            env=world.env | {"TERM": "xterm", "NO_COLOR": "", "PROMPT_TOOLKIT_NO_CPR": "1"},
            stdin=theirs,
            stdout=theirs,
            stderr=theirs,
            start_new_session=True,
            # Makes it the controlling terminal, so that Ctrl-C is a signal.
            preexec_fn=lambda: fcntl.ioctl(0, termios.TIOCSCTTY, 0),
        )
        os.close(theirs)
        self._unread = b""

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.wait()
        os.close(self._ours)

    def until(self, text):
        """What was shown up to the next `text`."""
        while text.encode() not in self._unread:
            assert select.select([self._ours], [], [], 60)[0], self._unread
            self._unread += os.read(self._ours, 2**16)
        shown, _, self._unread = self._unread.partition(text.encode())
        return shown.decode()

    def type(self, keys):
        os.write(self._ours, keys.encode())

    def say(self, keys):
        self.type(f"{keys}\r")
        return self.until(PROMPT)


@pytest.fixture
def doubao(world):
    return world["doubao"]


def test_a_conversation_is_rendered_and_can_be_resumed(world, doubao):
    doubao.next(answer="**bold** <b>tag</b> \x1b]0;title\x07 [a link](https://example.org/)\n\n- item")
    with Terminal(world, "doubao") as terminal:
        terminal.until(PROMPT)
        shown = terminal.say("\x1b[200~pasted\n\n/exit\x1b[201~\x1b\r你好")
        terminal.type("\x04")
        terminal.until("To resume, run: tabwire chat ")
        resume = terminal.until(" --user").split()
        assert terminal.process.wait() == 0

    assert "\x1b[1mbold\x1b[0m <b>tag</b>" in shown
    assert "https://example.org/" in shown
    assert "•" in shown
    assert "\x1b]" not in shown
    with Terminal(world, *resume) as terminal:
        assert re.search(r"pasted.*\x1b\[1mbold", terminal.until(PROMPT), re.DOTALL)
        terminal.say("//etc is a path")
        terminal.say("/new")
        terminal.say("afresh")
    assert doubao.asked() == [["pasted\n\n/exit\n你好", "/etc is a path"], ["afresh"]]


def test_ctrl_c_stops_the_answer_and_the_chat_goes_on(world):
    site = world["deepseek"]
    site.next(tokens=["begun ", "never"], fault="stall")
    with Terminal(world, "deepseek") as terminal:
        terminal.until(PROMPT)
        terminal.type("A\r")
        terminal.until("begun")
        terminal.type("\x03")
        assert "Stopped." in terminal.until(PROMPT)
        assert site.last_message()["state"] == "stopped"
        terminal.type("dropped\x03")
        terminal.until(PROMPT)
        assert "You said" in terminal.say("B")
    assert site.asked() == [["A", "B"]]


def test_from_a_pipe_each_line_is_a_message_until_one_fails(world, doubao):
    doubao.next(answer="**exact** ")
    doubao.next(answer="taken back", fault="withdrawn")

    done = world.cli("chat", "doubao", "--session", "s", "--user", world.user, input="A\r\n\nB\nC\n")

    assert done.returncode == 1
    assert done.stdout.startswith("**exact** \n")
    assert "taken back" not in done.stdout
    assert "withdrew" in done.stderr
    assert doubao.asked() == [["A", "B"]]


def test_bad_input_is_named_and_not_sent(world, doubao):
    for arguments, text, code, cause in (
        (["dubao"], b"A\n", 2, b"did you mean 'doubao'"),
        (["doubao"], b"caf\xe9\n", 2, b"not UTF-8"),
        (["doubao", "--mode", "fats"], b"A\n", 1, b"did you mean 'fast'"),
    ):
        done = world.cli("chat", *arguments, input=text)
        assert (done.returncode, cause in done.stderr) == (code, True), done.stderr
    assert doubao.asked() == []


def test_commands_are_never_sent_and_a_mistyped_one_is_named(world, tmp_path):
    site = world["deepseek"]
    (tmp_path / "my notes.txt").write_text("some notes")
    with Terminal(world, "deepseek") as terminal:
        terminal.until(PROMPT)
        assert "/attach" in terminal.say("/help")
        assert "There are: fast, thinking" in terminal.say("/model")
        assert "did you mean '/mode'" in terminal.say("/mdoe thinking")
        assert "did you mean 'thinking'" in terminal.say("/mode thinkin")
        assert "There is no file" in terminal.say("/attach missing.txt")
        terminal.say("/mode thinking")
        terminal.say(f"/attach '{tmp_path}/my notes.txt' ")
        terminal.say("A")
        terminal.say("\x1b[200~// code\nx = 1\x1b[201~")

        [chat] = site.conversations()
        asked = [message for message in chat["messages"] if message["role"] == "user"]
        assert [(one["text"], [file["name"] for file in one.get("attachments", [])]) for one in asked] == [
            ("A", ["my notes.txt"]),
            ("// code\nx = 1", []),
        ]
        sends = [json.loads(request["body"]) for request in site.requests() if request["path"].endswith("/completion")]
        assert [send["thinking_enabled"] for send in sends] == [True, True]
        assert [row["client"] for row in world.call("sessions")["sessions"]] == ["chat"]

        assert "also on the site" in terminal.say("/delete")
        assert site.asked() == []
        assert "nothing to delete" in terminal.say("/delete")


def test_a_marked_utf_16_pipe_is_read_and_c_goes_on_with_it(world, doubao):
    first = world.cli("chat", "doubao", "--user", world.user, input="你好\r\n/help\r\n//x\r\n".encode("utf-16"))
    second = world.cli("chat", "-c", "--user", world.user, input="B\n/nothing\nC\n")

    assert (first.returncode, second.returncode) == (0, 2)
    assert doubao.asked() == [["你好", "/x", "B"]]


@pytest.mark.parametrize(
    ("options", "shown"), [([], "\x1b[1mbold\x1b[0m\r\nline\r\n"), (["--raw"], "**bold**\r\nline")]
)
def test_ask_renders_markdown_on_a_terminal(world, doubao, options, shown):
    doubao.next(answer="**bold**\nline")
    with Terminal(world, "doubao", "A", *options, command="ask") as terminal:
        terminal.until(shown)
        assert terminal.process.wait() == 0
