"""Finding, exporting and clearing away sessions."""

import json
import signal
import sqlite3
import subprocess
from base64 import b64decode
from contextlib import closing

import pytest

from harness.standins import eventually
from harness.world import TABWIRE, WHOLE


@pytest.fixture
def tabwire(world):
    return lambda *arguments, **options: world.cli(*arguments, "--user", world.user, **options)


def listed(done):
    return [row["sessionId"] for row in json.loads(done.stdout)]


def age(world, session, days):
    with closing(sqlite3.connect(world.home / "tabwire.db", timeout=30)) as database, database:
        database.execute(
            """UPDATE sessions SET updated_at = strftime('%Y-%m-%dT%H:%M:%f+00:00', 'now', ?)
               WHERE mnote_session_id = ? AND user_id = ?""",
            (f"-{days} days", session, world.user),
        )


def test_sessions_come_latest_first_with_their_titles(world, tabwire):
    world["deepseek"].next(title="Tides \x1b[31mtoday")
    world.ask("deepseek", "A", "titled")
    world.ask("doubao", "  Two\n lines ", "plain")
    world.ask("deepseek", "B", "titled")

    rows = json.loads(tabwire("sessions", "--json").stdout)
    assert [(row["title"], row["turns"], row["client"]) for row in rows] == [
        ("Tides \x1b[31mtoday", 2, "stdio"),
        ("Two lines", 1, "stdio"),
    ]
    page = tabwire("sessions", "--limit", 1)
    assert ("Tides [31mtoday" in page.stdout, "plain" in page.stdout, "1 more" in page.stderr) == (True, False, True)
    assert "'limit'" in tabwire("sessions", "--limit", 0).stderr


def test_search_finds_any_text_of_this_user_and_forgets_what_is_deleted(world, tabwire):
    world["doubao"].next(answer='High water (涨潮) is at six: "NEAR" 100% sure, zanzibar.')
    world.ask("doubao", "明天几点涨潮? c++ a_b", "tides")
    world.ask("doubao", "Something else: aXb", "other")
    world.ask("doubao", "明天 zanzibar", "theirs", userId="someone else")

    for text in ("涨潮", "潮", "明天几点", "HIGH wat", '"NEAR"', "100%", "c++", "a_b", "_", "six 明天", "(涨潮)"):
        assert [match["sessionId"] for match in world.call("search", text=text)["matches"]] == ["tides"], text
    for text in ('""', "NEAR(a b)", "a OR b", "*", "question:six", "' --", "\\", "six seven"):
        assert world.call("search", text=text)["matches"] == [], text
    assert world.call("search", text=" ")["reason"] == "invalid_request"
    [match] = json.loads(tabwire("search", "zanzibar", "--json").stdout)
    assert (match["role"], match["excerpt"].endswith("sure, zanzibar.")) == ("assistant", True)

    world.delete("tides")
    world.delete("theirs", userId="someone else")

    assert tabwire("search", "zanzibar").stdout == ""
    assert [piece for piece in ("zanzibar", "nzi", "涨潮", "明天几") if piece.encode() in world.written()] == []
    assert listed(tabwire("search", "else", "--json")) == ["other"]


def test_history_and_export_have_every_site_and_file(world, tabwire, tmp_path):
    world.ask("doubao", "Before", "../s")
    world.call("rebind", sessionId="../s")
    world.ask("doubao", "A", "../s", attachments=[{"name": "my [notes].txt", "data": "bm90ZXM="}])
    world["gemini"].next(answer="Here it is.", image=True)
    [image] = world.ask("gemini", "Draw", "../s").all("media")
    world.ask("doubao", "B", "../s")

    messages = world.call("history", sessionId="../s")["messages"]
    assert [(message["provider"], message["text"]) for message in messages[::2]] == [
        *(("doubao-web", "A"), ("gemini-web", "Draw"), ("doubao-web", "B"))
    ]
    assert messages[3]["images"] == [image["path"]]
    assert "my [notes].txt" in tabwire("history", "../s").stdout

    exported = json.loads(tabwire("export", "../s", "--json").stdout)["messages"]
    assert [message["text"] for message in exported[::2]] == ["Before", "A", "Draw", "B"]
    assert b64decode(exported[2]["attachments"][0]["data"]) == b"notes"
    assert "]: data:image/png;base64," in tabwire("export", "../s").stdout

    out = tmp_path / "out"
    assert tabwire("export", "../s", "--out", out).returncode == 0
    text = (out / "session.md").read_text("utf-8")
    assert text.startswith("# ") and "## Gemini\n\nHere it is." in text and "files/3-1/my%20%5Bnotes%5D.txt" in text
    assert (out / "files/3-1/my [notes].txt").read_bytes() == b"notes"
    assert (list(tmp_path.iterdir()), len(list(out.glob("files/*/*")))) == ([out], 2)
    assert "not empty" in tabwire("export", "../s", "--out", out).stderr


def test_a_bulk_delete_asks_first_and_takes_only_what_it_listed(world, tabwire):
    site = world["doubao"]
    site.start_by_hand("mine")
    for name in ("old", "older", "a", "b", "new"):
        world.ask(site, name, name)
    world.ask(site, "theirs", "old", userId="someone else")
    age(world, "old", 8)
    age(world, "older", 80)

    assert listed(tabwire("delete", "--older-than", "7d", "--dry-run", "--json")) == ["old", "older"]
    unasked = tabwire("delete", "--all")
    assert (unasked.returncode, "--yes" in unasked.stderr, "older" in unasked.stdout) == (1, True, True)
    assert "no session 'typo'" in tabwire("delete", "a", "typo").stderr
    assert [tabwire("delete", *wrong).returncode for wrong in ([], ["a", "--all"], ["--older-than", "7"])] == [2] * 3
    assert len(site.asked()) == 7

    done = tabwire("delete", "--older-than", "7d", "--yes")
    assert (done.returncode, "Deleted on the site: 2" in done.stderr) == (0, True)
    assert tabwire("delete", "a", "b").returncode == 0
    assert site.asked() == [["mine"], ["new"], ["theirs"]]


def test_an_interrupted_bulk_delete_goes_on_at_its_pace(world):
    site = world["doubao"]
    world.configure(site, delete_interval_seconds=1)
    for name in "abc":
        world.ask(site, name, name)

    command = [TABWIRE, "delete", "--all", "--yes", "--user", world.user]
    with subprocess.Popen(command, env=world.env, stderr=subprocess.PIPE) as deleting:
        next(line for line in deleting.stderr if b"Pacing" in line)
        deleting.send_signal(signal.SIGINT)
        assert b"goes on" in deleting.stderr.read()

    eventually(lambda: site.asked() == [])
    assert world.call("sessions")["sessions"] == []


def test_idle_sessions_expire_only_when_asked_to_and_across_a_restart(fresh):
    site = fresh["doubao"]
    fresh.configure(site, name="brief", keep_days=7)
    for session, profile, temporary in (("kept", site, False), ("week", "brief", False), ("day", "brief", False)):
        fresh.ask(profile, session, session, temporary=temporary)
    fresh.ask(site, "temporary", "temporary", temporary=True)
    fresh.ask(site, "recent", "recent", temporary=True)
    fresh.stop()
    for session, days in (("kept", 999), ("week", 8), ("day", 1), ("temporary", 1)):
        age(fresh, session, days)

    fresh.call("status")

    eventually(lambda: site.asked() == [["kept"], ["day"], ["recent"]])

    site.next(tokens=["word "] * 3, holdAfter=1)
    in_use = fresh.send(site, "in use", "in use", temporary=True).until("text.delta")
    fresh.configure(site, temporary_seconds=0.01)
    fresh.ask("deepseek", "A turn elsewhere wakes the tidying.", "elsewhere")
    eventually(lambda: ["recent"] not in site.asked())
    site.resume()
    assert in_use.outcome == WHOLE
    eventually(lambda: site.asked() == [["kept"], ["day"]])
