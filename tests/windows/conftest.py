"""`windows` is tabwire's wheel, installed by pip into a virtual environment of Windows Python, under wine."""

import os
import subprocess
import sys

import pytest

from harness import ROOT, require
from windows import install
from windows.install import as_windows


class Windows:
    def __init__(self, folder):
        self.scripts = folder / "venv/Scripts"
        ours = ("TABWIRE_", "PYTEST_", "PYTHON")
        self.env = {name: value for name, value in os.environ.items() if not name.startswith(ours)}
        self.env |= install.ENVIRONMENT

    def run(self, program, *arguments, env=None, input="", cwd=None, timeout=120):
        """All three streams are pipes: Python does not start on a file that wine has been handed."""
        command = ["wine", self.scripts / f"{program}.exe" if isinstance(program, str) else program, *arguments]
        done = subprocess.run(
            command, env=self.env | (env or {}), cwd=cwd, input=input.encode(), capture_output=True, timeout=timeout
        )
        assert done.returncode == 0, (done.stdout + done.stderr).decode(errors="replace")[-20_000:]
        return done.stdout.decode()


@pytest.fixture(scope="session")
def windows(tmp_path_factory):
    require(install.installed(), "wine and Windows Python: .venv/bin/python tests/windows/install.py")
    windows = Windows(folder := tmp_path_factory.mktemp("windows"))
    subprocess.run([sys.executable, "-m", "uv", "build", "--quiet", "--wheel", "--out-dir", folder, ROOT], check=True)
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    # Wine's services would keep the pipes of the command that starts them open, so this idle one does.
    with subprocess.Popen(["wine", "cmd"], env=windows.env, **pipes) as idle:
        idle.stdout.readline()
        venv = as_windows(windows.scripts.parent)
        windows.run(install.PYTHON / "python.exe", "-m", "venv", "--without-pip", "--system-site-packages", venv)
        wheel = as_windows(next(folder.glob("*.whl")))
        windows.run("python", "-m", "pip", "install", "--no-index", "--no-deps", "--no-compile", wheel)
        yield windows
