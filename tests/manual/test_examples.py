"""The manual is true: its examples run, and what it names exists."""

import os
import re
import subprocess
import sys
from contextlib import redirect_stdout
from functools import cache
from io import StringIO
from pathlib import Path

import pytest

from harness import ROOT
from harness.world import TABWIRE
from tabwire.cli.main import COMMANDS, command_named
from tabwire.cli.terminal import Parser
from tabwire.contract.errors import Reason
from tabwire.contract.profile import Profile
from tabwire.core.profiles import Profiles
from tabwire.hosts.stdio import METHODS

PAGES = {
    str(page.relative_to(ROOT)): page.read_text("utf-8") for page in [*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")]
}


def blocks(text, label):
    return re.findall(rf"^```{label}\n(.*?)^```", text, re.DOTALL | re.MULTILINE)


@pytest.mark.parametrize("manual", sorted(page for page, text in PAGES.items() if blocks(text, r"\w+ tested")))
def test_the_examples_marked_as_tested_run_in_order(fresh, manual, tmp_path):
    (tmp_path / ".venv").symlink_to(sys.prefix)
    env = fresh.env | {"PATH": f"{Path(TABWIRE).parent}{os.pathsep}{os.environ['PATH']}"}
    commands = [["bash", "-e", "-c", block] for block in blocks(PAGES[manual], "sh tested")]
    commands += [[sys.executable, "-c", block] for block in blocks(PAGES[manual], "python tested")]

    done = [subprocess.run(command, env=env, cwd=tmp_path, input=b"\n", capture_output=True) for command in commands]

    assert [run.stderr for run in done if run.returncode] == []
    assert b"You said: " in done[0].stdout


@cache
def help_of(command, *action):
    with redirect_stdout(StringIO()) as shown, pytest.raises(SystemExit):
        command_named(command)(Parser(), [*action, "--help"])
    return shown.getvalue()


def test_every_command_and_option_that_is_shown_exists():
    for page, text in PAGES.items():
        shown = [
            *re.findall(r"`tabwire ([^`]+)`", text),
            *re.findall(r"\btabwire (.+)", "".join(blocks(text, "sh.*?"))),
        ]
        for line in shown:
            command, *words = re.split(r'[#"]', line)[0].split()
            if command.islower() and not command.startswith("-"):
                assert command in COMMANDS, page
                options = re.findall(r"(?<!\S)\[?(--[a-z-]+)", " ".join(words))
                action = words[:1] if command == "openclaw" else []
                assert [option for option in options if option not in help_of(command, *action)] == [], page


def test_every_example_profile_is_valid(tmp_path):
    for page, text in PAGES.items():
        for block in blocks(text, "toml"):
            name = re.search(r"profiles/([\w-]+)\.toml|\Z", block)[1] or "doubao"
            (tmp_path / f"{name}.toml").write_text(block, "utf-8")
            assert Profiles(tmp_path).get(name).provider, page
            (tmp_path / f"{name}.toml").unlink()


def test_every_link_leads_somewhere():
    for page, text in PAGES.items():
        for target, anchor in re.findall(
            r"\]\((?!\w+:|/)([^)#]*)#?([^)]*)\)", re.sub(r"(?s)```.*?```|`[^`\n]*`", "", text)
        ):
            path = (ROOT / page).parent / target if target else ROOT / page
            assert path.exists(), (page, target)
            headings = re.findall(r"^#+ (.*)", path.read_text("utf-8"), re.MULTILINE) if anchor else [""]
            assert anchor in [re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in headings], page


def test_the_reference_pages_leave_nothing_out():
    for page, names in (
        ("docs/profiles.md", Profile.model_fields.keys() - {"name"}),
        ("docs/stdio.md", [*METHODS, *Reason]),
        ("docs/commands.md", COMMANDS),
    ):
        assert [name for name in names if not re.search(rf"`(tabwire )?{name}\b", PAGES[page])] == []
