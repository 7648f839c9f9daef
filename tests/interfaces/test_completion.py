"""Shell completion, through bash itself."""

import os
import subprocess
from pathlib import Path

import pytest

from harness.world import TABWIRE
from tabwire.cli.main import COMMANDS

PRESS_TAB = """
eval "$(tabwire completion bash)"
compopt() { :; }
COMP_LINE=$0 COMP_POINT=${#0} COMP_TYPE=9
$(complete -p tabwire | sed -E 's/.* -F (\\S+).*/\\1/') tabwire
printf '%s\\n' "${COMPREPLY[@]}"
"""


@pytest.fixture
def tab(world, tmp_path):
    env = world.env | {"PATH": f"{Path(TABWIRE).parent}{os.pathsep}{os.environ['PATH']}"}

    def tab(line):
        done = subprocess.run(["bash", "-c", PRESS_TAB, line], env=env, cwd=tmp_path, capture_output=True, text=True)
        assert done.stderr == ""
        return {word.strip() for word in done.stdout.splitlines()} - {""}

    return tab


def test_commands_options_profiles_modes_files_and_sessions_complete(world, tab, tmp_path):
    (tmp_path / "notes.txt").touch()
    world.ask("doubao", "A", "my $(notes)")

    assert tab("tabwire ") == set(COMMANDS)
    assert tab("tabwire ask doubao --te") == {"--temporary"}
    assert tab("tabwire chat d") == {"doubao", "deepseek"}
    assert "thinking" in tab("tabwire ask deepseek:th")
    assert tab("tabwire ask doubao --attach no") == {"notes.txt"}
    assert tab("tabwire openclaw ins") == {"install"}
    assert tab(f"tabwire history --user {world.user} m") == {r"my\ \$\(notes\)"}


@pytest.mark.parametrize("shell", ["zsh", "fish", "powershell"])
def test_the_other_shells_get_their_code(shell):
    assert "_ARGCOMPLETE" in subprocess.check_output([TABWIRE, "completion", shell], text=True)
