"""Controls are found by what they do: in any language, in a redesign, and past what a real page puts in the way."""

import pytest

from harness.world import WHOLE, refused
from pages.drift import FILE, LOCALES, troubles

OTHER_MODE = {"doubao": ("expert", "expert"), "deepseek": ("thinking", "thinking"), "gemini": ("pro", "Pro")}


def only(*names):
    return pytest.mark.parametrize("site", names, indirect=True)


def modes_used(site):
    return [message["mode"] for message in site.conversations()[-1]["messages"][1::2]]


@pytest.mark.parametrize("locale", LOCALES)
@pytest.mark.long
def test_with_no_known_selector_a_session_lives_its_whole_life(fresh, site, locale):
    fresh.configure(site, routes=["page"], known_selectors=False)
    site.options(locale=locale)

    assert fresh.ask(site, "A").outcome == WHOLE
    fresh.stop()
    assert fresh.ask(site, "B", attachments=[FILE])["text"] == "You said: A | B"
    site.next(tokens=["word "] * 2000, tokenDelayMs=30)
    cancelled = fresh.send(site, "C", sendRequestId="k").until("text.delta")
    fresh.call("cancel", sendRequestId="k")

    assert (cancelled["finish"], site.last_message()["state"]) == ("cancelled", "stopped")
    assert site.asked() == [["A", "B", "C"]]
    assert [file["name"] for file in site.conversations()[0]["messages"][2]["attachments"]] == ["notes.txt"]
    assert [row["status"] for row in fresh.delete()["sessions"]] == ["remote_deleted"]
    assert (site.asked(), site.get("decoys")) == ([], [])


@pytest.mark.long
def test_a_redesign_sends_once_and_touches_no_decoy(reloaded, site):
    assert [trouble for seed in (1, 2, 3) for trouble in troubles(reloaded, site, seed)] == []


@pytest.mark.parametrize("known", [True, False], ids=["known selectors", "behaviour"])
@pytest.mark.long
def test_two_equal_composers_are_no_guess(reloaded, site, known):
    reloaded.configure(site, routes=["page"], known_selectors=known)
    site.options(twinComposer=True)

    turn = reloaded.ask(site, "A")

    assert turn.outcome == refused("site_changed")
    assert "Step 'composer' failed: the page has 2 equally likely ones" in turn["message"]
    assert f"tabwire doctor {site.name}" in turn["message"]
    assert (site.asked(), site.get("decoys")) == ([], [])


@pytest.mark.long
def test_where_enter_makes_a_line_the_control_that_changed_sends(reloaded, site):
    reloaded.configure(site, routes=["page"], known_selectors=False)
    site.options(enterSends=False)

    assert reloaded.ask(site, "A", attachments=[FILE]).outcome == WHOLE
    assert reloaded.ask(site, "two\nlines").outcome == WHOLE
    assert (site.asked(), site.get("decoys")) == ([["A", "two\nlines"]], [])


@pytest.mark.long
def test_a_slow_page_with_a_late_mode_control_and_a_dialog_sends_in_the_asked_mode(reloaded, site):
    reloaded.configure(site, routes=["page"], step_seconds=2)
    site.options(composerDelayMs=3000, modeDelayMs=500, dialog="closable", locale="ru")
    asked, stored = OTHER_MODE[site.name]

    assert reloaded.ask(site, "A", mode=asked).outcome == WHOLE
    assert (modes_used(site), site.get("decoys")) == ([stored], [])


@only("doubao")
@pytest.mark.parametrize("known", [True, False], ids=["known selectors", "behaviour"])
def test_a_dialog_that_stays_is_left_alone(reloaded, site, known):
    reloaded.configure(site, routes=["page"], known_selectors=known)
    site.options(dialog="stubborn")

    assert [reloaded.ask(site, mode, mode=mode).outcome for mode in ("expert", "fast")] == [WHOLE, WHOLE]
    assert (modes_used(site), site.get("decoys")) == (["expert", "fast"], [])


@only("doubao")
def test_a_mode_that_the_menu_lacks_is_named(world, site):
    world.configure(site, routes=["page"])

    turn = world.ask(site, "A", mode="thinking")

    assert turn.outcome == refused("invalid_request")
    assert "no mode '思考', only: 快速, 专家" in turn["message"]


@only("doubao")
def test_the_gate_corrects_a_mode_that_the_page_shows_in_an_unknown_language(reloaded, site):
    reloaded.configure(site, routes=["page"])
    site.options(locale="ru", thinkingMode=True)
    reloaded.configure(site, name="direct", routes=["samantha"])
    assert reloaded.ask("direct", "A", mode="thinking").outcome == WHOLE

    assert reloaded.ask(site, "B", mode="fast").outcome == WHOLE
    assert modes_used(site) == ["thinking", "fast"]


@only("gemini")
def test_a_chat_titled_stop_blocks_nothing(reloaded, site):
    site.start_by_hand("Stop smoking")

    assert [reloaded.ask(site, text).outcome for text in "AB"] == [WHOLE, WHOLE]


@only("doubao")
@pytest.mark.parametrize(("opens", "known"), [("last", True), ("last", False), ("work", True)])
@pytest.mark.long
def test_a_first_message_gets_a_fresh_chat_whatever_the_page_opens(reloaded, site, opens, known):
    site.start_by_hand("mine")
    site.options(opens=opens, latencyMs=50)
    reloaded.configure(site, routes=["page"], known_selectors=known)

    assert reloaded.ask(site, "A").outcome == WHOLE
    assert (site.asked(), modes_used(site)) == ([["mine"], ["A"]], ["fast"])


def test_white_space_at_the_edges_is_the_page_s_to_trim(world, site):
    world.configure(site, routes=["page"])

    assert world.ask(site, "\u3000 Hello \n").outcome == WHOLE
    assert site.asked() == [["Hello"]]


@only("deepseek", "doubao")
def test_a_type_that_the_page_does_not_take_is_named_without_a_request(world, site):
    turn = world.ask(site, "look", attachments=[FILE | {"name": "x.jsonl"}])

    assert turn.outcome == refused("invalid_request")
    assert "of the type .jsonl" in turn["message"]
    assert site.requests("upload") == []


@only("gemini")
@pytest.mark.parametrize("known", [True, False], ids=["known selectors", "behaviour"])
def test_consent_to_uploads_is_the_owner_s_to_give(reloaded, site, known):
    reloaded.configure(site, known_selectors=known, step_seconds=2)
    site.options(uploadConsent=True)

    turn = reloaded.ask(site, "look", attachments=[FILE])

    assert turn.outcome == refused("verification_required")
    assert "consent" in turn["message"]
    assert (site.asked(), site.get("decoys")) == ([], [])


@only("deepseek")
def test_a_late_proof_of_work_is_waited_for(reloaded, site):
    reloaded.configure(site, step_seconds=1)
    site.options(powDelayMs=4000)

    assert reloaded.ask(site, "A").outcome == WHOLE
