"""The real acpx, with `tabwire acp` as its agent."""

import json
import shlex

import psutil
import pytest

from harness.standins import eventually
from harness.world import TABWIRE, is_gone
from hosts.programs import Program


class Acpx(Program):
    def __init__(self, world, home, profile):
        super().__init__("acpx", home, {"TABWIRE_HOME": str(world.home)})
        self.agent = [TABWIRE, "acp", profile, "--user", world.user]

    def start(self, *arguments, **options):
        return super().start("--agent", shlex.join(self.agent), "--ttl", "60", *arguments, **options)

    def agents(self):
        return [
            process for process in psutil.process_iter(["cmdline"]) if (process.info["cmdline"] or [])[1:] == self.agent
        ]


@pytest.fixture
def acpx(world, tmp_path):
    program = Acpx(world, tmp_path, "deepseek")
    program.run("sessions", "ensure", "--name", "demo")
    yield program
    program.run("sessions", "close", "demo", check=False)


def test_a_named_session_is_one_conversation_across_restarts(acpx, world):
    site = world["deepseek"]
    assert site.conversations() == []
    assert "You said: marker A" in acpx.run("prompt", "-s", "demo", "marker A").stdout
    [agent] = acpx.agents()
    world.stop()
    eventually(lambda: is_gone(agent))

    assert "You said: marker A | marker B" in acpx.run("prompt", "-s", "demo", "marker B").stdout
    assert site.asked() == [["marker A", "marker B"]]

    site.delete_by_hand(site.conversations()[0]["id"])
    refused = acpx.run("prompt", "-s", "demo", "marker C", check=False)
    assert refused.returncode
    assert "tabwire rebind" in refused.stdout + refused.stderr
    assert site.asked() == []


@pytest.mark.long
def test_a_turn_is_cancelled_and_closing_deletes_nothing(acpx, world):
    site = world["deepseek"]
    site.next(fault="stall")
    turn = acpx.start("--format", "json", "prompt", "-s", "demo", "marker A")
    next(line for line in turn.stdout if "agent_message_chunk" in line)
    acpx.run("cancel", "-s", "demo")
    results = [json.loads(line).get("result", {}) for line in turn.stdout]
    turn.communicate()
    assert "cancelled" in [result.get("stopReason") for result in results]
    assert site.last_message()["state"] == "stopped"

    acpx.run("prompt", "-s", "demo", "marker B")
    acpx.run("sessions", "close", "demo")
    assert site.asked() == [["marker A", "marker B"]]
