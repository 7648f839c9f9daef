"""tabwire on Windows Python, under wine. There is no Windows Chrome here, so it attaches to Linux Chromium."""

import json
import os
import re
import subprocess
import sys

import pytest

from harness import ROOT, SITES
from harness.owner import owners_chrome
from harness.standins import eventually
from windows.install import as_windows

pytestmark = [pytest.mark.browser, pytest.mark.xdist_group("wine"), pytest.mark.timeout(900)]
# These drive Linux programs, or check the benchmarks and the manual.
LEFT_OUT = ("tests/peers/", "tests/hosts/test_openclaw_setup.py", "tests/bench/", "tests/manual/")


def test_the_fast_tests_pass(windows):
    pytest_fast = ["-m", "pytest", "--fast", "-q", "-p", "no:cacheprovider"]
    # A file with none of them may need POSIX even to be imported.
    listing = subprocess.check_output([sys.executable, *pytest_fast, "--collect-only"], cwd=ROOT, text=True)
    files = [file for file in re.findall(r"(?m)^(\S+\.py)::", listing) if not file.startswith(LEFT_OUT)]
    captures = {"TABWIRE_CAPTURES": as_windows(folder)} if (folder := os.environ.get("TABWIRE_CAPTURES")) else {}

    said = windows.run(
        "python", *pytest_fast, "--tb=short", "--durations=10", *dict.fromkeys(files), env=captures, cwd=ROOT
    )

    print(said)
    assert int(re.search(r"(\d+) passed", said)[1]) > 0.9 * len(files)


def test_the_marker_flow_runs_through_the_daemon_on_three_sites(windows, fresh, tmp_path):
    env, port = {"TABWIRE_HOME": as_windows(fresh.home)}, tmp_path / "chrome/DevToolsActivePort"
    with owners_chrome(fresh, port.parent, "--remote-debugging-port=0", "about:blank"):
        cdp_url = f"http://127.0.0.1:{eventually(lambda: port.exists() and port.read_text().split())[0]}"
        try:
            for site in SITES:
                fresh.configure(site, cdp_url=cdp_url)
                said = windows.run("tabwire", "smoke", site, "--marker", "记号 é", env=env, cwd=tmp_path)

                assert "remote_deleted" in said
                [chat] = fresh[site].conversations(deleted_too=True)
                assert chat["deleted"]
                assert ["记号 é" in turn["text"] for turn in chat["messages"] if turn["role"] == "user"] == [True] * 2
            assert json.loads(windows.run("tabwire", "status", "--json", env=env))["pid"]
        finally:
            windows.run("tabwire", "stop", env=env)
