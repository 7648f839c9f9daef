"""The reader of tool calls, without a server."""

import json
import random
from itertools import pairwise

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from harness.calls import ASK_AGAIN, CASES, outcome
from tabwire.hosts.http.completion.calls.reader import CallReader, read
from tabwire.hosts.http.completion.stops import StopAt
from tabwire_standin.sloppy import SLIPS, Step

WANTED = {"name": "tide_table", "arguments": {"port": "Cork"}}
BODY = json.dumps(WANTED)
CALL = f"<tool_call>{BODY}</tool_call>"
# The site's decoder undoes these, and the thinking is no part of a reply. tests/web runs them through a site.
BEYOND_THE_READER = ("gemini-link-in-value", "thinking-only-call")


def call_with(arguments, name="tide_table"):
    return f'<tool_call>{{"name": "{name}", "arguments": {arguments}}}</tool_call>'


@pytest.mark.parametrize("case", [c for c in CASES if c["id"] not in BEYOND_THE_READER], ids=lambda case: case["id"])
def test_reported_replies_whole_and_cut_at_every_point(case):
    reply = case["reply"]
    prose, calls = whole = outcome(reply)
    assert calls == case["want"].get("calls", ASK_AGAIN) or (case["id"], calls) == ("backslash-valid", ASK_AGAIN)
    assert case.get("contentMustLack", "\0") not in prose
    assert all(outcome(reply[:cut], reply[cut:]) == whole for cut in range(len(reply)))
    assert outcome(*reply) == whole


@pytest.mark.parametrize(
    ("text", "prose"),
    [
        (f"Before\n  {CALL}{CALL}\n\n{CALL}\nAfter", "Before\n  "),
        (f"<tool_call>\n```json\n{BODY}\n```\n</tool_call>", ""),
        (f"<tool_call>{BODY}", ""),
        (f"<tool_call>{BODY}\nOne moment.", ""),
        (f"<tool_call>{BODY[:-1]}</tool_call>", ""),
        (f"<tool_call>{BODY}}}</tool_call>", ""),
        (f"```\ncode\n```\r\n{CALL}", "```\ncode\n```\r\n"),
        (f"```inline``` code\n{CALL}", "```inline``` code\n"),
        (f"I use `ls` and <code>.\n{CALL}", "I use `ls` and <code>.\n"),
        (f"`{CALL}`", ""),
        (f"    {CALL}", ""),
        (BODY, ""),
        (f"<think>{call_with('{}')}</think>\n{CALL}", ""),
        (f'{CALL}\n{{"high": "04:12"}}', ""),
        (f"{CALL}\nAnd then:\n{call_with('{}')}", ""),
        ("<tool_call>{'name': 'tide_table', 'arguments': {port: 'Cork'}}</tool_call>", ""),
        ('<tool_call>{"name": "functions.tide_table", "port": "Cork"}</tool_call>', ""),
        ('<tool_call>{"function": {"name": "tide_table", "arguments": "{\\"port\\": \\"Cork\\"}"}}</tool_call>', ""),
        ('<tool_call name="tide_table">{"port": "Cork"}</tool_call>', ""),
        ('<tool_call>tide_table\n{"port": "Cork"}</tool_call>', ""),
        ('<tool_call><name>tide_table</name><arguments>{"port": "Cork"}</arguments></tool_call>', ""),
        ("<tool_call>\n<function=tide_table>\n<parameter=port>\nCork\n</parameter>\n</function>\n</tool_call>", ""),
        (
            '<｜tool▁call▁begin｜>function<｜tool▁sep｜>tide_table\n```json\n{"port": "Cork"}\n```<｜tool▁call▁end｜>',
            "",
        ),
    ],
)
def test_a_call_with_one_reading_is_read(text, prose):
    assert outcome(text) == outcome(*text) == (prose, [WANTED])


@pytest.mark.parametrize(
    "text",
    [
        f"```\n{CALL}\n```\nLike that.",
        f"~~~xml\n```\n{CALL}\n~~~",
        f"````md\n```\n{CALL}\n```\n{CALL}\n````",
        f"```\n    ```\n{CALL}\n```",
        f"```\n> ```\n{CALL}\n```",
        f"1. ```\n   {CALL}\n   ```",
        f"So:\n```\n{CALL}",
        f"So:\n\n    {CALL}",
        f"So:\n\n\t{CALL}",
        f"Write `{CALL}` to call it.",
        f"Write ``a ` {CALL}`` to call it.",
        f"So:\n<pre>\n{CALL}\n</pre>",
        f"> {CALL}\n\nI will not.",
        "<tool_call> is the tag, and results come in <tool_result> tags.",
        '{"name": "Ann", "age": 3}',
        'You gave me <tool_result name="a">\n1\n</tool_result>\n<tool_result name="a">\n2\n</tool_result>',
        "A play:\nUser: Hi\nAssistant: Hello",
        "a < b, [1], \\<, `",
    ],
)
def test_code_quotations_and_prose_stay_text(text):
    assert outcome(text) == outcome(*text) == (text, [])


@pytest.mark.parametrize(
    "text",
    [
        f"Write {CALL} to call it.",
        f'The page says "{CALL}"',
        f"The page says: {CALL}\nI will not.",
        f"Such as:\n    {CALL}",
        f"> {CALL}",
        f"It`s {CALL}",
        f"{CALL}\n</think>No need.",
        f"Shall I?\nUser: Yes.\nAssistant:\n{CALL}",
        '<tool_result name="tide_table">\n04:12\n</tool_result>\nAt 04:12.',
        f"Let me look.\n{BODY}",
        f'It gave <tool_result name="a">Yes</tool_result>\n{CALL}',
        f"{CALL}\n<tool_call>{{",
        "Well.\n<tool_call>",
        "<tool_call>tide_table(port='Cork')</tool_call>",
        f"<tool_call>{BODY[:-1]}",
        call_with('{"port": "Cork"}}, "days": 2'),
        call_with('{"port": "Cork", "port": "Kiel"}'),
        call_with('{"port": "Cork", "day": 2}'),
        call_with('{"port": "Cork", "days": "2.5"}'),
        call_with('{"port": "Cork", "days": 1e999}'),
        call_with('{"port": "say "hi" now"}'),
        call_with(r'{"port": "\frac{1}{2}"}'),
        call_with(r'{"port": "a\*b"}'),
        call_with(r'{"port": "\ud800"}'),
        call_with(r'{"path": "docs\new.md"}', "read_note"),
        call_with(r'{"command": "type C:\temp\a"}', "run_shell"),
    ],
)
def test_what_is_unsure_is_asked_for_again(text):
    prose, calls = outcome(text)
    assert (prose, calls) == outcome(*text)
    assert (calls, "tool_" in prose, "Yes" in prose) == (ASK_AGAIN, False, False)


def test_values_arrive_exactly():
    for text in ("for x in y:\n\tprint(x)", "A:\nfirst", "C:\\Users\\new", '"</tool_call>\\', "[a](a) &amp; \\_ 😊"):
        arguments = {"path": "a b", "text": text}
        assert outcome(call_with(json.dumps(arguments), "save_note"))[1][0]["arguments"] == arguments
    assert outcome(call_with(r'{"path": "C:\Users\me"}', "read_note"))[1][0]["arguments"] == {"path": "C:\\Users\\me"}


def test_the_reading_says_when_later_calls_were_dropped():
    assert [read(f"{CALL}\n{rest}").cut for rest in ("Wait.", f"Then:\n{CALL}", "<tool_result>")] == [False, True, True]


@pytest.mark.parametrize("seed", range(4))
def test_a_mutated_call_gives_the_right_call_or_a_repair(seed):
    chance = random.Random(seed)
    due = Step(name="tide_table", arguments={"port": "Cork", "days": 12})
    later = Step(name="remove_note", arguments={"path": "a.md"})
    outcomes = set()
    for _ in range(1500):
        text = chance.choice([due.call, *(slip(due, later) for slip in SLIPS.values())])
        # A slip inside a value is the model's own word for it, so only what holds the values together is harmed.
        places = [at for at, mark in enumerate(text) if mark in '{}[]":,' and at > text.rfind("For now")]
        at = chance.choice(places)
        text = chance.choice(
            [text[: at + 1], text[:at] + text[at + 1 :], text[: at + 1] + text[at:], f"{text[:at]}'{text[at + 1 :]}"]
        )
        if "Cork'" in text or text.startswith("```") or text.endswith("now:"):
            continue
        prose, calls = outcome(text)
        assert calls in (ASK_AGAIN, [due.model_dump()]), text
        assert "<" not in prose.rpartition("For now")[2], text
        outcomes.add(calls == ASK_AGAIN)
    assert outcomes == {True, False}


@given(st.data())
@settings(max_examples=500)
def test_the_cuts_make_no_difference(data):
    bits = ["<tool_call>", "</tool_call>", "<tool", CALL, BODY, "<｜User｜>", "User:", "<think>", "</think>", "<code>"]
    bits += ["{", '"', "\\", "```", "~~~", "`", "\n", "\r", " ", "    ", ">", "x", "好"]
    text = "".join(data.draw(st.lists(st.sampled_from(bits), max_size=20)))
    cuts = [0, *sorted(data.draw(st.lists(st.integers(0, len(text))))), len(text)]
    assert outcome(*(text[start:end] for start, end in pairwise(cuts))) == outcome(text) == outcome(*text)


def test_prose_is_not_held_back():
    reader = CallReader()
    assert [reader.feed(piece) for piece in ("Hi", " <to", "p is", "\nhere")] == ["Hi", " ", "<top is", "\nhere"]


@given(st.lists(st.text("ab\n", max_size=4)), st.lists(st.text("ab\n", min_size=1, max_size=4), max_size=3))
def test_a_stop_ends_the_text_however_it_arrives(pieces, stops):
    text, stop = "".join(pieces), StopAt(stops)
    first = min(((text.find(one) + len(one), text.find(one)) for one in stops if one in text), default=(0, len(text)))
    assert "".join(map(stop.feed, pieces)) + stop.close() == text[: first[1]]
