"""Installs the real host programs and coding agents under `.cache/hosts/`. Run: python tests/hosts/install.py"""

import os
import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2] / ".cache" / "hosts"
NODE = (26, 1)
VERSIONS = {"openclaw": "2026.9.6", "acpx": "0.28.0", "codex": "0.182.0", "claude": "2.1.361", "opencode": "1.19.6"}
PACKAGES = {"codex": "@openai/codex", "claude": "@anthropic-ai/claude-code", "opencode": "opencode-ai"}
# The search path on which the programs come first.
PATH = os.pathsep.join([*(str(ROOT / name / "bin") for name in VERSIONS), os.environ["PATH"]])


def program(name: str) -> Path:
    return ROOT / name / "bin" / name


def installed(name: str) -> bool:
    return _receipt(name).exists() and program(name).exists()


def install(name: str) -> Path:
    """Returns the program, installing it first if needed."""
    if not installed(name):
        _require_node()
        shutil.rmtree(ROOT / name, ignore_errors=True)
        quiet = ("--no-audit", "--no-fund", "--loglevel=error")
        package = f"{PACKAGES.get(name, name)}@{VERSIONS[name]}"
        command = ["npm", "install", "--global", "--prefix", ROOT / name, *quiet, package]
        subprocess.run(command, env=os.environ | {"PATH": PATH}, check=True)
        _receipt(name).touch()
    return program(name)


def _require_node() -> None:
    version = subprocess.check_output(["node", "-p", "process.versions.node"]) if shutil.which("node") else b"0"
    if tuple(map(int, version.split(b".")[:2])) < NODE:
        sys.exit(f"The host programs need Node {NODE[0]}.{NODE[1]} or later on PATH.")


def _receipt(name: str) -> Path:
    return ROOT / name / f"installed-{VERSIONS[name]}"


if __name__ == "__main__":
    for host in sys.argv[1:] or VERSIONS:
        print(f"{host}: {install(host)}")
