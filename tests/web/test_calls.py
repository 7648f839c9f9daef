"""Calls and schemas, without a server."""

from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tabwire.contract.errors import Refusal
from tabwire.hosts.web.calls import CallSplitter
from tabwire.hosts.web.schemas import schema_of

BODY = '{"name": "f"}'
CALL = f"<tool_call>{BODY}</tool_call>"


def split(*pieces):
    splitter = CallSplitter()
    return "".join(map(splitter.feed, pieces)) + splitter.close(), splitter.calls


@pytest.mark.parametrize(
    ("text", "prose", "calls"),
    [
        (CALL, "", [BODY]),
        (f"Before\n  {CALL}{CALL}\n\n{CALL}\nAfter", "Before\nAfter", [BODY] * 3),
        (f"<tool_call>\n{BODY}\n</tool_call>", "", [f"{BODY}\n"]),
        (f"<tool_call>\n```json\n{BODY}\n```\n</tool_call>", "", [f"```json\n{BODY}\n```\n"]),
        (f"<tool_call>{BODY}", "", [BODY]),
        (r'<tool_call>{"a": "\"</tool_call>\\"}</tool_call>', "", [r'{"a": "\"</tool_call>\\"}']),
        (f"```\ncode\n```\r\n{CALL}", "```\ncode\n```\r\n", [BODY]),
        (f"```inline``` code\n{CALL}", "```inline``` code\n", [BODY]),
    ],
)
def test_calls_are_found(text, prose, calls):
    assert split(text) == split(*text) == (prose, calls)


@pytest.mark.parametrize(
    "text",
    [
        f"```\n{CALL}\n```",
        f"~~~xml\n```\n{CALL}\n~~~",
        f"````md\n```\n{CALL}\n```\n{CALL}\n````",
        f"```\n    ```\n{CALL}\n```",
        f"```\n> ```\n{CALL}\n```",
        f"1. ```\n   {CALL}\n   ```",
        f"```\n{CALL}",
        f"    {CALL}",
        f"\t{CALL}",
        f"`{CALL}`",
        f"> {CALL}",
        f"Write {CALL} to call it.",
        "<tool_call> is the tag.\n<tool_calls>{}\n<tool_c",
    ],
)
def test_code_and_prose_are_left_alone(text):
    assert split(text) == split(*text) == (text, [])


@given(st.data())
def test_the_cuts_make_no_difference(data):
    bits = ["<tool_call>", "</tool_call>", "<tool", CALL, "{", '"', "\\", "```", "~~~", "`", "\n", "\r", " ", "x", "好"]
    text = "".join(data.draw(st.lists(st.sampled_from(bits), max_size=30)))
    cuts = [0, *sorted(data.draw(st.lists(st.integers(0, len(text))))), len(text)]
    prose, calls = whole = split(text)
    assert split(*(text[start:end] for start, end in pairwise(cuts))) == whole
    assert calls or prose == text


def test_prose_is_not_held_back():
    splitter = CallSplitter()
    assert [splitter.feed(piece) for piece in ("Hi", " <to", "\n<to", "p>")] == ["Hi", " <to", "\n", "<top>"]


@pytest.mark.parametrize(
    "schema", [{"type": "text"}, {"$ref": "#/$defs/missing"}, {"$ref": 7}, {"$schema": []}, {"$ref": "http://["}]
)
def test_an_unusable_schema_is_refused(schema):
    with pytest.raises(Refusal, match="The schema of it cannot be used"):
        schema_of(schema, "it")


def test_schemas_as_clients_write_them():
    tree = {"type": "object", "properties": {"$ref": {"$ref": "#/definitions/name"}, "child": {"$ref": "#"}}}
    names = {"definitions": {"name": {"type": "string", "pattern": "^a"}}}
    schema = schema_of({"$schema": "http://json-schema.org/draft-07/schema#"} | tree | names, "it")
    assert schema.problem({"child": {"$ref": "ab"}}) is None
    assert "'b' does not match" in schema.problem({"child": {"$ref": "b"}})
    assert schema_of({"pattern": r"^\p{L}+$"}, "it").problem("é") is None
    assert "does not match" in schema_of({"pattern": r"^\p{L}+$"}, "it").problem("1")
    assert "cannot be applied" in schema_of({"pattern": "^(a|aa)+$"}, "it").problem("a" * 200 + "!")
    assert schema_of({"$ref": "#"}, "it").problem({}) == "the schema cannot be applied to it"
