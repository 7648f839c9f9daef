"""An installed tabwire works outside the checkout. For every pair of form and installer: TABWIRE_INSTALLS=all"""

import os
import shutil
import subprocess
import sys
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest
from uv import find_uv_bin

from harness import ROOT
from harness.nobody import NOBODY, as_nobody
from hosts.programs import OpenClaw

pytestmark = [pytest.mark.browser, pytest.mark.timeout(600)]
EVERY = list(product(("wheel", "sdist", "git"), ("pip", "uv")))
INSTALLS = EVERY if os.environ.get("TABWIRE_INSTALLS") == "all" else [("wheel", "pip"), ("git", "uv")]
# The tests' own Python may lie in root's home, where another user cannot run it.
SYSTEM_PYTHON = shutil.which("python3.15", path="/usr/local/bin:/usr/bin")


def source(form, folder):
    if form == "git":
        subprocess.run(["git", "clone", "--quiet", "--no-hardlinks", ROOT, folder], check=True)
        # Debian's pip takes no URL without a host here.
        return f"git+file://localhost{folder}"
    subprocess.run([find_uv_bin(), "build", "--quiet", f"--{form}", "--out-dir", folder, ROOT], check=True)
    return next(folder.glob("tabwire*")).as_uri()


@pytest.mark.parametrize(("form", "installer"), INSTALLS)
@pytest.mark.long
def test_an_ordinary_user_installs_it_and_the_demo_passes(form, installer):
    with TemporaryDirectory(prefix="tabwire-user-", dir="/tmp") as name:
        home = Path(name)
        wanted, uv = f"tabwire[standin] @ {source(form, home / 'source')}", shutil.copy(find_uv_bin(), home)
        subprocess.run(["chown", "-R", f"{NOBODY}:{NOBODY}", home], check=True)
        env = {key: value for key, value in os.environ.items() if not key.startswith(("XDG_", "PYTHON"))}
        env |= {"HOME": name, "PATH": "/usr/bin:/bin", "TMPDIR": "/tmp"}

        def run(*command):
            done = as_nobody(*command, env=env, cwd=home)
            assert done.returncode == 0, done.stdout + done.stderr
            return done.stdout

        if installer == "pip":
            run(SYSTEM_PYTHON, "-m", "venv", ".local")
            run(".local/bin/pip", "install", "--quiet", "--no-compile", wanted)
        else:
            run(uv, "tool", "install", "--quiet", "--python", SYSTEM_PYTHON, wanted)

        assert run(".local/bin/tabwire", "demo").count("remote_deleted") == 3
        assert not (home / ".local/share/tabwire").exists()


def test_a_plain_install_is_lean_says_how_to_get_the_stand_ins_and_has_its_files(tmp_path):
    openclaw, programs = OpenClaw(tmp_path / "home"), tmp_path / "venv/bin"
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", programs.parent], check=True)
    install = [find_uv_bin(), "pip", "install", "--quiet", "--python", programs / "python"]
    subprocess.run([*install, source("wheel", tmp_path / "dist")], check=True)

    def tabwire(*arguments):
        command = [programs / "tabwire", *arguments]
        return subprocess.run(command, env=openclaw.env, cwd=tmp_path, capture_output=True, text=True)

    for arguments in (["demo"], ["smoke", "doubao", "--standin"], ["standin", "--home", "new"]):
        done = tabwire(*arguments)
        assert (done.returncode, '"tabwire[standin]' in done.stderr) == (2, True), done.stderr
    assert tabwire("openclaw", "install").returncode == 0
    assert list(openclaw.home.glob(".openclaw/**/tabwire/openclaw.plugin.json"))
    [packages] = programs.parent.glob("lib/*/site-packages")
    assert all((packages / "tabwire" / name).exists() for name in ("py.typed", "viewer/page.js"))
    assert not (packages / "cryptography").exists()
