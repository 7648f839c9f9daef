"""Every caller gets one closing result, and the same answer, however it comes by it."""

import asyncio
import threading
from pathlib import Path

import pytest

from harness.world import WHOLE, refused
from machine.test_storage import make_newer, make_read_only
from tabwire import Tabwire, TabwireError
from tabwire.contract.requests import Send
from tabwire.core.send.spool import Spool
from tabwire.core.service import Core
from tabwire.core.turn import conclusion

SOURCES = [{"url": "https://a.example/tides", "title": "Tides"}]


def without_a_browser(home):
    (home / "profiles").mkdir()
    for name in ("doubao", "gemini"):
        (home / f"profiles/{name}.toml").write_text('executable = "no-such-browser"', "utf-8")


async def results(core, profile, **more):
    async with core.send(Send(profile=profile, session_id=profile, text="A", **more)) as events:
        return [event async for event in events if event.event == "send.result"]


def test_a_replay_has_the_sources_title_and_image_of_the_live_answer(world):
    world["gemini"].next(answer="Six.", citations=SOURCES, title="High water", image=True)
    live = world.ask("gemini", "A", sendRequestId="k")

    again = world.ask("gemini", "A", sendRequestId="k")

    for event in ("citation", "title", "media", "send.result"):
        assert again.all(event) == live.all(event) != []


def test_a_turn_that_is_recovered_after_a_kill_has_its_image(fresh):
    site = fresh["doubao"]
    site.next(tokens=["word "] * 5, holdAfter=1, image=True)
    fresh.send(site, "Draw", sendRequestId="k").until("text.delta")
    fresh.kill(fresh.daemon())
    fresh.hang_up()
    site.resume()

    again = fresh.ask(site, "Draw", sendRequestId="k")

    assert (again["finish"], again["text"], site.asked()) == ("complete", "word " * 5, [["Draw"]])
    assert Path(again.all("media")[0]["path"]).read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize("spoil", [make_read_only, make_newer])
@pytest.mark.long
def test_a_repeat_is_never_called_unsent_because_the_store_is_unusable(fresh, spoil):
    fresh.ask("doubao", "A", sendRequestId="k")
    fresh.stop()
    spoil(fresh.home / "tabwire.db")

    assert fresh.ask("doubao", "A", sendRequestId="k")["status"] in ("confirmed_sent", "delivery_unknown")
    assert fresh.cli("ask", "doubao", "B").returncode == 3
    assert fresh["doubao"].asked() == [["A"]]


def test_without_a_login_the_first_account_that_is_used_is_the_one(fresh):
    site = fresh["doubao"]
    fresh.ask(site, "A")
    site.sign_in("4242424242")

    assert fresh.ask(site, "B", "new").outcome == refused("page_identity_mismatch")

    assert fresh.cli("login", "doubao", input="\n").returncode == 0
    assert fresh.ask(site, "B", "new").outcome == WHOLE


@pytest.mark.parametrize("broken", ["_parts", "outcome"])
def test_a_bug_while_a_turn_concludes_still_gives_one_result(tmp_path, run_async, monkeypatch, broken):
    without_a_browser(tmp_path)
    monkeypatch.setattr(conclusion, broken, lambda *_: 1 / 0)

    async def send():
        heard = await results(core := Core(tmp_path), "doubao")
        await core.close()
        return heard

    [result] = run_async(send())

    assert (result.status, result.reason) == ("rejected_before_send", "internal_error")
    assert "ZeroDivisionError" in result.message


def test_a_closed_client_refuses_calls(world, run_async):
    async def story():
        async with Tabwire(world.home) as tabwire:
            pass
        for call in (tabwire.sessions(), tabwire.ask("doubao", "A", session="s")):
            with pytest.raises(TabwireError, match="closed"):
                await call

    run_async(story())


def test_a_conversation_can_be_named_by_its_url_and_a_mode_with_its_profile(world, site):
    world.ask(site, "A")
    [row] = world.call("sessions")["sessions"]

    named = world.ask(f"{site.name}:thinking", "B", providerConversation={"remoteConversationId": row["remoteUrl"]})

    assert (named.outcome, site.asked()) == (WHOLE, [["A", "B"]])
    assert "think" in site.conversations()[0]["messages"][2]["mode"].lower()
    assert world.ask(f"{site.name}:thinking", "C", mode="fast").outcome == refused("invalid_request")


def test_copying_a_large_file_holds_up_no_other_account(tmp_path, run_async, monkeypatch):
    without_a_browser(tmp_path)
    copy, may_go_on = Spool._copy, threading.Event()
    monkeypatch.setattr(Spool, "_copy", lambda *arguments: may_go_on.wait() and copy(*arguments))

    async def story():
        core, file = Core(tmp_path), {"name": "a.txt", "data": "bm90ZXM="}
        slow = asyncio.create_task(results(core, "doubao", attachments=[file]))
        other = await results(core, "gemini")
        overtaken = not slow.done()
        may_go_on.set()
        both = other + await slow
        await core.close()
        return overtaken, [result.reason for result in both]

    assert run_async(story()) == (True, ["browser_unavailable"] * 2)
