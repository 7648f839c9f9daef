"""The browser: missing, in use, lent for a sign-in, or the owner's own."""

import sqlite3
import subprocess
from contextlib import closing

import httpx
import pytest

from harness.owner import owners_chrome
from harness.standins import eventually
from harness.world import TABWIRE, WHOLE, refused


def tabs_at(cdp_url):
    return [tab["url"] for tab in httpx.get(f"{cdp_url}/json", trust_env=False).json() if tab["type"] == "page"]


def test_a_missing_chrome_names_the_fix(fresh):
    fresh.configure("doubao", executable="no-such-chrome")

    turn = fresh.ask("doubao", "A")

    assert turn.outcome == refused("browser_unavailable")
    assert "Correct 'executable'" in turn["message"]


def test_a_directory_that_a_person_is_using_is_left_to_them(fresh):
    directory = fresh.home / "browsers/default"
    with owners_chrome(fresh, directory, "about:blank") as theirs:
        eventually((directory / "SingletonLock").is_symlink)

        turn = fresh.ask("doubao", "A")

        assert turn.outcome == refused("browser_unavailable")
        assert f"(process {theirs.pid})" in turn["message"]
        assert theirs.poll() is None
    assert fresh.ask("doubao", "A").outcome == WHOLE


def test_login_drains_the_turns_then_has_the_browser_to_itself(fresh):
    site = fresh["doubao"]
    site.next(tokens=["word "] * 30, tokenDelayMs=40)
    running = fresh.send(site, "A").until("text.delta")
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)

    with subprocess.Popen([TABWIRE, "login", "doubao"], env=fresh.env, text=True, **pipes) as login:
        assert any("press Enter" in line for line in login.stderr)
        assert running.outcome == WHOLE
        assert fresh.ask("gemini", "meanwhile").outcome == refused("waiting_for_page")
        [ordinary] = eventually(fresh.chromes)
        assert "--remote-debugging" not in " ".join(ordinary.cmdline())
        eventually(lambda: len(site.requests("recent_conv")) > 1)
        said, _ = login.communicate("\n")

    assert f"as account {site.get('account')['id']}" in said
    assert fresh.ask(site, "B").outcome == WHOLE
    assert site.asked() == [["A", "B"]]

    site.sign_in("4242424242")
    assert fresh.ask(site, "C", "new").outcome == refused("page_identity_mismatch")


@pytest.mark.long
def test_the_marker_flow_runs_in_the_owners_browser_and_leaves_it_as_it_was(fresh, cdp_url, site):
    before = tabs_at(cdp_url)
    fresh.configure(site, cdp_url=cdp_url)

    assert fresh.ask(site, "A").outcome == WHOLE
    fresh.kill(fresh.daemon())
    fresh.hang_up()
    assert fresh.ask(site, "B").outcome == WHOLE
    assert site.asked() == [["A", "B"]]
    assert [row["status"] for row in fresh.delete()["sessions"]] == ["remote_deleted"]
    fresh.stop()

    eventually(lambda: tabs_at(cdp_url) == before)
    assert fresh.chromes() == []


def test_the_owners_dialog_is_left_for_them_to_answer(fresh, cdp_url, playwright):
    fresh.configure("doubao", cdp_url=cdp_url)
    theirs = playwright.chromium.connect_over_cdp(cdp_url, no_defaults=True)
    [page] = theirs.contexts[0].pages
    fresh.ask("doubao", "A")
    with page.expect_event("dialog") as opening:
        page.on("dialog", lambda dialog: None)
        page.evaluate("setTimeout(() => (window.answer = confirm('Sure?')))")

    assert fresh.ask("doubao", "B").outcome == WHOLE
    fresh.stop()

    opening.value.accept()
    assert page.evaluate("window.answer") is True
    theirs.close()


def test_the_cookies_of_a_sign_in_are_saved_when_its_browser_closes(fresh):
    site = fresh["doubao"]
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)

    with subprocess.Popen([TABWIRE, "login", "doubao"], env=fresh.env, **pipes) as login:
        eventually(lambda: site.requests("recent_conv"))
        # The browser that is launched next can then get no cookie of its own.
        site.options(down=True)
        login.communicate(b"\n")
    fresh.stop()

    with closing(sqlite3.connect(fresh.home / "browsers/default/Default/Cookies")) as jar:
        assert ("sessionid",) in jar.execute("SELECT name FROM cookies WHERE host_key LIKE '%doubao.com'")
