"""What the model wrote comes out, whatever the site has done to it, and nothing is dropped in silence."""

import json
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from harness.invariants import decoded
from harness.streams import body_of
from tabwire.contract.events import Citation, TextDelta, TextReplaced
from tabwire.sites.catalog import site_named
from tabwire.sites.gemini.markup import FinalText, GrowingText
from tabwire.sites.saved import read_saved

REPLIES = Path(__file__).parents[1] / "replies"
GEMINI = ["gemini/protobuf", "gemini/json", "gemini/legacy"]
TIDES, PORT = {"url": "https://a.example/tides", "title": "Tides"}, {"url": "https://b.example/port", "title": "Port"}
HOLDER = "http://googleusercontent.com/"


def saved(name):
    return decoded(name.partition("-")[0], [(REPLIES / name).read_bytes()])


def streamed(answer):
    assert not [event for event in answer["events"] if isinstance(event, TextReplaced)]
    return "".join(event.text for event in answer["events"] if isinstance(event, TextDelta))


def backed(answer):
    """Each cited URL, with the text that it backs."""
    cited = (event for event in answer["events"] if isinstance(event, Citation))
    return [(each.url, None if each.end is None else answer["text"][each.start : each.end]) for each in cited]


def gemini_body(text, **fields):
    candidate = ["rc_1", [text], {"9": [2], **{str(int(key[1:]) + 1): value for key, value in fields.items()}}]
    payload = json.dumps([None, ["c_1", "r_1"], None, None, [candidate]])
    return [f")]}}'\n\n0\n{json.dumps([['wrb.fr', None, payload]])}\n".encode()]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("gemini-canvas.txt", 'Here is the script.\n\n```python\nprint("ahoy")\n```\n\nRun it with Python.'),
        ("gemini-research-plan.txt", "This is my plan.\n\nTides\n\n1. Read sites: (1) Find the tide tables.\n"),
        ("gemini-cite-markers.txt", "The fee is 4 euros."),
        ("deepseek-reference-markers.sse", "High water is at six."),
    ],
)
def test_a_saved_reply_gives_the_whole_answer(name, text):
    answer = saved(name)

    assert (answer["text"], streamed(answer), answer["finish"], answer["error"]) == (text, text, "complete", None)


def test_a_reference_becomes_a_citation_at_its_place():
    assert backed(saved("deepseek-reference-markers.sse")) == [
        (PORT["url"], "High water is at six"),
        (TIDES["url"], None),
    ]


def test_thinking_is_withdrawn_with_the_answer():
    answer = saved("deepseek-withdrawn-thinking.sse")

    assert (answer["text"], answer["thinking"], answer["finish"]) == ("Let us talk of something else.", "", "filtered")


@pytest.mark.parametrize("dialect", ["doubao/blocks", "deepseek/patches", "gemini/protobuf"])
def test_every_site_withdraws_sources_and_images_too(run_async, dialect):
    body = run_async(body_of(dialect, answer="Half", thinking="Hm.", citations=[PORT], image=True, fault="withdrawn"))
    reply = read_saved(site_named(dialect.partition("/")[0]), [body])

    assert (reply.finish, reply.thinking, reply.images) == ("filtered", "", [])
    assert not [event for event in reply.drain() if isinstance(event, Citation)]


@pytest.mark.parametrize(
    ("name", "finish", "cause"),
    [
        ("deepseek-incomplete-in-thinking.sse", "truncated", "length limit"),
        ("deepseek-finished-thinking-only.sse", None, "The model gave no answer"),
    ],
)
def test_thinking_alone_is_no_answer(name, finish, cause):
    answer = saved(name)

    assert (answer["finish"], answer["error"][0]) == (finish, "site_error")
    assert cause in answer["error"][1]


MARKED = {
    r'\<tool\_call\>{"a\_b": \[1\]}\</tool\_call\>': '<tool_call>{"a_b": [1]}</tool_call>',
    r"curl [https://x.test/a\_b](https://x.test/a_b) now": "curl https://x.test/a_b now",
    r"[www.x.test](https://www.x.test), [a@x.test](mailto:a@x.test)": "www.x.test, a@x.test",
    r"[https://x.test/a_(b)](https://x.test/a_\(b\)).": "https://x.test/a_(b).",
    "[https://x.test/a](https://www.google.com/search?q=https://x.test/a)": "https://x.test/a",
    r"[the\_docs](https://x.test/a)": "[the_docs](https://x.test/a)",
    r'"C:\\_dir" "\\[0-9\\]" 2 \* 3 \d': r'"C:\\_dir" "\\[0-9\\]" 2 \* 3 \d',
    r"`a\_b` a\_b ``x ` \[1\]`` ` a\_b": r"`a\_b` a_b ``x ` \[1\]`` ` a_b",
    "a\\_b\n````md\n```\n\\_ [cite: 1]\n```\n````\na\\_b": "a_b\n````md\n```\n\\_ [cite: 1]\n```\n````\na_b",
    "- ~~~\n  [http://a](http://a)\n  ~~~\n\\<": "- ~~~\n  [http://a](http://a)\n  ~~~\n<",
    "[cite_start]One [cite: 1, 2]. Two\\[cite: 3\\].": "One. Two.",
    'Done.\n\n<FollowUp label="a > b?" query="x/>y"/>': "Done.",
    'Done.\n\n<ElicitationsGroup message="m">\n  <Elicitation label="a"/>\n</ElicitationsGroup>': "Done.",
    "`<FollowUp/>` <FollowUps/> <ElicitationsGroup> stay": "`<FollowUp/>` <FollowUps/> <ElicitationsGroup> stay",
    '```json?chameleon\n{"a": 1}\n```\n\nThe text.': "The text.",
}


@pytest.mark.parametrize("marked", MARKED)
def test_geminis_marks_go_and_code_stays(marked):
    growing, written = GrowingText(), MARKED[marked]

    assert FinalText(marked).text == written
    assert all(written.startswith(growing.stable_part(marked[:end])) for end in range(len(marked) + 1))


PIECES = [
    *("a_b", " ", "\n", "\n\n", "<b>", "[1]", "[cite: 1]", "[cite_start]", "`", "``", "```", "~~~", "\\", "**", "- "),
    *("https://x.test/a_b", "www.x.test", "[a](", ")", '<FollowUp label="x"/>', "你😊", ".", "h", "[", "]"),
]


@given(pieces=st.lists(st.sampled_from(PIECES), max_size=14))
def test_streamed_text_is_never_taken_back(pieces):
    marked, growing = "".join(pieces), GrowingText()

    assert all(FinalText(marked).text.startswith(growing.stable_part(marked[:end])) for end in range(len(marked) + 1))


@pytest.mark.parametrize("size", [1, 3, 7])
@pytest.mark.parametrize("dialect", GEMINI)
def test_what_the_model_wrote_survives_the_site(run_async, dialect, size):
    written = (
        '<tool_call>{"name": "run_shell", "arguments": {"argv": ["curl", "https://x.test/a_b?c=1"]}}</tool_call>\n'
        "See **www.x.test**, [the docs](https://x.test/d) [1] and `a\\_b`.\n\n```sh\ngrep '\\[a\\_b\\]' http://x.test\n```\nEnd."
    )
    sent = written + '\n\n<FollowUp label="More?" query="Show more"/>'
    body = run_async(body_of(dialect, tokens=[sent[at : at + size] for at in range(0, len(sent), size)]))

    answer = decoded("gemini", [body])

    assert (answer["text"], streamed(answer)) == (written, written)
    assert dialect == "gemini/protobuf" or b"tool\\\\" in body


@pytest.mark.parametrize("size", [1, 5, 100])
@pytest.mark.parametrize(
    ("dialect", "marker"), [("deepseek/patches", "[citation:{}]"), ("gemini/protobuf", " [cite: {}]")]
)
def test_markers_become_places(run_async, dialect, marker, size):
    one, two = marker.format(1), marker.format(2)
    sent = f"Hello 😊. It is six{two}. `{one}`\n\n- 港口关闭。{one}{two}"
    tokens = [sent[at : at + size] for at in range(0, len(sent), size)]

    answer = decoded(dialect.partition("/")[0], [run_async(body_of(dialect, tokens=tokens, citations=[TIDES, PORT]))])

    assert answer["text"] == streamed(answer) == f"Hello 😊. It is six. `{one}`\n\n- 港口关闭。"
    assert backed(answer) == [(PORT["url"], "It is six"), (TIDES["url"], "港口关闭。"), (PORT["url"], "港口关闭。")]


def test_without_a_search_a_marker_is_the_models_own_text(run_async):
    body = run_async(body_of("deepseek/patches", answer="Write [citation:1] there."))

    assert decoded("deepseek", [body])["text"] == "Write [citation:1] there."


def test_a_search_group_is_placed_at_its_claim():
    group = [["low\\_tide is at noon."], None, [[PORT["url"], "Port"]]]

    answer = decoded("gemini", gemini_body("Hello. low\\_tide is at noon. Bye.", f2=[None, [group]]))

    assert backed(answer) == [(PORT["url"], "low_tide is at noon.")]


@pytest.mark.parametrize("dialect", GEMINI)
def test_a_canvas_document_stands_in_its_place(run_async, dialect):
    sent = f"Here.\n\n{HOLDER}immersive_entry_chip/0\n\nRun it."

    answer = decoded("gemini", [run_async(body_of(dialect, answer=sent, canvas="```py\na\\_b\n```"))])

    assert answer["text"] == streamed(answer) == "Here.\n\n```py\na\\_b\n```\n\nRun it."


def test_a_research_report_comes_with_its_own_sources():
    rows = [[[" [cite: 1]"], [[None, None, None, [[None, PORT["url"], "Port"]]]]]]
    report = ["doc", None, "Title", "task", "# Tides\n\nSix [cite: 1].", [{"44": rows}]]

    answer = decoded("gemini", gemini_body("I have finished.", f30=[report]))

    assert (answer["text"], backed(answer)) == ("I have finished.\n\n# Tides\n\nSix.", [(PORT["url"], "Six")])


@pytest.mark.parametrize("after", [[], [None, []]])
def test_an_edited_image_is_found(after):
    image = [[None, None, None, [None, 1, "a.png", "https://lh3.googleusercontent.com/gg-dl/a"]]]
    body = gemini_body(f"{HOLDER}image_generation_content/0", f12=[{"8": [[image]]}, *after])

    reply = read_saved(site_named("gemini"), body)

    assert (reply.finish, reply.text, len(reply.images)) == ("complete", "", 1)


@pytest.mark.parametrize("kind", ["immersive_entry_chip", "image_generation_content", "video_gen_chip", "map_content"])
def test_a_placeholder_that_cannot_be_filled_is_named(kind):
    answer = decoded("gemini", gemini_body(f"Here.\n\n{HOLDER}{kind}/0"))

    assert (answer["text"], answer["finish"]) == (f"Here.\n\n{HOLDER}{kind}/0", "truncated")
    assert kind in answer["error"][1]


@pytest.mark.parametrize(
    ("dialect", "known", "unknown"),
    [
        ("doubao/blocks", b'"block_type":2074', b'"block_type":10030'),
        ("doubao/blocks", b'"image":', b'"video":'),
        ("doubao/samantha", b'content_type\\":2074', b'content_type\\":2020'),
        ("deepseek/patches", b'"type":"TIP"', b'"type":"CHART"'),
    ],
)
def test_content_of_an_unknown_type_is_not_called_complete(run_async, dialect, known, unknown):
    body = run_async(body_of(dialect, answer="Here.", image=True, citations=[PORT]))

    answer = decoded(dialect.partition("/")[0], [body.replace(known, unknown)])

    assert (answer["text"], answer["finish"]) == ("Here.", "truncated")
    assert "cannot read" in answer["error"][1]
