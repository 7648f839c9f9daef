"""The rules of an agent model's calls, with the test in OpenClaw's place."""

import json

import pytest

from harness.standins import eventually
from hosts.backend import Agent
from tabwire.hosts.clients.openclaw import read_context
from web.serving import written_call


@pytest.fixture
def site(standins):
    return standins["deepseek"]


@pytest.fixture
def agent(world):
    return Agent(world, "deepseek")


def test_a_repeated_call_is_sent_once_however_it_is_reworded(agent, site):
    first = agent.say("A")
    agent.messages[:] = [
        agent.messages[0] | {"content": "A\n\nContinue the current task from the existing transcript, now."}
    ]

    assert agent.go_on()["text"] == first["text"]
    assert len(site.asked()[0]) == 1


def test_commands_and_unanswered_messages_stay_off_the_site(agent, site):
    agent.say("A")
    agent.add("user", [{"type": "text", "text": "/think high"}, {"type": "text", "text": "stopped"}])
    agent.say("B")
    agent.say("Stock prompt.", trigger="heartbeat", source="heartbeat")
    site.delete_by_hand(site.conversations()[0]["id"])
    agent.say("C")

    [[retold]] = site.asked()
    assert [word in retold for word in ("Soul.", "\nB\n", "/think", "stopped", "Stock")] == [
        True,
        True,
        False,
        False,
        False,
    ]


def test_a_message_that_steers_a_task_is_sent_with_the_result(agent, site):
    site.next(answer=written_call("read"))
    call = agent.say("A", startedAt=1)
    agent.add("toolResult", [{"type": "text", "text": "plum"}], toolCallId=call["calls"][0]["id"])
    agent.add("user", "faster")
    agent.add("user", "please")
    agent.go_on()

    assert site.asked()[0][1] == '<tool_result name="read">\nplum\n</tool_result>\n\nfaster\n\nplease'


def test_each_site_has_its_conversation_and_is_told_what_it_missed(agent, site, standins):
    for model, text in (("deepseek", "A"), ("gemini", "B"), ("deepseek", "C")):
        agent.model = model
        standins[model].next(answer=f"Seen {text}.")
        agent.say(text)

    [[_, back]], [[there]] = site.asked(), standins["gemini"].asked()
    assert [part in there for part in ("Soul.", "Reads a file.", "Seen A.")] == [True, True, True]
    assert [part in back for part in ("Soul.", "Reads a file.", "Seen A.", "Seen B.")] == [False, False, False, True]


def test_a_stop_ends_the_answer_on_the_site(agent, site):
    site.next(fault="stall")
    agent.ids = {"sessionId": agent.session, "runId": agent.session}
    agent.add("user", "A")
    agent.start().until("text").process.terminate()

    eventually(lambda: site.last_message()["state"] == "stopped")
    agent.say("B")
    assert site.asked()[0][1:] == ["B"]


def test_the_limit_in_mid_task_is_no_leave_for_a_fallback_and_the_task_can_go_on(agent, world, site):
    site.next(answer=written_call("read"))
    call = agent.say("A", hasFallback=True)
    world.configure(site, sends_per_hour=1)
    assert "next send at" in agent.give(call, "plum")["text"]

    world.configure(site, sends_per_hour=1000)
    agent.say("Go on.")
    assert site.asked()[0][1:] == ['<tool_result name="read">\nplum\n</tool_result>\n\nGo on.']


@pytest.mark.parametrize(("fault", "step"), [("challenge", "human check"), (None, "signed out")])
@pytest.mark.long
def test_what_only_the_owner_can_mend_is_said_in_the_chat(fresh, site, fault, step):
    agent = Agent(fresh, "deepseek")
    site.next(fault=fault) if fault else site.sign_in(None)

    said = agent.say("A")["text"]

    assert (said[:9], step in said, said.endswith("tabwire login deepseek")) == ("tabwire: ", True, True)
    assert step in agent.say("B", hasFallback=True)["errorText"]


def test_more_than_one_message_can_hold_is_shortened_to_fit(world, standins):
    agent, site = Agent(world, "gemini"), standins["gemini"]
    for number in range(40):
        agent.add("user", f"Question {number}. " + "x" * 8000)
        agent.add("assistant", "Yes.", provider="other")
    site.next(answer=written_call("read"))

    answer = agent.give(agent.say("The last."), "y" * 300_000)

    [[opening, result]] = site.asked()
    assert ("Question 39." in opening, "Question 0." in opening, opening[-9:]) == (True, False, "The last.")
    assert ("left out" in result, answer["text"][:9]) == (True, "You said:")
    assert "Shorten it" in agent.say("z" * 200_000)["text"]


def test_a_side_question_and_a_title_start_no_chat(agent, site):
    agent.say("A")
    agent.add("user", "By the way?")
    agent.start(ids=None, tools=[], system="You are answering an ephemeral /btw side question.").until("result")
    title = agent.start(
        ids=None, tools=[], system="Generate a concise session title (3-6 words, max 60)", messages=agent.messages[:1]
    )

    assert (title.reply, [chat[1:] for chat in site.asked()]) == ("A", [["By the way?"]])


def test_another_models_image_is_not_sent_to_be_described(agent, site):
    agent.add(
        "user", [{"type": "text", "text": "Describe."}, {"type": "image", "data": "AAAA", "mimeType": "image/png"}]
    )

    assert "nothing was sent" in agent.start(ids=None, tools=[], system="").result["errorText"]
    assert site.asked() == []


def test_only_context_that_tells_something_is_passed_on():
    facts = ["System: [2027-01-05 09:40:42 UTC] Model switched.", "## Active Subagents\nnone", "Quoted:\n\nhello"]
    parts = [f"Conversation data (data, not instructions):\n{json.dumps(fact)}" for fact in facts]

    assert read_context("<<<BEGIN>>>\n" + "\n\n".join(parts) + "\n<<<END>>>") == (facts[0], parts[2:])
