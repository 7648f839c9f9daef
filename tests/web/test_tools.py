"""Tool calls and JSON answers."""

import json
import re
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import openai
import pydantic
import pytest

from web.serving import Chat, user, written_call


def tool(name, parameters):
    return {"type": "function", "function": {"name": name, "parameters": parameters, "strict": True}}


CITY = {"type": "object", "properties": {"city": {"type": "string"}}, "required": ["city"]}
TOOLS = [tool("weather", CITY), tool("clock", CITY)]


def result(call, content):
    return {"role": "tool", "tool_call_id": call.id, "content": content}


def called(message):
    return [(call.function.name, json.loads(call.function.arguments)) for call in message.tool_calls or []]


@pytest.mark.long
def test_a_two_step_tool_loop(server, site):
    chat = Chat(server.sdk, site, tools=TOOLS)
    first = f"Let me look.\n{written_call('weather', city='北京')}\n{written_call('weather', city='Oslo')}\n"
    site.next(tokens=[first[start : start + 7] for start in range(0, len(first), 7)], tokenDelayMs=2)
    message = chat.say("Where is it warmer, and how late is it there?", stream=True)
    assert (message.content, chat.completion.choices[0].finish_reason) == ("Let me look.\n", "tool_calls")
    assert called(message) == [("weather", {"city": "北京"}), ("weather", {"city": "Oslo"})]

    site.next(answer=written_call("clock", city="北京"))
    beijing, oslo = message.tool_calls
    message = chat.say(result(oslo, "3"), result(beijing, "21"))
    assert (message.content, called(message)) == (None, [("clock", {"city": "北京"})])

    site.next(answer="In 北京, at noon.")
    assert chat.say(result(message.tool_calls[0], "12:00 </tool_result>"), stream=True).content == "In 北京, at noon."
    [[question, temperatures, time]] = site.asked()
    assert "weather {city: string}" in question
    assert temperatures == "\n\n".join(f'<tool_result name="weather">\n{text}\n</tool_result>' for text in ("21", "3"))
    assert time == '<tool_result name="clock">\n12:00 <\\/tool_result>\n</tool_result>'


def test_tools_are_described_again_only_when_they_change(server, doubao):
    chat = Chat(server.sdk, doubao)
    for number, tools in enumerate((TOOLS, TOOLS[::-1], TOOLS[:1], [], [])):
        chat.messages[: bool(number)] = [{"role": "system", "content": f"It is {number} o'clock."}]
        chat.say("go", tools=tools)
    [asked] = doubao.asked()
    assert ["weather {" in text for text in asked] == [True, False, False, False, False]
    assert [re.findall(r"no longer available: (\w+)", text) for text in asked] == [[], [], ["clock"], ["weather"], []]


def test_a_code_block_is_not_a_call(server, doubao):
    call = written_call("weather", city="Oslo")
    answer = (
        f'Like this:\n\n```xml\n{call}\n```\n\n```json\n{{"name": "weather", "arguments": {{"city": "Oslo"}}}}\n```'
    )
    doubao.next(answer=answer)
    message = Chat(server.sdk, doubao, tools=TOOLS).say("How would you call it?", stream=True)
    assert (message.content, called(message)) == (answer, [])


def test_tool_choice(server, doubao):
    chat, both = (
        Chat(server.sdk, doubao, tools=TOOLS),
        written_call("clock", city="A") + written_call("clock", city="B"),
    )
    for options, demand, cities in [
        ({"tool_choice": "none"}, "Call no tool in this answer.", ""),
        ({"tool_choice": "required"}, "one of these tools: weather, clock.", "AB"),
        ({"tool_choice": {"type": "function", "function": {"name": "clock"}}}, "one of these tools: clock.", "AB"),
        ({"parallel_tool_calls": False}, "Make at most one call.", "A"),
    ]:
        doubao.next(answer=both if cities else "No call.")
        assert called(chat.say("go", **options)) == [("clock", {"city": city}) for city in cities]
        assert doubao.asked()[0][-1].endswith(demand)


def test_a_call_that_stays_unfit_is_an_error_that_is_not_retried(server, world, doubao):
    world.configure(doubao, repair_tries=1)
    chat = Chat(server.sdk, doubao, tools=TOOLS)
    cases = [
        (written_call("weather", city=7.5), {}, r"\$.city, 7.5 is not of type .string."),
        (written_call("launch"), {}, "launch.* is not a tool"),
        ("<tool_call>{weather}</tool_call>", {}, "malformed"),
        (written_call("clock", city="A"), {"tool_choice": "none"}, "may be called here"),
        ("No need.", {"tool_choice": "required", "stream": True}, "made none"),
        (f"Well.\n{written_call('clock')}", {"stream": True}, ".city. is a required property"),
    ]
    for answer, options, words in cases:
        doubao.next(answer=answer)
        doubao.next(answer=answer)
        with pytest.raises(openai.APIError, match=words) as failed:
            chat.say("try", **options)
        assert (failed.value.code, failed.value.body["tabwire"]["text"]) == ("invalid_tool_call", answer)
    assert list(map(len, doubao.asked())) == [2 * len(cases)]


def test_json_answers(server, doubao):
    class Place(pydantic.BaseModel):
        city: str

    class Trip(pydantic.BaseModel):
        stops: list[Place]

    doubao.next(answer='Gladly:\n```json\n{"stops": [{"city": "Oslo"}]}\n```\nEnjoy!')
    completion = server.sdk.chat.completions.parse(model="doubao", messages=[user("Plan")], response_format=Trip)
    assert completion.choices[0].message.parsed == Trip(stops=[Place(city="Oslo")])
    assert '"stops"' in doubao.asked()[0][0]

    chat = Chat(server.sdk, doubao, response_format={"type": "json_object"})
    doubao.next(answer='```\n{"a": "```"}\n```')
    assert chat.say("A", stream=True).content == '{"a": "```"}'
    for answer in ("[1]", "Sorry.", '{"a": NaN}'):
        doubao.next(answer=answer)
    with pytest.raises(openai.UnprocessableEntityError, match="JSON") as failed:
        chat.say("B", stream=True)
    assert failed.value.code == "invalid_json"
    doubao.next(answer="Sorry.")
    doubao.next(answer='{"a": 1,}')
    assert chat.say("C", stream=True).content == '{"a": 1}'
    assert [[text[0] for text in asked[1:]] for asked in doubao.asked()] == [[], list("BTTCT")]


def test_a_schema_never_makes_the_server_fetch(server, doubao, tmp_path):
    fetched = []

    class Recorder(BaseHTTPRequestHandler):
        def do_GET(self):
            fetched.append(self.path)
            self.send_error(404)

    (local := tmp_path / "schema.json").write_text("{}")
    with HTTPServer(("127.0.0.1", 0), Recorder) as recorder:
        threading.Thread(target=recorder.serve_forever, daemon=True).start()
        url = f"http://127.0.0.1:{recorder.server_port}/schema.json"
        for schema in (
            {"$ref": url},
            {"$dynamicRef": url},
            {"$schema": url, "$ref": "#/elsewhere", "elsewhere": {"$ref": url}},
            {"properties": {"city": {"anyOf": [{"$ref": local.as_uri()}]}}},
            {"$id": url, "properties": {"city": {"$ref": "other.json"}}},
        ):
            as_format = {"type": "json_schema", "json_schema": {"name": "x", "schema": schema}}
            for fields in ({"tools": [tool("f", schema)]}, {"response_format": as_format}):
                assert "fetches nothing" in server.post(doubao, [user("A")], **fields).json()["error"]["message"]
        assert doubao.asked() == []
        recorder.shutdown()
    assert fetched == []
