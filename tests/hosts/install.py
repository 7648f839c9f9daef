"""Installs the real host programs and coding agents under `.cache/hosts/`. Run: python tests/hosts/install.py

OpenClaw needs a recent Node. Where the machine's is too old, conda-forge's is installed beside them, with micromamba.
"""

import os
import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2] / ".cache" / "hosts"
NODE = "24.16.0"
VERSIONS = {"openclaw": "2026.9.6", "acpx": "0.19.1", "codex": "0.177.4", "claude": "2.1.358", "opencode": "1.19.5"}
PACKAGES = {"codex": "@openai/codex", "claude": "@anthropic-ai/claude-code", "opencode": "opencode-ai"}
# The search path on which the programs and their Node come first.
PATH = os.pathsep.join([*(str(ROOT / name / "bin") for name in ("node", *VERSIONS)), os.environ["PATH"]])


def program(name: str) -> Path:
    return ROOT / name / "bin" / name


def installed(name: str) -> bool:
    return _receipt(name).exists() and program(name).exists() and _node_will_do()


def install(name: str) -> Path:
    """Returns the program, installing it first if needed."""
    if not _node_will_do():
        _install_node()
    if not installed(name):
        shutil.rmtree(ROOT / name, ignore_errors=True)
        quiet = ("--no-audit", "--no-fund", "--loglevel=error")
        package = f"{PACKAGES.get(name, name)}@{VERSIONS[name]}"
        command = ["npm", "install", "--global", "--prefix", ROOT / name, *quiet, package]
        subprocess.run(command, env=os.environ | {"PATH": PATH}, check=True)
        _receipt(name).touch()
    return program(name)


def _node_will_do() -> bool:
    node = shutil.which("node", path=PATH)
    if not node:
        return False
    version = tuple(map(int, subprocess.check_output([node, "-p", "process.versions.node"]).split(b".")[:2]))
    return (24, 16) <= version < (25, 0) or version >= (26, 1)


def _install_node() -> None:
    if not shutil.which("micromamba"):
        sys.exit(f"OpenClaw needs Node {NODE} or a later 24.x. Put that on PATH, or install micromamba.")
    shutil.rmtree(ROOT / "node", ignore_errors=True)
    channel = ("--override-channels", "--channel", "conda-forge")
    command = ["micromamba", "create", "--yes", "--quiet", "--prefix", ROOT / "node", *channel, f"nodejs={NODE}"]
    subprocess.run(command, check=True)


def _receipt(name: str) -> Path:
    return ROOT / name / f"installed-{VERSIONS[name]}"


if __name__ == "__main__":
    for host in sys.argv[1:] or VERSIONS:
        print(f"{host}: {install(host)}")
