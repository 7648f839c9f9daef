"""The Responses API through the official SDK."""

import json
import re

import openai
import pydantic
import pytest
from openai.types.responses import Response, ResponseStreamEvent

from tabwire.contract.events import Finish
from tabwire.hosts.http.completion.pieces import Answer, Delta
from tabwire.hosts.http.responses.output import ResponseOutput
from tabwire.hosts.http.responses.tools import ToolSet
from web.serving import user, written_call
from web.test_chat import PNG

TOOLS = [{"type": "function", "name": "weather", "parameters": {"type": "object", "required": ["city"]}}]


def streamed(server, **request):
    """The final response, once every event has been held to the SDK's own types."""
    lines = server.http.post("/v1/responses", json=request | {"stream": True}).text.splitlines()
    adapter = pydantic.TypeAdapter(ResponseStreamEvent)
    events = [adapter.validate_json(line[6:]) for line in lines if line.startswith("data: ")]
    assert [event.sequence_number for event in events] == list(range(len(events)))
    # The same request again is a retry, and so tells the same answer to the SDK's accumulator.
    with server.sdk.responses.stream(**request) as stream:
        text = "".join(event.delta for event in stream if event.type == "response.output_text.delta")
        assert text == stream.get_final_response().output_text == events[-1].response.output_text
    return events[-1].response


@pytest.mark.long
def test_previous_response_id_continues_the_conversation(server, site):
    site.next(answer="First.")
    first = server.sdk.responses.create(model=site.name, input="A", instructions="Be brief.")
    assert (first.status, first.output_text) == ("completed", "First.")
    Response.model_validate(first.to_dict())
    second = streamed(server, model=site.name, input="B", instructions="Be brief.", previous_response_id=first.id)
    server.sdk.responses.create(model=site.name, input=[user("C")], previous_response_id=second.id)
    assert site.asked() == [["Be brief.\n\nA", "B", "C"]]


def test_an_earlier_response_branches_and_a_deleted_one_is_not_found(server, doubao):
    def create(text, previous=None):
        return server.sdk.responses.create(model="doubao", input=text, previous_response_id=previous)

    first = create("A")
    create("B", first.id)
    create("D", create("C", first.id).id)
    original, [branch, following] = doubao.asked()
    assert (original, following) == (["A", "B"], "D")
    assert branch.endswith("--- I wrote\nA\n\n--- You answered\nYou said: A\n\n--- End of the earlier chat\n\nC")
    server.http.delete(f"/v1/sessions/{first.tabwire['sessionId']}")
    for previous in (first.id, "resp_unknown"):
        with pytest.raises(openai.NotFoundError):
            create("E", previous)
    assert len(doubao.asked()) == 1


@pytest.mark.parametrize("stateful", [True, False])
def test_a_tool_loop_with_reasoning(server, standins, stateful):
    site, request = standins["deepseek"], {"model": "deepseek:thinking", "tools": TOOLS}
    site.next(thinking="I need data.", answer=f"One moment.\n{written_call('weather', city='Oslo')}")
    first = streamed(server, input="Is it cold?", **request)
    reasoning, _, call = first.output
    assert (reasoning.summary[0].text, first.output_text) == ("I need data.", "One moment.\n")
    assert (call.name, json.loads(call.arguments)) == ("weather", {"city": "Oslo"})
    output = {"type": "function_call_output", "call_id": call.call_id, "output": "3"}
    if stateful:
        server.sdk.responses.create(input=[output], previous_response_id=first.id, **request)
    else:
        server.sdk.responses.create(input=[user("Is it cold?"), *first.output, output], **request)
    assert site.asked()[0][1:] == ['<tool_result name="weather">\n3\n</tool_result>']


def test_images_both_ways(server, doubao):
    doubao.next(answer="Redrawn.", image=True)
    content = [
        {"type": "input_text", "text": "Redraw"},
        {"type": "input_image", "image_url": f"data:image/png;base64,{PNG}"},
    ]
    response = streamed(server, model="doubao", input=[user(content)])
    assert (response.output[-1].type, response.output[-1].result[:5]) == ("image_generation_call", "iVBOR")
    assert len(doubao.conversations()[0]["messages"][0]["attachments"]) == 1


def test_json_and_a_failure_within_a_stream(server, doubao):
    class Place(pydantic.BaseModel):
        city: str

    doubao.next(answer='{"city": "Oslo"}')
    assert server.sdk.responses.parse(model="doubao", input="A", text_format=Place).output_parsed == Place(city="Oslo")
    for _ in range(3):
        doubao.next(answer=f"Well.\n{written_call('weather')}")
    with pytest.raises(openai.APIError, match=r".city. is a required property"):
        list(server.sdk.responses.create(model="doubao", input="B", tools=TOOLS, stream=True))


def test_late_reasoning_does_not_split_the_message_of_an_answer_that_is_cut_short():
    output = ResponseOutput({}, ToolSet(), {})
    for delta in (Delta("thinking", "a"), Delta("text", "b"), Delta("thinking", "c"), Delta("text", "d")):
        list(output.delta(delta))
    *_, last = output.closing(Answer("bd", "ac", Finish.TRUNCATED))
    event = json.loads(last.partition(b"data: ")[2])
    texts = [(item.get("summary") or item["content"])[0]["text"] for item in event["response"]["output"]]
    assert (event["type"], texts) == ("response.incomplete", ["a", "bd", "c"])


def test_the_kinds_of_tool_that_codex_sends(server, standins):
    site, spawn = standins["deepseek"], {"type": "function", "name": "spawn", "parameters": {"type": "object"}}
    patch = {"type": "custom", "name": "apply_patch", "format": {"type": "grammar", "definition": "start: PATCH"}}
    tools = [{"type": "namespace", "name": "agents", "tools": [spawn]}, {"type": "web_search"}, {"type": "local_shell"}]
    items = [{"type": "additional_tools", "role": "developer", "tools": [patch]}, user("Go")]
    site.next(answer=written_call("agents.spawn") + written_call("apply_patch", input='*** Begin\n+"a"'))
    function, custom = output = streamed(server, model="deepseek", input=items, tools=tools).output
    assert (function.namespace, function.name, custom.input) == ("agents", "spawn", '*** Begin\n+"a"')
    results = [{"type": f"{call.type}_output", "call_id": call.call_id, "output": "ok"} for call in output]
    server.sdk.responses.create(model="deepseek", input=[*items, *output, *results], tools=tools)
    [[first, second]] = site.asked()
    assert ("start: PATCH" in first, "local_shell" in first, site.last_message()["mode"]) == (True, False, "search")
    assert re.findall(r'name="(.*)"', second) == ["agents.spawn", "apply_patch"]


def test_codex_gets_failures_under_the_codes_that_it_knows(server, doubao):
    def code(text, **fields):
        body = {"model": "doubao", "input": text, "stream": True, **fields}
        lines = server.http.post("/v1/responses", json=body, headers={"thread-id": "t"}).text.splitlines()
        return json.loads(lines[lines.index("event: response.failed") + 1][6:])["response"]["error"]["code"]

    assert code("x" * 300_000) == "context_length_exceeded"
    assert code("A", tools=TOOLS, tool_choice="required") == "invalid_prompt"
