"""The benchmarks' own logic. Nothing here is timed."""

from dataclasses import asdict
from xml.etree import ElementTree

import pytest

from bench import answers, groups, page
from bench.rows import Row


def run_of(names, ours=(10, 20, 40), rounds=None):
    row = Row("a <turn>", list(ours), "a peer", [1000, 500, 400], less=20)
    return {"about": {"Machine": "two cores"}, "rounds": rounds, "groups": {name: [asdict(row)] for name in names}}


@pytest.fixture
def document(tmp_path):
    path = tmp_path / "performance.md"
    path.write_text(f"Before.\n\n{page.BEGIN}\nold\n{page.END}\n\nAfter.\n")
    return path


@pytest.mark.parametrize(
    ("target", "comparison", "met"),
    [
        ({"less": 4}, "4× less (2 to 10)", True),
        ({"less": 5}, "4× less (2 to 10)", False),
        ({"within": 0.2}, "0.25× as much (0.10 to 0.50)", False),
        ({"later": 20}, "-60 ms more (-90 to -40)", True),
        ({"under": 20}, "0.25× as much (0.10 to 0.50)", False),
        ({}, "0.25× as much (0.10 to 0.50)", None),
    ],
)
def test_sides_are_compared_round_by_round(target, comparison, met):
    row = Row("a turn", [10, 20, 40], "a peer", [100, 80, 80], **target)
    assert (row.cells()["Comparison"], row.met) == (comparison, met)


def test_a_peer_that_wins_is_shown_as_winning():
    row = Row("a turn", [100], "a peer", [50], less=2)
    assert (row.cells()["Comparison"], row.met) == ("2× as much", False)


def test_a_peer_may_lose_marks_but_no_words():
    answer = answers.standard()
    assert len(answer.tokens) == 50
    assert answer.is_whole_in(answer.text.replace("*", "").replace("(https://example.com/a)", ""))
    assert not answer.is_whole_in("".join(answer.tokens[:-1]))
    assert not answer.is_whole_in(answers.standard().text)


def test_figures_replace_only_what_is_between_the_markers(document):
    runs = [run_of(groups.HEADLINES), run_of(["cold"], ours=(100, 100, 100))]
    page.write(runs, document)
    text = document.read_text()
    assert text.startswith(f"Before.\n\n{page.BEGIN}\n\n- Machine: two cores\n")
    assert text.endswith(f"{page.END}\n\nAfter.\n")
    assert "\nold\n" not in text
    assert f"{len(groups.HEADLINES) - 1} of {len(groups.HEADLINES)} targets are met." in text
    assert "a peer: 500 ms" in ElementTree.parse(document.with_suffix(".svg")).getroot().itertext()
    page.write(runs, document)
    assert document.read_text() == text


@pytest.mark.parametrize(
    ("run", "cause"),
    [(run_of(groups.HEADLINES, rounds=2), "for tuning"), (run_of(groups.HEADLINES[:-1]), "no run holds")],
)
def test_a_quick_or_partial_run_is_not_published(document, run, cause):
    before = document.read_text()
    with pytest.raises(ValueError, match=cause):
        page.write([run], document)
    assert document.read_text() == before


def test_the_real_page_has_its_markers():
    text = page.PAGE.read_text("utf-8")
    assert text.index(page.BEGIN) < text.index(page.END)
