"""Installs the peer clients, each in an environment of its own under `.cache/peers/`.

Two are GPL and AGPL programs, and none is a dependency of tabwire. Run: python tests/peers/install.py [NAME...]
Without names it installs the two that the tests use; only the benchmarks use opencli.
"""

import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2] / ".cache" / "peers"

# browser-cookie3 stays out: with it, both clients would read the cookies of a real browser.
REQUIREMENTS = {
    "gemini-webapi": ("gemini-webapi==2.1.1", "curl_cffi==0.16.3"),
    "g4f": ("g4f==9.1.0", "wasmtime==51.0.0", "numpy==2.6.0", "curl_cffi==0.18.0"),
}
# It pins releases of pydantic and orjson that have no build for a later Python.
PYTHONS = {"gemini-webapi": "python3.14"}
NPM_REQUIREMENTS = {"opencli": ("@jackwener/opencli@1.8.7",)}
PINS = REQUIREMENTS | NPM_REQUIREMENTS


def program(name: str) -> Path:
    """The peer's Python, or for an npm package its own command."""
    return ROOT / name / (f"node_modules/.bin/{name}" if name in NPM_REQUIREMENTS else "bin/python")


def installed(name: str) -> bool:
    receipt = _receipt(name)
    return program(name).exists() and receipt.exists() and receipt.read_text().split() == [*PINS[name]]


def install(name: str) -> Path:
    """Returns the peer's program, installing the peer first if needed."""
    if not installed(name):
        if name in NPM_REQUIREMENTS:
            (ROOT / name).mkdir(parents=True, exist_ok=True)
            installer = ["npm", "install", "--prefix", ROOT / name, "--ignore-scripts", "--no-audit", "--no-fund"]
        else:
            subprocess.run([PYTHONS.get(name, sys.executable), "-m", "venv", "--clear", ROOT / name], check=True)
            installer = [program(name), "-m", "pip", "install"]
        subprocess.run([*installer, "--quiet", *PINS[name]], check=True)
        _receipt(name).write_text("\n".join(PINS[name]))
    return program(name)


def _receipt(name: str) -> Path:
    return ROOT / name / "installed.txt"


if __name__ == "__main__":
    for peer in sys.argv[1:] or REQUIREMENTS:
        print(f"{peer}: {install(peer)}")
