"""What only Windows has."""

import os
import subprocess
import sys

import pytest

from tabwire.home import find_home, private_directory
from tabwire.system.channel import connect, listen

pytestmark = pytest.mark.skipif(sys.platform != "win32", reason="runs under wine, from tests/windows")
if sys.platform == "win32":
    from tabwire.system import windows_security as security


def test_the_pipe_admits_only_its_owner_and_a_strangers_pipe_is_not_called(tmp_path, monkeypatch):
    with listen(str(tmp_path)) as pipe:
        assert security.admitted_to(pipe.fileno()) == {security.this_user()}
        monkeypatch.setattr("tabwire.system.named_pipe.this_user", lambda: "S-1-5-21-1-2-3-4")
        assert connect(str(tmp_path), 5) is None


def test_a_directory_that_everyone_can_read_is_made_private(tmp_path):
    os.mkdir(shared := str(tmp_path / "shared"))
    security.set_access(shared, "(A;OICI;FA;;;WD)")
    assert "WD" in security.admitted_to(shared)

    private_directory(shared)

    assert security.admitted_to(shared) <= {security.this_user(), "SY"}


def test_state_is_local_and_edge_is_found_after_chrome(tmp_path, monkeypatch):
    monkeypatch.delenv("TABWIRE_HOME", raising=False)
    monkeypatch.setenv("LOCALAPPDATA", str(tmp_path))
    programs = [tmp_path / "Google/Chrome/Application/chrome.exe", tmp_path / "Microsoft/Edge/Application/msedge.exe"]
    for program in programs:
        program.parent.mkdir(parents=True)
        program.touch()
    listing = "from tabwire.system.browsers import installed_browsers; print(*installed_browsers(), sep='|')"

    found = subprocess.check_output([sys.executable, "-c", listing], text=True).strip().split("|")

    assert [path for path in found if path.startswith(str(tmp_path))] == list(map(str, programs))
    assert find_home() == str(tmp_path / "tabwire")


def test_errors_reach_a_pipe_in_utf_8():
    done = subprocess.run([sys.executable, "-m", "tabwire", "你好"], capture_output=True)

    assert done.stderr.startswith("tabwire: there is no command '你好'.\n".encode())
