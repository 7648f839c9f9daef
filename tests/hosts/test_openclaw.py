"""The real OpenClaw, set up by `tabwire openclaw install`. The tests share one gateway."""

import json
import re
import signal
import subprocess
from uuid import uuid4

import pytest

from harness import SITES
from harness.samples import PDF, PNG
from harness.standins import eventually
from harness.world import TABWIRE
from hosts.chat import Chat, text_of
from hosts.programs import OpenClaw
from web.serving import Server, written_call

pytestmark = [pytest.mark.timeout(400), pytest.mark.xdist_group("openclaw")]
# OpenClaw names its memory files with a model call on the side, when this is on.
SLUGS = {"internal": {"enabled": True, "entries": {"session-memory": {"enabled": True, "llmSlug": True}}}}
AGENTS = {
    "main": {"default": True},
    "backed": {"model": {"primary": "tabwire-agent/capped", "fallbacks": ["tabwire/capped", "tabwire/gemini"]}},
}
SUMMARY = """## Decisions
The word was plum.
## Open TODOs
None.
## Constraints/Rules
None.
## Pending user asks
None.
## Exact identifiers
None."""
DECORATIONS = (
    "/new",
    "/model",
    "/compact",
    "Runtime: agent=",
    "OPENCLAW_INTERNAL_CONTEXT>>>\nConv",
    "UTC] ",
    "System: [",
)


class Host:
    def __init__(self, openclaw, world):
        self.openclaw = openclaw
        self.world = world
        self.chat = None

    def start(self):
        self.openclaw.start_gateway()
        self.chat = Chat(self.openclaw)

    def stop(self, how=signal.SIGTERM):
        self.openclaw.stop_gateway(how)
        if self.chat:
            self.chat.close()

    def session(self, model, provider="tabwire"):
        key = f"agent:main:{uuid4()}"
        assert f"{provider}/{model}" in self.chat.say(key, f"/model {provider}/{model}")
        return key

    def schedule(self, payload, target="main", **job):
        """Add a job, run it once, and remove it. Returns how the run ended."""
        daily = {"kind": "every", "everyMs": 86_400_000}
        job = {"name": "job", "schedule": daily, "sessionTarget": target, "wakeMode": "now", "payload": payload} | job
        added = self.chat.call("cron.add", **job)["id"]
        self.chat.call("cron.run", id=added, mode="force")
        ended = {"jobId": added, "action": "finished"}
        finished = self.chat.until(
            lambda said: said.get("event") == "cron" and ended.items() <= said["payload"].items()
        )
        self.chat.call("cron.remove", id=added)
        return finished["payload"]["status"]

    def beat(self, session):
        self.chat.heard.clear()
        self.chat.call("wake", mode="now", text="tick", sessionKey=session)
        return self.chat.until(lambda message: message.get("event") == "heartbeat")["payload"]["status"]

    def shown(self, session):
        return [text_of(message) for message in self.chat.call("chat.history", sessionKey=session)["messages"]]


@pytest.fixture(scope="module")
def installed(worlds, tmp_path_factory):
    defaults = {"model": {"primary": "tabwire/doubao"}, "heartbeat": {"every": "24h"}}
    config = {"agents": {"defaults": defaults, "entries": AGENTS}, "hooks": SLUGS}
    host = Host(OpenClaw(tmp_path_factory.mktemp("openclaw"), config=config), worlds.new())
    try:
        environment = host.openclaw.env | {"TABWIRE_HOME": str(host.world.home)}
        subprocess.run([TABWIRE, "openclaw", "install", "--agent"], env=environment, check=True)
        host.start()
        yield host
    finally:
        host.stop()
        worlds.end(host.world)


@pytest.fixture
def host(installed, standins):
    standins.reset()
    yield installed
    print(installed.world.log()[-3000:], installed.openclaw.log.read_text()[-3000:])
    assert installed.world.leaks() == []
    assert "Unexpected failure" not in installed.world.log()


def test_the_marker_flow(host, standins, pytestconfig):
    sites = {host.session(name): standins[name] for name in SITES}
    for session, site in sites.items():
        assert host.chat.say(session, "marker A") == "You said: marker A"
        assert site.asked() == [["marker A"]]

    host.world.stop()
    # A gateway is slow to start, and the day with an agent restarts it too.
    if pytestconfig.getoption("--long"):
        host.stop()
        host.start()
    for session, site in sites.items():
        assert site.asked() == [["marker A"]]
        assert host.chat.say(session, "marker B") == "You said: marker A | marker B"
        assert site.asked() == [["marker A", "marker B"]]

    for session, site in sites.items():
        host.chat.say(session, "/new")
        assert site.asked() == [["marker A", "marker B"]]
        assert host.chat.say(session, "marker C") == "You said: marker C"
        assert site.asked() == [["marker A", "marker B"], ["marker C"]]
        site.start_by_hand("mine")
        host.chat.call("sessions.delete", key=session)
        eventually(lambda site=site: site.asked() == [["mine"]])
    eventually(lambda: [status for _, status in host.world.statuses()].count("remote_deleted") == 2 * len(SITES))


def test_text_and_thinking_stream_until_the_person_stops_the_turn(host, standins):
    site, session = standins["deepseek"], host.session("deepseek")
    host.chat.say(session, "/reasoning stream")
    site.next(thinking="let me see", tokens=["first ", "second"], fault="stall")
    run = host.chat.start(session, "A")
    assert text_of(host.chat.state(run, "delta")["message"]).strip() == "first"
    host.chat.until(lambda message: message.get("event") == "agent" and "let me see" in json.dumps(message))
    assert site.last_message()["state"] == "generating"
    daemon = host.world.daemon()
    host.chat.call("chat.abort", sessionKey=session, runId=run)
    eventually(lambda: site.last_message()["state"] == "stopped")
    host.chat.say(session, "B")
    assert site.asked() == [["A", "B"]]
    assert host.world.daemon() == daemon


def test_a_long_answer_with_sources_arrives_whole(host, standins):
    standins["deepseek"].next(tokens=["x"] * 21_000, citations=[{"url": "https://a.test/", "title": "A"}])
    assert host.chat.say(host.session("deepseek"), "A") == "x" * 21_000


def test_images_and_documents_reach_the_site_without_their_paths(host, standins):
    site, session = standins["doubao"], host.session("doubao")
    files = [("notes.txt", "text/plain", b"some notes"), ("dot.png", "image/png", PNG)]
    host.chat.say(session, "look", files)
    host.chat.say(session, "read", [("report.pdf", "application/pdf", PDF)])
    assert site.asked() == [["look", "read"]]
    first, _, second, _ = site.conversations()[0]["messages"]
    names = [[file["name"] for file in message["attachments"]] for message in (first, second)]
    assert names == [["notes.txt", names[0][-1]], ["report.pdf"]]
    assert names[0][-1].endswith(".png")


def test_an_agent_is_shown_an_image(host, standins):
    site = standins["gemini"]
    host.chat.say(host.session("gemini", "tabwire-agent"), "look", [("dot.png", "image/png", PNG)])
    [chat] = site.conversations()
    assert ("look" in chat["messages"][0]["text"][-500:], len(chat["messages"][0]["attachments"])) == (True, 1)


def test_an_image_that_is_too_large_to_pass_inline_is_sent_once(host, standins):
    site = standins["doubao"]
    host.chat.say(host.session("doubao"), "look", [("photo.png", "image/png", PNG + bytes(3_000_000))])
    assert site.asked() == [["look"]]
    assert len(site.conversations()[0]["messages"][0]["attachments"]) == 1


def test_a_generated_image_reaches_the_chat(host, standins):
    session = host.session("doubao")
    standins["doubao"].next(answer="Here.", image=True)
    host.chat.say(session, "draw")
    eventually(lambda: "image" in [part["type"] for part in host.chat.last(session)["content"]])


def test_titles_and_summaries_leave_the_site_alone(host, standins):
    site, session = standins["doubao"], f"agent:main:dashboard:{uuid4()}"
    host.chat.say(session, "A")
    host.chat.call("sessions.list", includeDerivedTitles=True)
    assert "not needed" in host.chat.say(session, "/compact")
    host.chat.say(session, "/btw what was that about?")
    host.chat.say(session, "B")
    host.chat.say(session, "/reset")
    host.chat.say(session, "C")
    assert site.asked() == [["A", "B"], ["C"]]


def test_a_heartbeat_and_its_events_stay_off_the_site(host, standins):
    site, session = standins["doubao"], "agent:main:main"
    host.chat.say(session, "A")
    host.chat.heard.clear()
    host.chat.call("wake", mode="now", text="the kettle has boiled")
    beat = host.chat.until(lambda message: message.get("event") == "heartbeat")["payload"]
    assert beat["status"].startswith("ok"), beat
    host.chat.call("wake", mode="next-heartbeat", text="the post has come")
    host.chat.say(session, "B")
    assert site.asked() == [["A", "B"]]


@pytest.mark.parametrize("provider", ["tabwire", "tabwire-agent"])
def test_a_reminder_reaches_the_chat_also_when_it_waits_for_a_heartbeat(host, standins, provider):
    site, session = standins["doubao"], "agent:main:main"
    host.chat.say(session, "/new")
    host.chat.say(session, f"/model {provider}/doubao")
    site.next(answer="Time to water the plants!")
    assert host.schedule({"kind": "systemEvent", "text": "Reminder: water"}) == "ok"
    assert host.shown(session)[-1] == "Time to water the plants!"

    host.schedule({"kind": "systemEvent", "text": "Reminder: post"}, wakeMode="next-heartbeat")
    host.chat.say(session, "A")
    [[reminder, *later]] = site.asked()
    assert "Reminder: water\n\nPlease relay" in reminder
    assert later[-1].endswith("(A reminder has fallen due: Reminder: post)\n\nA")


@pytest.mark.parametrize("provider", ["tabwire", "tabwire-agent"])
@pytest.mark.long
def test_an_isolated_job_leaves_no_chat_behind(host, standins, provider):
    host.world.configure("doubao", name="brief", temporary_seconds=1)
    job = {"kind": "agentTurn", "message": "news", "model": f"{provider}/brief"}
    assert host.schedule(job, "isolated", delivery={"mode": "none"}) == "ok"
    eventually(lambda: [chat["deleted"] for chat in standins["doubao"].conversations(deleted_too=True)] == [True])


@pytest.mark.parametrize("provider", ["tabwire", "tabwire-agent"])
@pytest.mark.long
def test_a_mode_is_chosen_by_name_or_by_think(host, standins, provider):
    session = host.session("deepseek", provider)
    for message in ("A", "/think high", "B", "/think off", f"/model {provider}/deepseek:search", "C"):
        host.chat.say(session, message)
    [chat] = standins["deepseek"].conversations()
    assert [one["mode"] for one in chat["messages"] if one["role"] == "user"] == ["default", "thinking", "search"]


def test_only_a_message_that_was_not_sent_goes_to_a_fallback(host, standins):
    session = f"agent:backed:{uuid4()}"
    host.world.ask("deepseek", "The hour's one send.", session)
    host.world.configure("deepseek", name="capped", sends_per_hour=1)
    assert "You said: A" in host.chat.say(session, "A")
    assert standins["gemini"].asked() == [["A"]]

    host.world.configure("deepseek", name="capped")
    for _ in range(3):
        standins["deepseek"].next(answer=written_call("no_such_tool"))
    assert "tabwire: The model's call cannot be used" in host.chat.say(session, "B")
    assert standins["gemini"].asked() == [["A"]]


def test_an_agent_is_compacted_in_its_chat_and_outlives_a_full_one(host, standins):
    site, session = standins["deepseek"], host.session("deepseek", "tabwire-agent")
    for message in ("The word is plum.", "filler " * 16_000, "More."):
        site.next(answer="Noted.")
        host.chat.say(session, message)
    site.next(answer=SUMMARY)
    assert "Compacted" in host.chat.say(session, "/compact")
    host.chat.say(session, "After.")
    [[*_, request, after]] = site.asked()
    assert (len(request) < 3000, "/compact" in request, after.endswith("After.")) == (True, False, True)

    site.next(fault="conversation_full")
    site.next(answer="Still here.")
    assert host.chat.say(session, "Again.") == "Still here."
    [_, [fresh]] = site.asked()
    assert ("The word was plum" in fresh, "SOUL.md" in fresh, fresh.endswith("Again.")) == (True, True, True)


def test_a_day_with_an_agent(host, standins):
    site, workspace = standins["deepseek"], host.openclaw.home / ".openclaw" / "workspace-main"
    paced = {"name": "paced", "send_interval_seconds": 1, "sends_per_hour": 1000}
    host.world.configure(site, **paced)
    session = host.session("paced", "tabwire-agent")
    workspace.mkdir(exist_ok=True)
    (workspace / "SOUL.md").write_text("You are Juniper, a harbour pilot.\n")
    (workspace / "MEMORY.md").write_text("- The owner's boat is the Alba.\n")

    def sent():
        return [text for chat in site.asked() for text in chat]

    def say(message, *answers):
        for answer in answers:
            site.next(answer=answer)
        return host.chat.say(session, message)

    assert say("Who are you, and what do you remember?", "Juniper. Your boat is the Alba.").startswith("Juniper.")
    assert all(fact in sent()[0] for fact in ("a harbour pilot", "boat is the Alba", "what do you remember?"))

    steps = [{"name": "write", "arguments": {"path": f"step{n}.txt", "content": f"step {n}"}} for n in range(10)]
    site.post("model", plan=steps, answer="All ten are written.", slipEvery=2)
    assert say("Write the ten steps.").endswith("All ten are written.")
    assert [(workspace / f"step{n}.txt").read_text() for n in range(10)] == [f"step {n}" for n in range(10)]
    assert not [text for text in host.shown(session) if "tool_call" in text or "DSML" in text]

    before, memory = len(sent()), "- The owner's boat is the Alba.\n- The owner likes plums.\n"
    say("Remember that I like plums.", written_call("write", path="MEMORY.md", content=memory), "Saved.")
    say("Thanks.", "Any time.")
    assert "The owner likes plums." in sent()[-1]
    assert len("".join(sent()[before:]).encode()) < 2000

    # A job of the kind "systemEvent" goes to the main session, which OpenClaw never deletes.
    reminder = {"kind": "agentTurn", "message": "Reminder: the tide"}
    site.next(answer="High water is in ten minutes.")
    assert host.schedule(reminder, f"session:{session}", delivery={"mode": "none"}) == "ok"
    assert ("Reminder: the tide" in sent()[-1], host.shown(session)[-1]) == (True, "High water is in ten minutes.")

    before = sent()
    assert [host.beat(session)[:2] for _ in range(2)] == ["ok", "ok"]

    host.world.configure(site, **paced | {"send_interval_seconds": 55})
    run = host.chat.start(session, "Never mind this.")
    eventually(lambda: host.world.call("queue")["turns"])
    host.chat.call("chat.abort", sessionKey=session, runId=run)
    eventually(lambda: not host.world.call("queue")["turns"])

    host.world.configure(site, **paced | {"sends_per_hour": 5})
    assert re.search(r"^tabwire: .* Nothing was sent\. .* next send at \d\d:\d\d", say("One too many."))
    assert sent() == before

    host.world.configure(site, **paced)
    host.stop()
    host.world.stop()
    host.start()
    assert say("Still there?", "Yes.") == "Yes."
    assert (sent()[:-1], sent()[-1].endswith("Still there?"), len(sent()[-1]) < 2000) == (before, True, True)

    say("/new")
    assert say("Good morning.", "Good morning!") == "Good morning!"
    [day, [morning]] = site.asked()
    assert ("likes plums" in morning, "Still there?" in morning) == (True, False)
    assert not [text for text in sent() if "Never mind" in text or "One too many" in text]
    said = [*day[1:], morning.rpartition("Never make up a result")[2]]
    assert not [(mark, text) for text in said for mark in DECORATIONS if mark in text]

    host.chat.call("sessions.delete", key=session)
    eventually(lambda: site.asked() == [])


@pytest.mark.long
def test_over_http_commands_leave_one_chat_for_each_epoch_and_a_delete_takes_them(host, standins):
    site, before = standins["deepseek"], host.openclaw.config.read_text()
    with Server(host.world, user="local") as server:
        settings = json.loads(before)
        settings["models"]["providers"]["webchat"] = {
            "baseUrl": f"{server.url}/v1",
            "apiKey": server.token,
            "api": "openai-completions",
            "models": [{"id": "deepseek", "name": "DeepSeek", "compat": {"supportsPromptCacheKey": True}}],
        }
        host.openclaw.reconfigure(json.dumps(settings))
        try:
            session = host.session("deepseek", "webchat")
            for message in ("five", "/new", "six", "seven", "/model webchat/deepseek", "eight"):
                host.chat.say(session, message)
            assert [[text.rpartition("\n")[2] for text in chat] for chat in site.asked()] == [
                ["five"],
                ["six", "seven", "eight"],
            ]

            site.next(answer="Noted.")
            host.chat.say(session, "filler " * 16_000)
            site.next(answer=SUMMARY)
            assert "Compacted" in host.chat.say(session, "/compact")
            host.chat.say(session, "nine")
            assert site.asked()[1][-1] == "nine"
            assert not [text for chat in site.asked() for text in chat for mark in DECORATIONS if mark in text]

            host.chat.call("sessions.delete", key=session)
            eventually(lambda: site.asked() == [])
        finally:
            host.openclaw.reconfigure(before)


@pytest.mark.long
def test_a_missing_conversation_is_put_right_from_the_chat(host, standins):
    site, session = standins["doubao"], host.session("doubao")
    host.chat.say(session, "A")
    site.delete_by_hand(site.conversations()[0]["id"])
    assert host.chat.say(session, "B").endswith("type: /new")
    host.chat.say(session, "/new B")
    assert site.asked() == [["B"]]


@pytest.mark.long
def test_the_command_line_and_the_chat_share_a_session(host, standins):
    site, session = standins["gemini"], f"agent:main:{uuid4()}"
    command = ("agent", "--session-key", session, "--model", "tabwire/gemini", "-m")
    assert "You said: A" in host.openclaw.run(*command, "A").stdout
    host.chat.call("sessions.patch", key=session, model="tabwire/gemini")
    host.chat.say(session, "B")
    assert site.asked() == [["A", "B"]]
    site.delete_by_hand(site.conversations()[0]["id"])
    refused = host.openclaw.run(*command, "C", check=False)
    assert refused.returncode
    assert "type: /new" in refused.stdout + refused.stderr


def test_a_forwarded_system_prompt_goes_once_and_without_the_ids(host, standins):
    host.world.configure("doubao", name="told", forward_system_prompt=True)
    session = host.session("told")
    host.chat.say(session, "A")
    host.chat.say(session, "B")
    [[first, second]] = standins["doubao"].asked()
    assert ("OpenClaw" in first, "runId" in first, first[-3:], second) == (True, False, "\n\nA", "B")


@pytest.mark.long
def test_recovery_after_a_crash_shows_the_stored_answer(host, standins):
    site, session = standins["deepseek"], host.session("deepseek")
    site.next(tokens=["so ", "far"], fault="stall")
    host.chat.state(host.chat.start(session, "A"), "delta")
    host.stop(signal.SIGKILL)
    host.start()
    eventually(lambda: "OpenClaw was restarted" in text_of(host.chat.last(session)), 100)
    assert text_of(host.chat.last(session)).endswith("as far as it got:\n\nso")
    assert site.asked() == [["A"]]


@pytest.mark.long
def test_doctor_knows_both_kinds_of_model(host):
    environment = host.openclaw.env | {"TABWIRE_HOME": str(host.world.home)}
    said = subprocess.run([TABWIRE, "doctor", "doubao", "--json"], env=environment, capture_output=True).stdout

    [check] = [one for one in json.loads(said) if one["name"] == "OpenClaw"]
    assert (check["verdict"], "tabwire/ and tabwire-agent/ models" in check["detail"]) == ("ok", True)
