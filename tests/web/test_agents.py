"""Whole tasks with a model that slips in one call of five.

Each client does one here. For twenty each: TABWIRE_TASKS=20 ./run test tests/web/test_agents.py
"""

import json
import os

import pytest
from pydantic_ai import Agent
from pydantic_ai.models.openai import OpenAIChatModel
from pydantic_ai.providers.openai import OpenAIProvider

from harness import SITES
from harness.calls import CASES, OFFERED
from web.serving import Chat

STEPS = 20


def plan_for(seed):
    reads = [{"name": "tide_table", "arguments": {"port": f"港 {seed}", "days": step}} for step in range(STEPS)]
    saves = [{"name": "save_note", "arguments": {"path": f"{n}.md", "text": f'"{n}"\n\tC:\\new'}} for n in range(STEPS)]
    return [(saves if step % 3 == 2 else reads)[step] for step in range(STEPS)]


def with_the_sdk(server, model, ran, stream, run_async):
    chat = Chat(server.sdk, model, tools=OFFERED)
    message = chat.say("Do the task.", stream=stream)
    while message.tool_calls:
        calls = message.tool_calls
        ran += [{"name": call.function.name, "arguments": json.loads(call.function.arguments)} for call in calls]
        message = chat.say(*({"role": "tool", "tool_call_id": c.id, "content": "ok"} for c in calls), stream=stream)
    return message.content


def with_pydantic_ai(server, model, ran, stream, run_async):
    def tide_table(port: str, days: int = 1) -> str:
        ran.append({"name": "tide_table", "arguments": {"port": port, "days": days}})
        return "ok"

    def save_note(path: str, text: str) -> str:
        ran.append({"name": "save_note", "arguments": {"path": path, "text": text}})
        return "ok"

    async def run():
        provider = OpenAIProvider(base_url=f"{server.url}/v1", api_key=server.token)
        async with Agent(OpenAIChatModel(model, provider=provider), tools=[tide_table, save_note]) as agent:
            return (await agent.run("Do the task.")).output

    return run_async(run())


@pytest.mark.parametrize("seed", range(int(os.environ.get("TABWIRE_TASKS", 1))))
@pytest.mark.parametrize("client", [with_the_sdk, with_pydantic_ai])
def test_a_task_of_twenty_steps_is_done_in_one_chat(server, standins, run_async, client, seed):
    site, plan, ran = standins[SITES[seed % 3]], plan_for(seed), []
    site.post("model", plan=plan, seed=seed)
    assert client(server, site.name, ran, seed % 2 == 0, run_async) == "Done."
    assert ran == plan
    [asked] = site.asked()
    assert len([text for text in asked if not text.startswith("Your call was not run")]) == 1 + STEPS


@pytest.mark.parametrize("name", SITES)
def test_the_reported_replies_through_their_sites(server, standins, name):
    site = standins[name]
    for case in (case for case in CASES if case["site"] == name):
        tools = [tool for tool in OFFERED if tool["function"]["name"] in case["tools"]]
        site.next(answer=case["reply"], thinking=case.get("thinking", ""))
        message = Chat(server.sdk, name, tools=tools).say(case["id"], stream=True)
        calls = [
            {"name": call.function.name, "arguments": json.loads(call.function.arguments)}
            for call in message.tool_calls or ()
        ]
        if len(site.asked()[-1]) > 1:
            assert (calls, case["want"].get("askAgain") or case.get("askingAgainIsRight")) == ([], True), case["id"]
        else:
            assert calls == case["want"]["calls"], case["id"]
        assert case.get("contentMustLack", "\0") not in (message.content or "")
