"""Nothing is sent that cannot be recorded, and a file that cannot be used is left as it is."""

import sqlite3
import sys
from contextlib import closing

import psutil
import pytest

from harness.world import WHOLE, refused

on_linux = pytest.mark.skipif(sys.platform != "linux", reason="needs prlimit")


def fill_the_disk(daemon):
    """For the daemon alone, every write to a file now fails."""
    daemon.rlimit(psutil.RLIMIT_FSIZE, (0, psutil.RLIM_INFINITY))


def free_the_disk(daemon):
    daemon.rlimit(psutil.RLIMIT_FSIZE, (psutil.RLIM_INFINITY, psutil.RLIM_INFINITY))


@on_linux
def test_with_a_full_disk_nothing_is_sent_or_deleted(fresh):
    site = fresh["doubao"]
    fresh.ask(site, "A")
    fill_the_disk(daemon := fresh.daemon())

    assert fresh.ask(site, "B", sendRequestId="k").outcome == refused("storage_error")
    assert fresh.delete()["reason"] == "storage_error"
    assert site.asked() == [["A"]]

    free_the_disk(daemon)
    assert fresh.ask(site, "B", sendRequestId="k").outcome == WHOLE
    assert site.asked() == [["A", "B"]]


@on_linux
def test_a_disk_that_fills_during_a_turn_loses_neither_the_answer_nor_the_binding(fresh):
    site, daemon = fresh["deepseek"], fresh.daemon()
    site.next(tokens=["word "] * 30, holdAfter=1)
    turn = fresh.send(site, "A", sendRequestId="k").until("text.delta")

    fill_the_disk(daemon)
    site.resume()
    assert (turn.outcome, turn["text"]) == (("confirmed_sent", "complete", "storage_error"), "word " * 30)

    free_the_disk(daemon)
    assert fresh.ask(site, "A", sendRequestId="k")["text"] == "word " * 30
    assert fresh.ask(site, "B").outcome == WHOLE
    assert site.asked() == [["A", "B"]]


def make_read_only(path):
    # Permissions do not bind root. SQLite treats a file of an unknown write version as read-only for everyone.
    data = path.read_bytes()
    path.write_bytes(data[:18] + b"\x03" + data[19:])


def make_newer(path):
    with closing(sqlite3.connect(path)) as database:
        database.execute("PRAGMA user_version = 999")


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (make_read_only, "readonly"),
        (make_newer, "newer tabwire"),
        (lambda path: path.write_bytes(b"not a database" * 500), "not a database"),
        (lambda path: path.write_bytes(path.read_bytes()[:6000]), "malformed"),
    ],
    ids=["read-only", "newer", "garbage", "cut short"],
)
@pytest.mark.long
def test_an_unusable_store_is_named_and_untouched(fresh, spoil, cause):
    fresh.call("sessions")
    fresh.stop()
    spoil(path := fresh.home / "tabwire.db")
    before = path.read_bytes()

    turn = fresh.ask("doubao", "A")
    fresh.stop()

    assert turn.outcome == refused("storage_error")
    assert cause in turn["message"] and str(path) in turn["message"]
    assert path.read_bytes() == before
    assert fresh["doubao"].requests() == []
