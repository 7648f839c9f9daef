"""The site gets exactly the prompt, or nothing."""

from base64 import b64encode

import pytest

from harness import ROOT, require
from harness.samples import PNG
from harness.world import WHOLE, refused
from tabwire.sites.catalog import site_named

AWKWARD = [
    "x",
    "/help @someone",
    "  indented\n\n\n\ttab\tand trailing space \nlast",
    "one\r\ntwo\rthree",
    "# Title\n- **bold** `code`\n```py\nprint('<b>&amp;</b>')\n```\n<script>alert(1)</script>",
    '中文，emoji 👩‍👩‍👧 𠮷, e\u0301, nbsp\u00a0, "quotes" \\ ${x} %s +&=',
]
LINE = "A line of **Markdown**, 中文 and  two spaces.\n\n"


def with_line_feeds(text):
    return text.replace("\r\n", "\n").replace("\r", "\n")


def of_size(size):
    return (LINE * (size // len(LINE.encode()))).rstrip("\n")


def test_awkward_prompts_arrive_unchanged(reloaded, site):
    site.options(trim=False)

    assert [reloaded.ask(site, text).outcome for text in AWKWARD] == [WHOLE] * len(AWKWARD)
    assert site.asked() == [list(map(with_line_feeds, AWKWARD))]


@pytest.mark.parametrize(
    ("site", "editor", "largest"),
    [
        ("doubao", "textarea", 200_000),
        ("doubao", "tiptap", 200_000),
        ("deepseek", "react", 200_000),
        ("gemini", "quill", 128_000),
    ],
    indirect=["site"],
)
@pytest.mark.long
def test_real_editors_are_exact_from_one_byte_up(reloaded, site, editor, largest):
    site.options(trim=False)
    if editor == "textarea":
        site.options(editor=editor)
    else:
        script = ROOT / f"tests/editors/dist/{editor}.js"
        require(script.exists(), "the editors: npm install && npm run build in tests/editors")
        site.options(editorScript=str(script))
    reloaded.configure(site, routes=["page"])
    prompts = [*AWKWARD, of_size(largest)]

    assert [reloaded.ask(site, text).outcome for text in prompts] == [WHOLE] * len(prompts)
    assert site.asked() == [list(map(with_line_feeds, prompts))]


@pytest.mark.long
def test_a_prompt_at_the_limit_is_sent_and_one_past_it_is_not(world, site):
    limit = site_named(site.name).prompt_limit
    text = ("word " * limit)[: limit - 1] + "."

    past = world.ask(site, text + ".")
    assert past.outcome == refused("prompt_too_long")
    assert f"{limit:,}" in past["message"]
    assert world.ask(site, text).outcome == WHOLE
    assert site.asked() == [[text]]


def test_a_draft_in_the_composer_is_not_sent(reloaded, site):
    reloaded.configure(site, routes=["page"])
    site.options(draft="half a thought")

    assert reloaded.ask(site, "A").outcome == WHOLE
    assert site.asked() == [["A"]]


@pytest.mark.long
def test_a_page_that_changes_the_text_sends_nothing(reloaded, site):
    reloaded.configure(site, routes=["page"])
    site.options(mangle=True)

    turn = reloaded.ask(site, "A")

    assert turn.outcome == refused("site_changed")
    assert "changed the prompt's text" in turn["message"]
    assert site.asked() == []


@pytest.mark.long
def test_a_quote_goes_before_the_message(world, site):
    site.next(answer="two\n\nlines")
    answer_id = world.ask(site, "A")["replyMessageId"]
    elsewhere = world.ask(site, "B", "other")

    assert world.ask(site, "why?", replyToMessageId=answer_id).outcome == WHOLE
    for bad in ("", f" {answer_id}", "123.PNM", "999999"):
        assert world.ask(site, "x", replyToMessageId=bad).outcome == refused("invalid_request")
    assert world.ask(site, "x", "new", replyToMessageId=elsewhere["messageId"]).outcome == refused("invalid_request")
    assert site.asked() == [["A", "> two\n>\n> lines\n\nwhy?"], ["B"]]


@pytest.mark.long
def test_an_image_and_a_document_go_through_the_file_input(world, site, tmp_path):
    (document := tmp_path / "笔记 notes.txt").write_text("some notes")
    image = {"name": "dot.png", "data": b64encode(PNG).decode()}

    assert world.ask(site, "look", attachments=[str(document), image]).outcome == WHOLE
    assert world.ask(site, "and now?").outcome == WHOLE

    first, _, second, _ = site.conversations()[0]["messages"]
    assert [file["name"] for file in first["attachments"]] == [document.name, "dot.png"]
    assert (first["text"], second.get("attachments", [])) == ("look", [])


def test_nothing_is_sent_if_the_site_refuses_a_file(world, site):
    site.options(uploads="fails")

    turn = world.ask(site, "look", attachments=[{"name": "dot.png", "data": b64encode(PNG).decode()}])

    assert turn.outcome == refused("site_error")
    assert "attached file" in turn["message"]
    assert world.ask(site, "no file").outcome == WHOLE
    assert site.asked() == [["no file"]]
    assert not site.conversations()[0]["messages"][0].get("attachments")
