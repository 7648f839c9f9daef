"""tabwire on Windows Python, under wine. There is no Windows Chrome here, so it attaches to Linux Chromium."""

import json
import re

import pytest

from harness import ROOT, SITES
from harness.owner import owners_chrome
from harness.standins import eventually
from windows.install import as_windows

pytestmark = [pytest.mark.browser, pytest.mark.xdist_group("wine"), pytest.mark.timeout(900)]


def test_the_fast_tests_pass(windows):
    said = windows.run("python", "-m", "pytest", "-q", "-p", "no:cacheprovider", "tests/system", cwd=ROOT)

    assert int(re.search(r"(\d+) passed", said)[1]) > 5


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
