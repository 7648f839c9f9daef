"""Seeded properties of the decoders, over synthetic answers in every dialect."""

import json
import random
import re
from itertools import pairwise

import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from harness.invariants import check_decoder, decoded
from harness.streams import DIALECTS, body_of
from tabwire.contract.append_only import WITHDRAWN, AppendOnly
from tabwire.contract.events import TextDelta, TextReplaced, ThinkingDelta
from tabwire.sites.decoding import MAX_FRAME_BYTES

pytestmark = pytest.mark.parametrize("dialect", DIALECTS)

PIECES = [
    *("ha", "ha", " ", "  ", "\n", "\n\n", "\r\n", "\t", "你好", "，", "😊", "𠮷", "👩‍👩‍👧", "e\u0301", "\u2028"),
    *("```py\n", "```", "`", "**", "_", "\\", '"', "\\n", "<b>", "&amp;", "[a](", "https://example.org/x", ")"),
    *("data: ", "event: close", '{"code":710022004}', ")]}'", "12\n", "1095", "FINISHED"),
]
TOKENS = st.lists(st.sampled_from(PIECES) | st.text(min_size=1, max_size=6), min_size=1, max_size=30)


def cut_up(body, positions):
    bounds = sorted({0, len(body), *(position % len(body) for position in positions)})
    return [body[start:end] for start, end in pairwise(bounds)]


def site_of(dialect):
    return dialect.partition("/")[0]


@given(tokens=TOKENS, thinking=st.sampled_from(["", "Let me 想一想 🤔\n"]), cuts=st.lists(st.integers(0), max_size=40))
def test_any_answer_is_exact_under_any_cutting(run_async, dialect, tokens, thinking, cuts):
    # Gemini's own escapes cannot be told from a model's.
    assume(site_of(dialect) != "gemini" or not re.search(r"\\[<>_\[\]]", "".join(tokens)))
    body = run_async(body_of(dialect, tokens=tokens, thinking=thinking))

    whole = decoded(site_of(dialect), [body])

    assert (whole["text"], whole["thinking"]) == ("".join(tokens), thinking)
    assert (whole["finish"], whole["error"]) == ("complete", None)
    assert "".join(event.text for event in whole["events"] if isinstance(event, TextDelta)) == whole["text"]
    assert "".join(event.text for event in whole["events"] if isinstance(event, ThinkingDelta)) == thinking
    assert decoded(site_of(dialect), cut_up(body, cuts)) == whole


@pytest.mark.parametrize("fault", ["rewritten", "withdrawn"])
def test_an_append_only_reader_is_told_when_text_is_taken_back(run_async, dialect, fault):
    body = run_async(body_of(dialect, tokens=["one ", "two ", "three ", "four "], fault=fault))
    whole, reader = decoded(site_of(dialect), [body]), AppendOnly()
    # The older Doubao route never streams a rewrite: the final text then comes from the history.
    final = "one two three four " if fault == "rewritten" else whole["text"]

    shown = [
        (reader.delta if isinstance(event, TextDelta) else reader.replaced)(event.text)
        for event in whole["events"]
        if isinstance(event, TextDelta | TextReplaced)
    ]

    assert ("".join(shown) + reader.final(final)).endswith(WITHDRAWN + final)
    assert whole["finish"] == ("filtered" if fault == "withdrawn" else "complete")


def test_damaged_bodies_give_an_event_or_a_named_error(run_async, dialect):
    source = {"url": "https://example.org/", "title": "A source"}
    body = run_async(body_of(dialect, answer="Some 文字 😊 here", thinking="Hm.", citations=[source], image=True))
    dice = random.Random(dialect)
    insertions = [b"null", b"[]", b"{}", b'"', b"\\ud83d", b"-1", b"1e999", b"\xff", b"\n", b"[" * 2000, b""]

    for _ in range(300):
        at = dice.randrange(len(body))
        damaged = body[:at] + dice.choice(insertions) + body[at + dice.choice([0, 1, 4, 40]) :]
        check_decoder(site_of(dialect), damaged, dice.randrange(len(damaged)))


@pytest.mark.parametrize("body", [b"", b"<html>Bad gateway</html>\n", json.dumps({"new": "format"}).encode()])
def test_a_body_that_decodes_to_nothing_is_never_a_success(dialect, body):
    whole = decoded(site_of(dialect), [body])

    assert (whole["finish"], whole["error"][0]) == (None, "site_changed")


def test_a_line_without_end_is_cut_at_the_limit(dialect):
    opening = {"gemini/legacy": b")]}'\n", "gemini/json": b"99999999\n", "gemini/protobuf": b"99999999\n"}
    fed = []

    def endless():
        yield opening.get(dialect, b"data: ")
        while True:
            fed.append(2**20)
            yield b"x" * 2**20

    assert f"{MAX_FRAME_BYTES:,} bytes" in decoded(site_of(dialect), endless())["error"][1]
    assert sum(fed) <= MAX_FRAME_BYTES + 2**20
