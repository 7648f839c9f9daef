"""What a released version has stored opens whole."""

import re
import sqlite3
from contextlib import closing
from pathlib import Path

from harness.standins import eventually
from harness.world import WHOLE
from hosts.rpc import Rpc
from web.serving import Server, assistant, user

QUESTION = "潮汐几点?\nWhen is high water?"


def restore(world, site):
    """The store, and the three chats that the site had when it was written."""
    dump = Path(__file__).with_name("store_version_1.sql").read_text("utf-8")
    recorded = re.findall(r"/a/chat/s/([0-9a-f-]+)", dump)
    for then, text in zip(recorded, (QUESTION, "Forget me", "Hello over HTTP"), strict=True):
        dump = dump.replace(then, site.start_by_hand(text))
    with closing(sqlite3.connect(world.home / "tabwire.db")) as database:
        database.executescript(dump)
        database.execute("UPDATE ai_external_conversation_bindings SET retry_at = 0 WHERE retry_at")
        database.commit()


def test_a_store_of_version_1_opens_whole(fresh):
    restore(fresh, site := fresh["deepseek"])

    rows = fresh.call("sessions")["sessions"]
    assert [(row["title"], row["turns"], row["client"], row["status"]) for row in rows] == [
        (None, 0, "acp", "unbound"),
        ("Hello over HTTP", 1, "http", "active"),
        ("潮汐几点? When is high water?", 1, None, "active"),
    ]
    assert [match["sessionId"] for match in fresh.call("search", text="潮汐")["matches"]] == ["notes"]
    assert fresh.call("history", sessionId="notes")["messages"][0]["text"] == QUESTION
    eventually(lambda: ("gone", "remote_deleted") in fresh.statuses())

    again = fresh.ask(site, QUESTION, "notes", sendRequestId="k1", attachments=[{"name": "a.txt", "data": "bm90ZXM="}])
    assert (again.outcome, again["text"]) == (WHOLE, f"You said: {QUESTION}")
    assert fresh.ask(site, "B", "notes").outcome == WHOLE
    with Server(fresh) as server:
        transcript = [user("Hello over HTTP"), assistant("You said: Hello over HTTP"), user("C")]
        assert server.post(site, transcript).status_code == 200
    assert site.asked() == [[QUESTION, "B"], ["Hello over HTTP", "C"]]
    with closing(Rpc(fresh, "deepseek")) as editor:
        assert [session["cwd"] for session in editor.call("session/list")["sessions"]] == ["/project"]

    fresh.delete("notes")
    assert "潮汐".encode() not in fresh.written()
