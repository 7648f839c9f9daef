"""The ladder on skeletons of pages that people saved from the real sites. They are kept beside the recordings."""

import os
from pathlib import Path

import pytest

from harness import require
from tabwire.browser.desktop import find_chrome
from tabwire.browser.ladder import Ladder
from tabwire.sites.catalog import site_named

# A skeleton records where each element was. One whose stylesheet was not saved gets only the two rules.
LAY_OUT = """() => {
  document.head.append(Object.assign(document.createElement("style"), {
    textContent: "textarea { width: 100% } [role=button], button { min-width: 8px; min-height: 8px }",
  }));
  const nodes = [...document.querySelectorAll("[data-rect]")];
  for (const node of nodes) {
    const [left, top, width, height] = node.dataset.rect.split(",").map((value) => `${value}px`);
    const exactly = { boxSizing: "border-box", margin: 0, padding: 0, border: 0, minWidth: 0, minHeight: 0 };
    Object.assign(node.style, { position: "fixed", left, top, width, height, ...exactly });
  }
}"""
COMPOSER = "textarea, .ql-editor"
# By skeleton of the current design: the one element that each known selector must find, or None for none.
GEMINI = {"busy": None, "consent": None, "disabled": None, "upload_menu": 'button[aria-haspopup="menu"]'}
GEMINI |= {"send": None, "mode_button": ".input-area-switch"}
DEEPSEEK = {"send": "._52c986b", "busy": "._52c986b", "disabled": None, "toggle_on": None, "file_input": "input"}
CURRENT = {
    "gemini-2026-05-30-zh-CN": GEMINI | {"send": 'button[aria-label="发送"]'},
    "gemini-2026-07-07-ru": GEMINI | {"mode_button": None},
    "gemini-2026-08-en": GEMINI,
    "gemini-2026-03-15-zh-CN-generating": GEMINI
    | {"busy": '[aria-label="停止回答"]', "upload_menu": '[aria-label="打开文件上传菜单"]'},
    "deepseek-2026-07-09-en-US": DEEPSEEK | {"toggle_on": '[aria-pressed="true"]', "toggle": "[aria-pressed]"},
    "deepseek-2026-07-09-en-US-generating": DEEPSEEK | {"toggle": "[aria-pressed]"},
    "deepseek-2026-07-09-zh-CN": DEEPSEEK | {"busy": None, "disabled": "._52c986b", "toggle": "[aria-pressed]"},
    "doubao-2026-05-22-zh-CN": {"upload_menu": '[data-rect="392,672,36,36"]', "mode_button": '[data-rect^="667,"]'},
}


@pytest.fixture(scope="module")
def show(playwright):
    folder = Path(os.environ.get("TABWIRE_CAPTURES", "")).parent / "pages"
    require(os.environ.get("TABWIRE_CAPTURES") and folder.is_dir(), "the skeletons, in pages/ beside the recordings")
    browser = playwright.chromium.launch(executable_path=find_chrome())
    page = browser.new_page(offline=True, viewport={"width": 1280, "height": 800})

    def shown(name):
        page.set_content((folder / f"{name}.html").read_text("utf-8"))
        page.evaluate(LAY_OUT)
        return page

    shown.names = sorted(path.stem for path in folder.glob("*.html"))
    yield shown
    browser.close()


def finds_the_composer(page, known):
    steps = f"({{composers, rungs}}) => [composers().map((node) => node.matches('{COMPOSER}')), rungs.composer]"
    return page.evaluate(Ladder({}, known, 1, 1).expression(steps))


def test_behaviour_alone_finds_the_composer_of_every_skeleton(show):
    found = {name: finds_the_composer(show(name), {}) for name in show.names}

    assert len(found) >= 23
    assert found == {name: [[True], "behaviour"] for name in found}


@pytest.mark.parametrize("name", CURRENT)
def test_each_known_selector_finds_its_own_control_and_no_other(show, name):
    page, known = show(name), site_named(name.partition("-")[0]).selectors
    positions = "(selector) => [...document.querySelectorAll('*')].flatMap((n, at) => (n.matches(selector) ? at : []))"
    right = dict.fromkeys(known) | {"composer": COMPOSER} | CURRENT[name]

    assert finds_the_composer(page, known) == [[True], "known"]
    assert {control: page.evaluate(positions, known[control]) for control in known} == {
        control: page.evaluate(positions, right[control]) if right[control] else [] for control in known
    }
