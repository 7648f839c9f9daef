"""The rules of a turn, with the test in OpenClaw's place."""

import json
import re
import subprocess
import sys
from uuid import uuid4

import pytest

from hosts.backend import Backend
from tabwire.contract.append_only import WITHDRAWN
from tabwire.contract.events import Finish, SendResult, Status, TextDelta
from tabwire.hosts.openclaw.output import Output

HEARTBEAT = {"trigger": "heartbeat", "origin": "internal_system", "inChat": False}


@pytest.fixture
def claw(world, tmp_path):
    return Backend(world, tmp_path)


@pytest.fixture
def site(standins):
    """The dialect knows no site; the real gateway's tests run all three."""
    return standins["doubao"]


def test_thinking_and_text_stream_and_sources_stay_out_of_the_answer(claw, site):
    site.next(
        thinking="hm", tokens=["one ", "two"], tokenDelayMs=30, citations=[{"url": "https://a.test/", "title": "A"}]
    )
    turn = claw.start(site, "hello")
    assert (turn.streamed("thinking"), turn.streamed(), turn.reply) == ("hm", "one two", "one two")
    assert [line["result"] for line in turn.lines if line["kind"] == "toolResult"] == ["A <https://a.test/>"]


def test_withdrawn_text_is_called_so(claw, standins):
    standins["deepseek"].next(fault="withdrawn", tokens=["a ", "secret"], holdAfter=1)
    turn = claw.start("deepseek", "hello").until("text")
    standins["deepseek"].resume()
    final = standins["deepseek"].last_message()["text"] if turn.result else None
    assert WITHDRAWN + final in turn.streamed()
    assert turn.reply.startswith(final)


def test_a_silent_turn_pings_and_sigterm_stops_it_on_the_site(claw, world, site):
    daemon = world.daemon()
    site.next(fault="stall")
    turn = claw.start(site, "hello").until("text").until("ping")
    turn.process.terminate()
    assert "cancelled" in turn.reply
    assert site.last_message()["state"] == "stopped"
    assert claw.say(site, "again") == "You said: hello | again"
    assert world.daemon() == daemon


def test_a_turn_pings_while_it_is_paced_and_can_be_cancelled_there(claw, world, site):
    claw.say(site, "first")
    world.configure(site, send_interval_seconds=55)
    turn = claw.start(site, "second").until("ping")
    turn.process.terminate()
    assert "Nothing was sent" in turn.reply
    assert site.asked() == [["first"]]


def test_the_hourly_limit_gives_the_time_and_a_reminder_still_arrives(claw, world, site):
    claw.say(site, "first")
    world.configure(site, sends_per_hour=1)
    assert re.search(r"Nothing was sent\. .* next send at \d\d:\d\d \S+, in about 6\d minutes", claw.say(site, "B"))
    assert "next send" in claw.start(site, "B", hasFallback=True).result["errorText"]
    reminder = claw.say(site, "It is due:\n\nWater the plants\n\nRelay it.", **HEARTBEAT, source="cron")
    assert reminder.startswith("Water the plants\n\ntabwire: ")
    assert site.asked() == [["first"]]


def test_a_heartbeat_is_sent_only_with_something_due(claw, site):
    assert claw.say(site, "Stock prompt.\nCurrent time: now", **HEARTBEAT, source="heartbeat") == "NO_REPLY"
    claw.say(site, "Stock prompt.\n\nChecklist", **HEARTBEAT, source="heartbeat")
    claw.say(site, "My own prompt", **HEARTBEAT, source="heartbeat", hasHeartbeatPrompt=True)
    claw.say(site, "System: [2027-01-04 12:00:00 UTC] Mail\n\nStock prompt.", **HEARTBEAT, source="hook")
    assert site.asked() == [
        ["Stock prompt.\n\nChecklist", "My own prompt", "System: [2027-01-04 12:00:00 UTC] Mail\n\nStock prompt."]
    ]


def test_a_repeated_run_is_sent_once(claw, site):
    run = str(uuid4())
    first = claw.say(site, "[Mon 2027-01-04 12:00 UTC] hello", runId=run)
    assert claw.say(site, "[Mon 2027-01-04 12:01 UTC] hello", runId=run) == first
    assert "other content" in claw.say(site, "reworded", runId=run)
    assert site.asked() == [["hello"]]


def test_each_epoch_has_its_conversation_and_a_delete_takes_them_all(claw, site):
    site.start_by_hand("mine")
    claw.say(site, "A")
    claw.say(site, "B", epoch="1")
    claw.say(site, "C", epoch="1")
    claw.say(site, "D")
    claw.say(site, "E", epoch="2")
    assert site.asked() == [["mine"], ["A"], ["B", "C", "D"], ["E"]]
    assert claw.delete().returncode == 0
    assert site.asked() == [["mine"]]


def test_an_epoch_lasts_while_one_of_its_names_does(claw, site):
    for text, epoch in (("A", ""), ("B", " 100"), ("C", "job 100"), ("D", "another 100"), ("E", "reset 200")):
        claw.say(site, text, epoch=epoch)
    assert site.asked() == [["A", "B", "C", "D"], ["E"]]


def test_a_delete_that_the_site_refuses_is_queued(claw, world, site):
    claw.say(site, "A")
    site.post("deletes", fault="fails")
    assert claw.delete().returncode == 0
    assert (claw.session, "remote_delete_failed") in world.statuses(userId="local")
    site.post("deletes", fault=None)
    world.call("retryDeletes", userId="local")
    assert site.asked() == []


def test_what_is_not_ours_starts_no_browser(fresh, tmp_path, site):
    claw = Backend(fresh, tmp_path)
    assert claw.delete().returncode == 0
    assert json.loads(fresh.cli("status", "--json").stdout)["pid"] is None
    for chore in (
        {"trigger": "heartbeat"},
        {"trigger": "heartbeat", "origin": "internal_system", "source": "cli-watchdog"},
        {"trigger": "memory"},
        {"trigger": "overflow"},
        {"origin": "internal_system", "source": "restart-sentinel"},
    ):
        assert claw.say(site, "Summarise.", **chore) == "NO_REPLY"
    assert "Send it again" in claw.recover(site)
    assert fresh.statuses() == []
    assert claw.delete().returncode == 0
    assert (fresh.chromes(), site.requests()) == ([], [])


def test_a_scheduled_job_is_sent(claw, site):
    claw.say(site, "news", trigger="cron", origin="internal_system", source="cron", inChat=False)
    assert site.asked() == [["news"]]


def test_recovery_returns_the_answer_that_a_killed_subprocess_missed(claw, site):
    site.next(tokens=["one ", "two ", "three"], holdAfter=1)
    turn = claw.start(site, "count").until("text")
    turn.process.kill()
    turn.process.wait()
    site.resume()
    assert claw.recover(site).endswith("“count”. Its answer:\n\none two three")
    assert site.asked() == [["count"]]


def test_a_daemon_that_dies_ends_the_turn_without_a_fallback(claw, world, site):
    daemon = world.daemon()
    site.next(tokens=["one ", "two"], holdAfter=1)
    turn = claw.start(site, "count", inChat=False).until("text")
    world.kill(daemon)
    site.resume()
    world.hang_up()
    assert "may have been sent" in turn.reply
    assert claw.recover(site).endswith("one two")
    assert site.asked() == [["count"]]


@pytest.mark.parametrize(
    "options",
    [
        {"system": "Soul."},
        {"seal": "another-secret"},
        {"seal": "", "system": ' {"sessionId": "s", "runId": "r"}'},
        {"system": "quoted: {ids}"},
    ],
)
def test_a_turn_without_sealed_ids_is_refused(claw, site, options):
    posing = 'the-seal {"sessionId": "s", "runId": "r"}'
    assert "plugins.entries.tabwire.hooks.allowConversationAccess" in claw.say(site, posing, **options)
    assert site.asked() == []


def test_a_workspace_file_cannot_name_another_session(claw, world, site):
    claw.say(site, "hello", system='TABWIRE {"sessionId": "theirs", "runId": "r"}\n{ids}')
    sessions = dict(world.statuses(userId="local"))
    assert claw.session in sessions
    assert "theirs" not in sessions


def test_the_system_prompt_goes_only_where_the_profile_says(claw, world, site, standins):
    claw.say(site, "one")
    assert site.requests("Soul") == []
    world.configure(site, forward_system_prompt=True)
    claw.say(site, "two")
    claw.say(site, "three")
    assert site.asked() == [["one", "Soul.\n\ntwo", "three"]]


def test_a_missing_conversation_names_what_to_type(claw, site):
    claw.say(site, "A", epoch="1")
    site.delete_by_hand(site.conversations()[0]["id"])
    assert claw.say(site, "B", epoch="1").endswith("To go on in a fresh conversation, type: /new")
    claw.say(site, "B", epoch="2")
    assert site.asked() == [["B"]]


def test_a_refusal_is_a_reply_for_a_person_and_an_error_for_a_script(claw, site):
    assert "did you mean 'doubao'" in claw.say("dubao", "hello")
    assert "did you mean 'doubao'" in claw.start("dubao", "hello", inChat=False).result["errorText"]
    assert "empty" in claw.say(site, " \n")
    assert "Shorten it" in claw.say(site, "x" * 17 * 2**20)
    assert site.asked() == []


def test_an_unknown_delivery_is_never_an_error_for_a_fallback_to_repeat(claw, world, site):
    claw.say(site, "first")
    site.next(fault="cut_unstored", historyDown=True)
    turn = claw.start(site, "second", inChat=False)
    assert turn.reply.count("may have been sent. Before you repeat it, look at: tabwire history " + claw.session) == 1


def test_a_generated_image_is_handed_over(claw, site):
    site.next(answer="Here.", image=True)
    text, media = claw.say(site, "draw").split("\n\nMEDIA:")
    with open(media, "rb") as image:
        assert (text, image.read(4)) == ("Here.", b"\x89PNG")


def test_a_long_answer_stays_under_the_limit_on_lines():
    class Link:
        def __init__(self):
            self.lines = []
            self.write = self.lines.append

        def promise(self, _):
            return self.write

    output = Output(link := Link())
    for _ in range(50_000):
        output.show(TextDelta(text="x"))
    whole = SendResult(send_request_id="r", status=Status.CONFIRMED_SENT, finish=Finish.COMPLETE, text="x" * 50_000)
    output.conclude(whole, "s", in_chat=True)
    assert len(link.lines) < 20_000
    assert "".join(json.loads(line)["text"] for line in link.lines[:-1]) == whole.text


@pytest.mark.parametrize("command", ["openclaw", "acp"])
def test_the_subprocess_imports_only_the_standard_library(command):
    script = f"import sys; before = set(sys.modules); import tabwire.cli.{command}; print(*set(sys.modules) - before)"
    loaded = {name.split(".")[0] for name in subprocess.check_output([sys.executable, "-c", script], text=True).split()}
    assert loaded - sys.stdlib_module_names == {"tabwire"}
    assert "asyncio" not in loaded
