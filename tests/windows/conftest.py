"""`windows` is tabwire's wheel, installed by pip into a virtual environment of Windows Python, under wine."""

import os
import select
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

    def run(self, program, *arguments, env=None, cwd=None):
        """Its output. Python starts only on pipes, and wine hands them to the daemon too, so they never end."""
        command = ["wine", self.scripts / f"{program}.exe" if isinstance(program, str) else program, *arguments]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
        with subprocess.Popen(command, env=self.env | (env or {}), cwd=cwd, **pipes) as process:
            try:
                process.stdin.close()
                os.set_blocking(process.stdout.fileno(), False)
                said, running = b"", True
                while running:
                    select.select([process.stdout], [], [], 0.1)
                    running = process.poll() is None
                    said += process.stdout.read() or b""
            finally:
                process.kill()
        assert process.returncode == 0, said.decode(errors="replace")[-20_000:]
        return said.decode()


@pytest.fixture(scope="session")
def windows(tmp_path_factory):
    require(install.installed(), "wine and Windows Python: .venv/bin/python tests/windows/install.py")
    windows = Windows(folder := tmp_path_factory.mktemp("windows"))
    subprocess.run([sys.executable, "-m", "uv", "build", "--quiet", "--wheel", "--out-dir", folder, ROOT], check=True)
    venv, wheel = as_windows(windows.scripts.parent), as_windows(next(folder.glob("*.whl")))
    windows.run(install.PYTHON / "python.exe", "-m", "venv", "--without-pip", "--system-site-packages", venv)
    windows.run(
        "python", "-m", "pip", "install", "--no-index", "--no-deps", "--no-compile", "--ignore-requires-python", wheel
    )
    return windows
