"""Requests in the shape that OpenClaw gives them. tests/hosts/test_openclaw_provider.py runs the program itself."""

import pytest

from web.serving import Server, assistant, user, written_call

SYSTEM = "<!-- a mark -->\nYou are a personal assistant running inside OpenClaw.\nUSER.md: private"
CONTEXT = user("<<<BEGIN_OPENCLAW_INTERNAL_CONTEXT>>>\nnone\n<<<END_OPENCLAW_INTERNAL_CONTEXT>>>")
RUNTIME = "\n\nRuntime: agent=main | host=private"
QUEUED = "[Queued user message from a previous active turn; preserved as context only.]\n"
GO_ON = "Continue the current task from the existing transcript, preserving completed work."


def ask(server, *messages):
    request = [{"role": "system", "content": SYSTEM}, *messages, CONTEXT]
    tools = [{"type": "function", "function": {"name": "read"}}]
    return server.post("doubao", request, tools=tools, prompt_cache_key="abc:0").json()["choices"][0]["message"]


def test_a_reworded_retry_is_a_retry(server, doubao):
    first = user(f"[Mon 2027-01-04 12:09 UTC] A{RUNTIME}")
    doubao.next(answer=written_call("read"))
    call = ask(server, first)
    assert ask(server, user(f"[Mon 2027-01-04 12:10 UTC] {QUEUED}A\n\n{GO_ON}{RUNTIME}")) == call
    loop = [first, call, {"role": "tool", "tool_call_id": call["tool_calls"][0]["id"], "content": "plum"}]
    answer = ask(server, *loop)
    assert ask(server, *loop, user(f"[Mon 2027-01-04 12:10 UTC] {GO_ON}")) == answer
    ask(server, *loop, assistant(answer["content"]), user("[Mon 2027-01-04 12:11 UTC] B"))
    [[opening, result, last]] = doubao.asked()
    assert (opening[-3:], "plum" in result, last) == ("\n\nA", True, "B")


@pytest.mark.parametrize("forward", [False, True])
def test_its_system_prompt_goes_to_the_site_only_if_the_profile_says_so(server, world, doubao, forward):
    if forward:
        world.configure(doubao, forward_system_prompt=True)
    ask(server, user(f"A{RUNTIME}"))
    assert doubao.asked()[0][0].count("private") == forward


def chat(server, epoch, *messages):
    request = [{"role": "system", "content": SYSTEM}, *messages, CONTEXT]
    return server.post("doubao", request, prompt_cache_key=f"day:{epoch}").json()["choices"][0]["message"]


def test_commands_failures_and_a_compaction_leave_one_chat_which_a_delete_takes(world, doubao):
    with Server(world, user="local") as server:
        a_day(server)
        summarising = {"role": "system", "content": "You are a context summarization assistant."}
        server.post("doubao", [summarising, user("<conversation>[User]: six</conversation>")])

    *chats, [summary] = doubao.asked()
    assert (chats, "[User]: six" in summary) == ([["five"], ["six", "seven", "eight"]], True)
    assert world.cli("openclaw", "delete", "day").returncode == 0
    assert doubao.asked() == []


def a_day(server):
    chat(server, 0, user("five"))
    six = chat(server, 1, user("[Mon 2027-01-04 12:09 UTC] /new"), user("six"))
    history = [user("[Mon 2027-01-04 12:09 UTC] /new\nsix"), six]
    seven = chat(server, 1, *history, user("/model webchat/doubao"), user("a turn that failed"), user("seven"))
    summary = user("The conversation history before this point was compacted into the following summary: six")
    chat(server, 2, summary, user("seven"), seven, user("/compact"), user("eight"))
