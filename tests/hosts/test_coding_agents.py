"""Real Codex, Claude Code and opencode, with the settings that `serve --for` prints, and a model that slips."""

import shlex
import shutil
import socket
import subprocess
import sys
from pathlib import Path

import pytest

from harness import require
from hosts.programs import Program
from peers.offline import offline
from web.serving import CuttingProxy, Server

PATCH = "apply_patch <<'EOF'\n*** Begin Patch\n*** Update File: note.txt\n@@\n-plum\n+pear\n*** End Patch\nEOF"
COUNT = "wc -c < note.txt >> counted.txt"


class Agent(Program):
    def __init__(self, name, home, server):
        super().__init__(name, home)
        require(shutil.which("unshare") and shutil.which("ip"), "unshare and ip, for a network namespace")
        self.server = server
        self.work = home / "work"
        self.work.mkdir()
        (self.work / "note.txt").write_text("plum\n")

    def do(self, *arguments, cut_at=None):
        """It runs in a namespace that has only loopback, where the server's port is the one way out."""
        ours, theirs = socket.socketpair()
        bridge = [sys.executable, Path(__file__).with_name("bridge.py"), theirs.fileno(), self.server.port]
        options = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
        command = offline([*map(str, [*bridge, self.path, *arguments])])
        with ours, subprocess.Popen(command, env=self.env, cwd=self.work, pass_fds=[theirs.fileno()], **options) as run:
            theirs.close()
            [listener] = socket.recv_fds(ours, 1, 1)[1]
            try:
                with CuttingProxy(self.server, cut_at, socket.socket(fileno=listener)):
                    return run.communicate(timeout=150)[0]
            finally:
                run.kill()


def codex(server, home):
    agent = Agent("codex", home, server)
    quiet = "check_for_update_on_startup = false\nanalytics.enabled = false\nfeedback.enabled = false\n"
    (home / ".codex").mkdir()
    (home / ".codex" / "config.toml").write_text(quiet + server.announced["settings"])
    plan = [("exec_command", {"cmd": command}) for command in ("cat note.txt", PATCH, COUNT)]
    return agent, ["exec", "--skip-git-repo-check", "--sandbox", "workspace-write"], plan


def claude_code(server, home):
    agent = Agent("claude", home, server)
    agent.env |= dict(word.split("=", 1) for word in shlex.split(server.announced["settings"]) if word != "export")
    agent.env |= {"DISABLE_AUTOUPDATER": "1", "DISABLE_TELEMETRY": "1", "DISABLE_ERROR_REPORTING": "1"}
    note = {"file_path": str(agent.work / "note.txt")}
    plan = [("Read", note), ("Edit", note | {"old_string": "plum", "new_string": "pear"}), ("Bash", {"command": COUNT})]
    return agent, ["--allowedTools", "Read,Edit,Bash", "--permission-mode", "acceptEdits", "-p"], plan


def opencode(server, home):
    agent = Agent("opencode", home, server)
    (agent.work / "opencode.json").write_text(server.announced["settings"])
    off = ("AUTOUPDATE", "MODELS_FETCH", "DEFAULT_PLUGINS", "LSP_DOWNLOAD", "SHARE")
    agent.env |= {f"OPENCODE_DISABLE_{name}": "1" for name in off}
    note = {"filePath": str(agent.work / "note.txt")}
    plan = [("read", note), ("edit", note | {"oldString": "plum", "newString": "pear"}), ("bash", {"command": COUNT})]
    return agent, ["run"], plan


AGENTS = {"codex": codex, "claude-code": claude_code, "opencode": opencode}


@pytest.mark.parametrize(
    ("client", "site"), [("codex", "deepseek"), ("claude-code", "gemini"), ("opencode", "doubao")], indirect=["site"]
)
def test_it_reads_a_file_edits_it_and_runs_a_command_in_one_chat(world, site, tmp_path, client):
    with Server(world, options=["--for", client, "--model", site.name]) as server:
        agent, arguments, plan = AGENTS[client](server, tmp_path)
        steps = [{"name": name, "arguments": arguments} for name, arguments in plan]
        site.post("model", plan=steps, answer="It says pear now.", slipEvery=1, seed=11)
        said = agent.do(*arguments, "Change the fruit in my note, and count its bytes.")
    assert "It says pear now." in said
    assert [(agent.work / name).read_text() for name in ("note.txt", "counted.txt")] == ["pear\n", "5\n"]
    [asked] = site.asked()
    results = [text for text in asked if "<tool_result" in text]
    repairs = [text for text in asked if text.startswith("Your call was not run")]
    assert (len(results), len(asked), "plum" in results[0]) == (3, 1 + len(results) + len(repairs), True)
    assert repairs
    assert sum("Change the fruit" in text for text in asked) == 1


@pytest.mark.parametrize("client", ["codex", "claude-code"])
def test_its_repeat_of_a_cut_stream_is_not_sent_again(world, tmp_path, client):
    site = world["deepseek"]
    with Server(world, options=["--for", client]) as server:
        agent, arguments, _ = AGENTS[client](server, tmp_path)
        site.next(tokens=["It is ", "a ripe", " plum."], tokenDelayMs=50)
        assert "It is a ripe plum." in agent.do(*arguments, "What is it?", cut_at=b"a ripe")
    assert list(map(len, site.asked())) == [1]


def test_codex_is_told_of_a_failure_after_the_send_and_does_not_repeat_it(world, tmp_path):
    site = world["deepseek"]
    with Server(world, options=["--for", "codex"]) as server:
        agent, arguments, _ = codex(server, tmp_path)
        for _ in range(3):
            site.next(answer="<tool_call>{")
        said = agent.do(*arguments, "Go.")
    assert ("cannot be used after 3 tries" in said, "Reconnecting" in said) == (True, False)
    assert list(map(len, site.asked())) == [3]
