"""Installs Windows Python and Node under `.cache/windows/`, for wine. Run: .venv/bin/python tests/windows/install.py

It needs micromamba, and Debian's wine, wine64 and gcc-mingw-w64-x86-64-win32.
"""

import os
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

HERE = Path(__file__).resolve().parent
ROOT = (HERE.parents[1] / ".cache" / "windows").resolve()
PYTHON = ROOT / "python"
# The newest that conda-forge has for Windows.
VERSION = "3.14"
# Playwright's own Node does not run under wine 8.
PROGRAMS = [f"python={VERSION}", "pip", "nodejs=22"]
LINUX_ONLY = ("build", "import-linter", "mypy", "ruff", "tabwire", "types-", "uv")


def as_windows(path):
    return "Z:" + str(path).replace("/", "\\")


ENVIRONMENT = {
    "WINEPREFIX": str(ROOT / "prefix"),
    "WINEDEBUG": "-all",
    "WINEDLLOVERRIDES": "mscoree,mshtml,winemenubuilder.exe=",
    "WINEPATH": ";".join(map(as_windows, (PYTHON, PYTHON / "Library/bin"))),
    "PLAYWRIGHT_NODEJS_PATH": as_windows(PYTHON / "node.exe"),
    "LC_ALL": "C.UTF-8",
}


def requirements():
    project = tomllib.loads((HERE.parents[1] / "pyproject.toml").read_text("utf-8"))["project"]
    extras = [name for extra in project["optional-dependencies"].values() for name in extra]
    return ["pip", *project["dependencies"], *(name for name in extras if not name.startswith(LINUX_ONLY))]


def installed():
    receipt = ROOT / "installed"
    return bool(shutil.which("wine")) and receipt.exists() and receipt.read_text().split("\n") == requirements()


def install():
    if not all((PYTHON / name).exists() for name in ("bcryptprimitives.dll", f"python{VERSION.replace('.', '')}.dll")):
        shutil.rmtree(ROOT, ignore_errors=True)
        channel = ("--override-channels", "--channel", "conda-forge", "--platform", "win-64")
        _run("micromamba", "create", "--yes", "--quiet", "--prefix", PYTHON, *channel, *PROGRAMS)
        # Wine takes `lib`, where micromamba puts what is for every system, and `Lib` for one folder.
        shutil.rmtree(PYTHON / "lib", ignore_errors=True)
        _run("wine", "winecfg", "-v", "win10")
        _run("x86_64-w64-mingw32-gcc", "-shared", "-o", PYTHON / "bcryptprimitives.dll", HERE / "process_prng.c")
    # Unlike pip, uv also takes the dependencies that only Windows has.
    target = ("--target", PYTHON / "Lib/site-packages", "--python-platform", "windows", "--python-version", VERSION)
    _run(sys.executable, "-m", "uv", "pip", "install", "--quiet", "--only-binary", ":all:", *target, *requirements())
    shutil.copy(HERE / "without_what_wine_lacks.py", PYTHON / "Lib/site-packages/sitecustomize.py")
    (ROOT / "installed").write_text("\n".join(requirements()))


def _run(*command):
    subprocess.run(command, env=os.environ | ENVIRONMENT, check=True)


if __name__ == "__main__" and not installed():
    install()
