"""An installed tabwire works outside the checkout. For every form: TABWIRE_PACKAGE_FORMS=wheel,sdist,git"""

import os
import subprocess
import sys

import pytest

from harness import ROOT
from hosts.programs import OpenClaw


def source(form, folder):
    if form == "git":
        return f"git+file://{ROOT}"
    subprocess.run([sys.executable, "-m", "build", f"--{form}", "--outdir", folder, ROOT], check=True)
    return next(folder.iterdir())


@pytest.mark.timeout(600)
@pytest.mark.parametrize("form", os.environ.get("TABWIRE_PACKAGE_FORMS", "wheel").split(","))
def test_the_demo_passes_and_the_plugin_is_found(form, tmp_path):
    openclaw, programs = OpenClaw(tmp_path / "home"), tmp_path / "venv/bin"
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", programs.parent], check=True)
    install = [sys.executable, "-m", "pip", "--python", programs / "python", "install", "--quiet", "--no-compile"]
    subprocess.run([*install, source(form, tmp_path / "dist")], check=True)

    def tabwire(*arguments, env):
        done = subprocess.run([programs / "tabwire", *arguments], env=env, cwd=tmp_path, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    assert tabwire("demo", env=os.environ | {"TABWIRE_HOME": str(tmp_path / "state")}).count("remote_deleted") == 3
    assert not (tmp_path / "state").exists()
    tabwire("openclaw", "install", env=openclaw.env)
    assert list(openclaw.home.glob(".openclaw/**/tabwire/openclaw.plugin.json"))
    assert list(programs.parent.glob("lib/*/site-packages/tabwire/py.typed"))
