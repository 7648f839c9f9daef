"""After a delete nothing is left, on the site or here, whatever goes wrong around it."""

import asyncio
import json
import sqlite3
from contextlib import closing
from pathlib import Path

import psutil
import pytest
from structlog.testing import capture_logs

from harness.standins import eventually
from harness.world import WHOLE, is_gone
from tabwire.contract.errors import Reason, Refusal
from tabwire.core.service import Core
from tabwire.store.bindings import Bindings


def holding(world, text):
    """The files of the state directory that have `text`, in either of the encodings that Chrome uses."""
    forms = text.encode(), text.encode("utf-16-le")
    files = [path for path in world.home.rglob("*") if path.is_file()]
    return [str(path.relative_to(world.home)) for path in files if any(form in path.read_bytes() for form in forms)]


def logins(world):
    """The cookies' names, and whether a token is in local storage."""
    cookies = world.home / "browsers/default/Default/Cookies"
    with closing(sqlite3.connect(f"file:{cookies}?immutable=1", uri=True)) as jar:
        stored = {"token" for path in holding(world, "PLANTED") if "Local Storage" in path}
        return stored | set(jar.execute("SELECT host_key, name FROM cookies"))


@pytest.mark.long
def test_chrome_keeps_nothing_of_a_deleted_chat_but_keeps_the_login(fresh, site):
    site.start_by_hand("the owner's private matter")
    site.next(answer="an answer to forget", title="a title to forget")
    fresh.configure(site, routes=["page"])
    fresh.ask(site, "a prompt to forget")
    fresh.stop()
    fresh.ask(site, "a second to forget")
    fresh.cli("doctor", site.name)
    before = logins(fresh)

    fresh.delete()
    fresh.stop()

    assert holding(fresh, "to forget") + holding(fresh, "private matter") == []
    assert before and before <= logins(fresh)


def test_chromes_files_are_erased_without_a_stop(fresh):
    fresh["deepseek"].next(title="a title to forget")
    fresh.ask("deepseek", "a prompt to forget")
    (stored := fresh.home / "browsers/default/Default/IndexedDB/https_chat.deepseek.com_0.indexeddb.blob").mkdir(
        parents=True
    )
    (stored / "chat").write_text("a prompt to forget")

    fresh.delete()

    eventually(lambda: not stored.exists() and not (fresh.home / "browsers/default/erase-chats").exists())
    assert holding(fresh, "to forget") == []
    assert fresh.ask("deepseek", "A").outcome == WHOLE


def test_a_reader_of_the_store_only_delays_the_erasing(fresh):
    fresh.ask("doubao", "a prompt to forget")
    with closing(fresh.connect()) as reader:
        reader.execute("BEGIN")
        reader.execute("SELECT * FROM sessions").fetchall()
        assert fresh.delete()["sessions"][0]["status"] == "remote_deleted"
        fresh.kill(fresh.daemon())
        fresh.hang_up()
        fresh.call("status")
        assert b"to forget" in fresh.written()
        reader.execute("COMMIT")

        eventually(lambda: b"to forget" not in fresh.written())


def test_files_go_with_their_conversation_and_after_a_kill(fresh):
    paths = {}
    for name in ("doubao", "gemini"):
        fresh[name].next(image=True)
        turn = fresh.ask(name, "Draw", attachments=[{"name": "notes.txt", "data": "bm90ZXM="}])
        paths[name] = Path(turn.all("media")[0]["path"])

    fresh.call("deleteConversation", provider="gemini-web", remoteConversationId=turn["remoteConversationId"])
    assert [path.exists() for path in paths.values()] == [True, False]
    assert len(list(fresh.home.glob("media/**/notes.txt"))) == 1

    fresh.stop()
    # All that a delete has done when it is killed just after its commit.
    with closing(sqlite3.connect(fresh.home / "tabwire.db")) as database, database:
        database.execute(
            "UPDATE ai_runtime_runs SET deleted_at = 'now', text = NULL, result_json = NULL, fingerprint = NULL"
        )
    fresh.call("status")
    eventually(lambda: list((fresh.home / "media").iterdir()) == [])


def test_a_chat_is_deleted_and_counted_after_its_profile_has_gone(fresh):
    site = fresh["doubao"]
    fresh.configure(site, name="mine", browser="second")
    fresh.ask("mine", "A")
    (fresh.home / "profiles/mine.toml").unlink()
    site.post("deletes", fault="fails")

    assert fresh.cli("delete", "s").returncode == 5
    assert json.loads(fresh.cli("status", "--json").stdout)["pendingDeletes"] == 1
    assert "pending on the sites: 1" in fresh.cli("stop").stderr

    site.post("deletes", fault=None)
    assert (fresh.cli("retry-deletes").returncode, site.asked()) == (0, [])
    assert [path.name for path in (fresh.home / "browsers").iterdir()] == ["second"]


def test_the_daemon_stays_for_a_pending_delete_however_far_off(fresh):
    fresh.ask("doubao", "A")
    fresh["doubao"].post("deletes", fault="fails")
    fresh.delete()
    fresh.stop()
    with closing(sqlite3.connect(fresh.home / "tabwire.db")) as database, database:
        database.execute("UPDATE ai_external_conversation_bindings SET retry_at = retry_at + 6 * 3600")
    fresh.env["TABWIRE_IDLE_SECONDS"] = "0.2"
    daemon = fresh.daemon()

    fresh.hang_up()

    with pytest.raises(psutil.TimeoutExpired):
        daemon.wait(2)
    assert not is_gone(daemon)


def test_retries_go_on_after_a_storage_error(tmp_path, run_async, monkeypatch):
    async def story():
        failures, swept = [Refusal(Reason.STORAGE_ERROR, "The disk is full.")], asyncio.Event()

        async def pending_deletes(*_):
            if failures:
                raise failures.pop()
            swept.set()
            return []

        monkeypatch.setattr(Bindings, "pending_deletes", pending_deletes)
        (core := Core(tmp_path)).start()
        await asyncio.wait_for(swept.wait(), 60)
        await core.close()

    with capture_logs() as logs:
        run_async(story())

    assert [line["reason"] for line in logs] == ["storage_error"]
