"""The real OpenClaw, set up by `tabwire openclaw install`. The tests share one gateway."""

import json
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

pytestmark = [pytest.mark.timeout(400), pytest.mark.xdist_group("openclaw")]
# OpenClaw names its memory files with a model call on the side, when this is on.
SLUGS = {"internal": {"enabled": True, "entries": {"session-memory": {"enabled": True, "llmSlug": True}}}}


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

    def session(self, model):
        key = f"agent:main:{uuid4()}"
        assert f"tabwire/{model}" in self.chat.say(key, f"/model tabwire/{model}")
        return key


@pytest.fixture(scope="module")
def installed(worlds, tmp_path_factory):
    defaults = {"model": {"primary": "tabwire/doubao"}, "heartbeat": {"every": "24h"}}
    config = {"agents": {"defaults": defaults}, "hooks": SLUGS}
    host = Host(OpenClaw(tmp_path_factory.mktemp("openclaw"), config=config), worlds.new())
    try:
        environment = host.openclaw.env | {"TABWIRE_HOME": str(host.world.home)}
        subprocess.run([TABWIRE, "openclaw", "install"], env=environment, check=True)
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


def test_the_marker_flow(host, standins):
    sites = {host.session(name): standins[name] for name in SITES}
    for session, site in sites.items():
        assert host.chat.say(session, "marker A") == "You said: marker A"
        assert site.asked() == [["marker A"]]

    host.stop()
    host.world.stop()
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
    notes, image = (file["name"] for file in first["attachments"])
    assert (notes, image[-4:], [file["name"] for file in second["attachments"]]) == (
        "notes.txt",
        ".png",
        ["report.pdf"],
    )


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
    host.chat.say(session, "/compact")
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


def test_a_missing_conversation_is_put_right_from_the_chat(host, standins):
    site, session = standins["doubao"], host.session("doubao")
    host.chat.say(session, "A")
    site.delete_by_hand(site.conversations()[0]["id"])
    assert host.chat.say(session, "B").endswith("type: /new")
    host.chat.say(session, "/new B")
    assert site.asked() == [["B"]]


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


def test_recovery_after_a_crash_shows_the_stored_answer(host, standins):
    site, session = standins["deepseek"], host.session("deepseek")
    site.next(tokens=["so ", "far"], fault="stall")
    host.chat.state(host.chat.start(session, "A"), "delta")
    host.stop(signal.SIGKILL)
    host.start()
    eventually(lambda: "OpenClaw was restarted" in text_of(host.chat.last(session)), 100)
    assert text_of(host.chat.last(session)).endswith("as far as it got:\n\nso")
    assert site.asked() == [["A"]]
