"""The answer is the site's, byte for byte, and a failure is never an empty success."""

from pathlib import Path

import pytest

from harness.standins import eventually
from harness.world import WHOLE
from tabwire_standin.media import ORIGINAL_SIDE, png

TOKENS = [f"word{number} " for number in range(10)]
ANSWER = "".join(TOKENS)
ODD_ANSWERS = [
    ["x"],
    ["ha", "ha", "ha", "ha"],
    ["a", " ", "  ", "b", "\n", "\n", "c"],
    ["你", "好😊", "𠮷", "👩‍👩‍👧"],
    ['data: {"code":710022004}\n\n', "event: close\n", "error 1095, 40003"],
    ["```py\n", "print('\\n <b> &amp; \\u0041')\n", "```", "\n**do", "ne** a_b \\*"],
    [f"{number:07} 中文 line\n" for number in range(10_000)],
]


def test_answers_are_exact(world, site):
    for tokens in ODD_ANSWERS:
        site.next(tokens=tokens)
        turn = world.ask(site, "go")
        assert turn.outcome == WHOLE
        assert turn["text"] == turn.shown == "".join(tokens)


@pytest.mark.long
def test_thinking_sources_and_the_title_are_their_own_events(world, site):
    source = {"url": "https://example.org/a", "title": "A source"}
    site.next(answer=ANSWER, thinking="Let me think.", citations=[source], title="A title")

    turn = world.ask(site, "the prompt", mode="thinking")

    assert (turn.outcome, turn["text"], turn.shown, turn["thinking"]) == (WHOLE, ANSWER, ANSWER, "Let me think.")
    assert "".join(delta["text"] for delta in turn.all("thinking.delta")) == "Let me think."
    assert turn.all("citation") == [source]
    # A site that does not stream the title gives it with the next turn.
    assert turn.all("title") + world.ask(site, "next").all("title") == [{"text": "A title"}]


@pytest.mark.parametrize("site", ["deepseek", "gemini"], indirect=True)
def test_an_answer_from_the_history_is_the_streamed_one(world, site):
    written = "<a_b> is at https://x.test/a_b [1]{}.\n```\n\\_\n```"
    marker = {"deepseek": "[reference:0]", "gemini": " [cite: 1]"}[site.name]
    source = {"url": "https://example.org/a", "title": "A source"}

    for fault in (None, "unknown_format"):
        site.next(tokens=written.format(f"|{marker}|").split("|"), citations=[source], fault=fault)
        turn = world.ask(site, "go")
        assert (turn["finish"], turn["text"]) == ("complete", written.format(""))
        assert turn.all("citation") == [source | {"start": 0, "end": written.index("{")}]


@pytest.mark.long
def test_each_mode_on_offer_is_set_on_the_page(world, site):
    offered = [mode["id"] for mode in world.call("models", profile=site.name)["models"]]
    assert {"fast", "thinking"} <= set(offered)

    for mode in [*offered[:4], "fast"]:
        assert world.ask(site, mode, mode=mode).outcome == WHOLE
    used = [message["mode"] for message in site.conversations()[0]["messages"] if message["role"] == "user"]
    assert len(set(used[:3])) == 3
    assert used[-1] == used[offered.index("fast")]

    unknown = world.ask(site, "x", mode="thinkng")
    assert (unknown["reason"], "did you mean 'thinking'" in unknown["message"]) == ("invalid_request", True)


@pytest.mark.parametrize("site", ["doubao", "gemini"], indirect=True)
def test_a_generated_image_is_saved_and_goes_with_the_session(world, site):
    site.next(answer="Here.", image=True)

    [media] = world.ask(site, "draw", sendRequestId="k").all("media")

    assert Path(media["path"]).read_bytes().startswith(b"\x89PNG")
    assert Path(media["path"]).read_bytes() == png(ORIGINAL_SIDE)
    assert world.ask(site, "draw", sendRequestId="k").all("media") == [media]
    world.delete()
    assert not Path(media["path"]).exists()


@pytest.mark.parametrize(("fault", "finish"), [("rewritten", "complete"), ("withdrawn", "filtered")])
def test_the_result_has_the_final_text(world, site, fault, finish):
    site.next(tokens=TOKENS, tokenDelayMs=5, fault=fault)

    turn = world.ask(site, "go")

    assert (turn["status"], turn["finish"]) == ("confirmed_sent", finish)
    assert turn["text"] == turn.shown == site.last_message()["text"]
    assert world.ask(site, "next").outcome == WHOLE


def test_an_error_after_a_complete_answer_leaves_the_answer(world, site):
    site.next(tokens=TOKENS, fault="error_after_answer")

    turn = world.ask(site, "A")

    assert (turn.outcome, turn["text"]) == (WHOLE, ANSWER)
    assert world.ask(site, "B").outcome == WHOLE
    assert site.asked() == [["A", "B"]]


@pytest.mark.long
def test_heartbeats_keep_a_turn_alive_and_silence_ends_it(world, site):
    world.configure(site, silence_seconds=1.5)
    site.next(answer=ANSWER, thinkingMs=4000, heartbeatMs=200)
    assert world.ask(site, "think").outcome == WHOLE

    site.next(tokens=TOKENS, fault="stall")
    stalled = world.ask(site, "stall")
    assert stalled.outcome == ("confirmed_sent", "truncated", "timeout")
    assert site.last_message()["state"] == "stopped"
    assert world.ask(site, "next").outcome == WHOLE


def test_cancel_stops_the_site_and_keeps_the_partial_text(world, site):
    site.next(tokens=["more "] * 2000, tokenDelayMs=30)
    turn = world.send(site, "A", sendRequestId="k").until("text.delta")

    assert world.call("cancel", sendRequestId="k")["cancelled"] is True

    assert turn.outcome == ("confirmed_sent", "cancelled", "interrupted")
    assert site.last_message()["state"] == "stopped"
    assert turn["text"] and site.last_message()["text"].startswith(turn["text"])
    assert world.call("cancel", sendRequestId="k")["cancelled"] is False
    assert world.ask(site, "B").outcome == WHOLE
    assert site.asked() == [["A", "B"]]


def test_a_queued_turn_that_is_cancelled_is_never_sent(world, site):
    site.next(tokens=TOKENS, holdAfter=1)
    running, queued = world.send(site, "A"), world.send(site, "B", sendRequestId="k")

    world.call("cancel", sendRequestId="k")
    running.until("text.delta")
    site.resume()

    assert queued.outcome == ("rejected_before_send", "cancelled", "interrupted")
    assert running.outcome == WHOLE
    assert site.asked() == [["A"]]


@pytest.mark.parametrize("reader", ["slow", "vanished"])
def test_a_reader_that_does_not_read_delays_nobody(world, site, reader):
    tokens = ["x" * 999 + "\n"] * 600
    site.next(tokens=tokens, thinkingMs=300)
    with world.stdio() as other:
        other.start("send", profile=site.name, userId=world.user, sessionId="s", text="A", sendRequestId="k")
        eventually(site.asked)
        if reader == "vanished":
            other.process.kill()

        assert world.ask(site, "B").outcome == WHOLE
        assert world.ask(site, "A", sendRequestId="k")["text"] == "".join(tokens)
    assert site.asked() == [["A", "B"]]


@pytest.mark.parametrize("fault", ["endless", "endless_line"])
@pytest.mark.long
def test_a_stream_without_end_is_cut_at_a_stated_limit(fresh, site, fault):
    site.next(tokens=TOKENS, fault=fault)

    turn = fresh.ask(site, "go")

    assert (turn["status"], turn["reason"]) == ("confirmed_sent", "site_error")
    assert "was cut at" in turn["message"]
    assert fresh.daemon().memory_info().rss < 600 * 2**20
