"""Installs the peer clients, each in an environment of its own under `.cache/peers/`.

They are GPL and AGPL programs, and never dependencies of tabwire. Run: python tests/peers/install.py
"""

import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2] / ".cache" / "peers"

# browser-cookie3 stays out: with it, both clients would read the cookies of a real browser.
REQUIREMENTS = {
    "gemini-webapi": ("gemini-webapi==2.1.1", "curl_cffi==0.16.3"),
    "g4f": ("g4f==8.8.6", "wasmtime==51.0.0", "numpy==2.4.6", "curl_cffi==0.18.0"),
}


def python(name: str) -> Path:
    return ROOT / name / "bin" / "python"


def installed(name: str) -> bool:
    receipt = _receipt(name)
    return python(name).exists() and receipt.exists() and receipt.read_text().split() == [*REQUIREMENTS[name]]


def install(name: str) -> Path:
    """Returns the peer's Python, installing the peer first if needed."""
    if not installed(name):
        venv.create(ROOT / name, clear=True, with_pip=True)
        subprocess.run([python(name), "-m", "pip", "install", "--quiet", *REQUIREMENTS[name]], check=True)
        _receipt(name).write_text("\n".join(REQUIREMENTS[name]))
    return python(name)


def _receipt(name: str) -> Path:
    return ROOT / name / "installed.txt"


if __name__ == "__main__":
    for peer in sys.argv[1:] or REQUIREMENTS:
        print(f"{peer}: {install(peer)}")
