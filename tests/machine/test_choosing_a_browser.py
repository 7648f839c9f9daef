"""Browsers that are installed but cannot run, as on Ubuntu for any user but root. Scripts play their parts."""

import os
import platform
import shutil

import pytest

from harness.world import WHOLE, refused
from tabwire.browser.desktop import find_chrome
from tabwire.system import browsers

NO_SANDBOX = "echo '[1:1:FATAL:zygote_host_impl_linux.cc(128)] No usable sandbox! If you are running' >&2; exit 133"
SNAP = "exec /snap/bin/chromium 2>/dev/null"


@pytest.fixture
def install(fresh, tmp_path):
    """The machine then has no browser but those that the test installs."""
    (folder := tmp_path / "bin").mkdir()
    for tool in ("Xtigervnc", "xkbcomp"):
        (folder / tool).symlink_to(shutil.which(tool) or tool)
    fresh.env = fresh.env | {"PATH": str(folder), "TABWIRE_CHROME": "", "HOME": str(tmp_path)}
    fresh.env.pop("PLAYWRIGHT_BROWSERS_PATH", None)

    def install(name, script):
        (folder / name).write_text(f"#!/bin/sh\necho {name} >> {tmp_path}/started\n{script}\n")
        (folder / name).chmod(0o755)

    return install


def test_the_first_browser_that_starts_is_chosen_and_kept_for_the_sign_in(fresh, install, tmp_path):
    install("google-chrome", SNAP)
    install("chromium", NO_SANDBOX)
    install("microsoft-edge", f'PATH=/usr/bin:/bin exec {find_chrome()} "$@"')

    assert fresh.cli("login", "doubao", input="\n").returncode == 0
    fresh.stop()
    assert fresh.ask("doubao", "A").outcome == WHOLE

    first, *later = (tmp_path / "started").read_text().split()
    assert (first, set(later)) == ("chromium", {"microsoft-edge"})


@pytest.mark.skipif(os.path.exists("/opt/google/chrome/chrome"), reason="that browser cannot be hidden")
@pytest.mark.parametrize(
    ("script", "cause"), [(NO_SANDBOX, "No usable sandbox"), (SNAP, "It is a snap")], ids=["sandbox", "snap"]
)
def test_with_none_that_starts_the_command_that_gives_one_is_named(fresh, install, script, cause):
    install("chromium-browser", script)

    turn = fresh.ask("doubao", "A")

    assert turn.outcome == refused("browser_unavailable")
    assert cause in turn["message"]
    assert browsers.install_command() in turn["message"]
    assert "--no-sandbox" not in turn["message"]


@pytest.mark.skipif(platform.system() != "Linux", reason="Ubuntu is Linux")
def test_on_ubuntu_that_command_gives_googles_package(monkeypatch):
    monkeypatch.setattr(platform, "freedesktop_os_release", lambda: {"ID": "ubuntu"})

    assert browsers.install_command().endswith(" -m playwright install chrome")
