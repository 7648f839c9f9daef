"""`tabwire demo` and `tabwire smoke`, and the reports that QA gets."""

import re
import shutil
import signal
import subprocess
from base64 import b64decode
from xml.etree import ElementTree

import pytest
from playwright.sync_api import expect

from harness.standins import eventually
from harness.world import TABWIRE

STEPS = ["Send marker A", "Restart the daemon", "Send marker B", "Read the site", "Delete the session"]
STEPS += ["Read the site again"]


@pytest.fixture
def qa(fresh, tmp_path):
    """A state directory as `tabwire standin` leaves it."""
    shutil.copy(fresh.standins.home / "standin-control", fresh.home)
    fresh.smoke = lambda *arguments: fresh.cli("smoke", *arguments, cwd=tmp_path)
    return fresh


def verdicts(directory):
    cases = ElementTree.parse(directory / "tabwire-smoke.xml").iter("testcase")
    return [(case.get("name"), case[0].tag.replace("system-out", "passed")) for case in cases]


@pytest.mark.long
def test_the_demo_shows_each_step_on_each_site_and_leaves_nothing(fresh, tmp_path, tmp_path_factory):
    scratch = tmp_path_factory.mktemp("tmp")
    own = {"HOME": tmp_path, "TABWIRE_HOME": tmp_path / "state", "TMPDIR": scratch}

    done = fresh.cli("demo", env={name: str(path) for name, path in own.items()}, cwd=tmp_path)

    assert done.returncode == 0, done.stdout + done.stderr
    assert re.findall(r"^(\w+) \(stand-in\)$", done.stdout, re.MULTILINE) == ["doubao", "deepseek", "gemini"]
    assert re.findall(r"^  ok +(.*?) +\d+\.\d s", done.stdout, re.MULTILINE) == STEPS * 3
    assert [*tmp_path.iterdir(), *scratch.glob("tabwire*")] == []


@pytest.mark.long
def test_a_history_that_lags_fails_no_step(qa, tmp_path):
    for delay in (0, 900):
        qa["doubao"].next(storeAfterMs=delay)

    assert qa.smoke("doubao").returncode == 0

    assert verdicts(tmp_path) == [(step, "passed") for step in STEPS]


def test_the_report_stands_alone_and_shows_only_this_conversation(qa, tmp_path, offline_page):
    site, marker = qa["deepseek"], '<img src="https://example.invalid/">&你好'
    site.start_by_hand("my private chat")

    assert qa.smoke("deepseek", "--marker", marker).returncode == 0

    assert site.asked() == [["my private chat"]]
    assert verdicts(tmp_path) == [(step, "passed") for step in STEPS]
    report = tmp_path / "tabwire-smoke.html"
    html = re.sub(r'base64,[^"]*', "", report.read_text("utf-8"))
    assert not any(personal in html for personal in ("private", "PLANTED", site.get("account")["id"]))
    fetched = []
    offline_page.on("request", lambda request: fetched.append(request.url))
    offline_page.goto(report.as_uri())
    expect(offline_page.get_by_role("heading", level=1)).to_contain_text("passed")
    expect(offline_page.get_by_text(marker, exact=True)).to_be_visible()
    expect(offline_page.locator("figcaption")).to_have_text(["After A", "After B", "After the delete"])
    offline_page.get_by_text("SQLite row (remote_deleted)").click()
    expect(
        offline_page.get_by_role("cell", name=site.conversations(deleted_too=True)[-1]["id"], exact=True)
    ).to_be_visible()
    pictures = offline_page.locator("img").evaluate_all("all => all.map(one => [one.src, one.naturalWidth])")
    assert fetched == [report.as_uri()]
    assert len({b64decode(source.partition(",")[2]) for source, _ in pictures}) == 3
    # The window is 1280 wide, and the sidebar takes over 200 of that.
    assert all(400 < width < 1000 for _, width in pictures)


@pytest.mark.long
def test_keep_leaves_the_conversation_and_says_how_to_delete_it(qa):
    done = qa.smoke("doubao", "--keep", "--marker", "m")

    assert done.returncode == 0
    assert qa["doubao"].asked() == [["Marker A is m-A. Reply OK.", "Marker B is m-B. What was marker A?"]]
    assert qa.cli(*done.stdout.rpartition("run: tabwire ")[2].split()).returncode == 0
    assert qa["doubao"].asked() == []


@pytest.mark.parametrize(
    ("fault", "failing", "says"),
    [
        (["rate_limited", "--fault-at", "b"], "Send marker B", "rejected_before_send, rate_limited"),
        (["delete_lies"], "Delete the session", "still has the conversation"),
    ],
)
@pytest.mark.long
def test_a_fault_fails_its_step_and_the_site_is_cleaned_up(qa, tmp_path, fault, failing, says):
    done = qa.smoke("doubao", "--fault", *fault)

    assert done.returncode == 1
    position = STEPS.index(failing)
    expected = ["passed"] * position + ["failure"] + ["skipped"] * (len(STEPS) - position - 1) + ["passed"]
    assert verdicts(tmp_path) == list(zip([*STEPS, "Clean up"], expected, strict=True))
    assert says in done.stdout
    assert says in (tmp_path / "tabwire-smoke.html").read_text("utf-8")
    assert qa["doubao"].asked() == []


def test_an_answer_without_marker_a_fails_its_step(qa, tmp_path):
    for answer in ("OK", "I see marker B, m1-B, but no marker A."):
        qa["doubao"].next(answer=answer)

    done = qa.smoke("doubao", "--marker", "m1")

    assert (done.returncode, verdicts(tmp_path)[2]) == (1, ("Send marker B", "failure"))
    assert "does not have marker A" in done.stdout


def test_a_chat_that_cannot_be_cleaned_up_is_owned_up_to(qa, tmp_path):
    done = qa.smoke("doubao", "--fault", "no_conversation_id", "--marker", "m1")

    assert verdicts(tmp_path)[-1] == ("Clean up", "failure")
    assert "Look for m1 there" in done.stdout
    assert qa["doubao"].asked() == [["Marker A is m1-A. Reply OK."]]


def test_an_interrupted_run_cleans_up_and_still_reports(qa, tmp_path):
    site = qa["doubao"]
    site.next(fault="stall")
    command = [TABWIRE, "smoke", "doubao"]
    with subprocess.Popen(command, env=qa.env, cwd=tmp_path, stdout=subprocess.DEVNULL) as running:
        eventually(site.asked)
        running.send_signal(signal.SIGTERM)

    assert running.returncode == 1
    assert (verdicts(tmp_path)[0], verdicts(tmp_path)[-1]) == (("Send marker A", "failure"), ("Clean up", "passed"))
    assert site.asked() == []


def test_bad_usage_sends_nothing(qa, tmp_path):
    def refused(cause, *arguments):
        done = qa.smoke(*arguments)
        assert (done.returncode, cause in done.stderr) == (2, True), done.stderr

    refused("did you mean 'doubao'", "dubao")
    refused("did you mean 'stall'", "doubao", "--fault", "stal")
    refused("printable characters", "doubao", "--marker", "a\nb")
    refused("cannot be written", "doubao", "--report", tmp_path)
    (qa.home / "standin-control").unlink()
    refused("A fault needs a stand-in", "doubao", "--fault", "stall")
    assert (qa["doubao"].requests(), list(tmp_path.iterdir())) == ([], [])
