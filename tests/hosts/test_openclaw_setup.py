"""Installing into the real OpenClaw, and undoing it."""

import json
import os
import subprocess

import pytest

from harness import SITES
from harness.world import TABWIRE
from hosts.programs import OpenClaw
from tabwire.cli.openclaw_setup import check_setup

OWN_SETTINGS = {
    "agents": {"defaults": {"model": {"primary": "ollama/llama3"}}},
    "plugins": {"allow": ["ollama"], "entries": {"ollama": {"enabled": True}}},
}


def run(*action):
    done = subprocess.run([TABWIRE, "openclaw", *action], capture_output=True, text=True)
    return done.returncode, done.stdout + done.stderr


@pytest.mark.browser
@pytest.mark.timeout(400)
@pytest.mark.long
def test_install_can_be_repeated_checked_and_undone(tmp_path, monkeypatch):
    openclaw = OpenClaw(tmp_path, {"TABWIRE_HOME": str(tmp_path / "state")}, OWN_SETTINGS)
    for name in set(os.environ) - set(openclaw.env):
        monkeypatch.delenv(name)
    for name, value in openclaw.env.items():
        monkeypatch.setenv(name, value)

    def settings():
        return {key: value for key, value in json.loads(openclaw.config.read_text()).items() if key != "meta"}

    before = settings()
    assert check_setup() == (None, "OpenClaw is not set up to use tabwire. Run: tabwire openclaw install")
    code, said = run("install")
    assert (code, "hooks.allowConversationAccess = true" in said) == (0, True), said
    after = settings()
    assert after | {"plugins": None} == before | {"plugins": None}
    assert after["plugins"]["allow"] == ["ollama", "tabwire"]
    assert check_setup()[0] is True

    code, said = run("install", "--agent")
    assert (code, "workspace's files" in said, "Choose this for" in said) == (0, True, True), said
    after = settings()
    assert [model["id"] for model in after["models"]["providers"]["tabwire-agent"]["models"]] == list(SITES)
    assert check_setup() == (
        True,
        "OpenClaw has the plugin and its tabwire/ and tabwire-agent/ models, with the right settings.",
    )

    code, said = run("install")
    assert (code, "already right" in said, settings()) == (0, True, after), said

    edited = json.loads(openclaw.config.read_text())
    edited["plugins"]["entries"]["tabwire"]["hooks"]["allowConversationAccess"] = False
    openclaw.config.write_text(json.dumps(edited))
    working, why = check_setup()
    assert (working, "hooks.allowConversationAccess. Run: tabwire openclaw install" in why) == (False, True)

    assert run("uninstall")[0] == 0
    assert settings() == before
    assert list(tmp_path.glob(".openclaw/extensions/tabwire*")) == []
    assert run("uninstall") == (0, "OpenClaw has no tabwire plugin. Nothing was changed.\n")


def test_without_openclaw_the_fix_is_named(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    code, said = run("install")
    assert (code, "put it on PATH" in said) == (1, True)
    assert check_setup()[0] is None
