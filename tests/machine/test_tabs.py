"""Tabs: how they move between conversations, when they go, and that one tab's trouble is its own."""

import socketserver
import threading

import pytest

from harness.standins import eventually
from harness.world import WHOLE, refused


class HangsUp(socketserver.BaseRequestHandler):
    def handle(self):
        self.request.recv(2**16)


def test_a_connection_that_the_network_closes_is_not_a_closed_browser(fresh):
    with socketserver.TCPServer(("127.0.0.1", 0), HangsUp) as server:
        threading.Thread(target=server.serve_forever).start()
        try:
            rules = f"--host-resolver-rules=MAP * 127.0.0.1:{server.server_address[1]}"
            fresh.configure("doubao", browser_args=[rules, "--no-proxy-server"])
            turn = fresh.ask("doubao", "A")
        finally:
            server.shutdown()

    assert turn.outcome == refused("site_error")
    assert "net::ERR_CONNECTION_CLOSED" in turn["message"]


def test_a_tab_that_times_out_leaves_the_other_sites_turns_alone(fresh):
    site = fresh["deepseek"]
    site.next(tokens=["one ", "two"], holdAfter=1)
    running = fresh.send(site, "A").until("text.delta")
    [chrome] = fresh.chromes()
    fresh.configure("gemini", page_seconds=0.001)

    assert fresh.ask("gemini", "B", "other").outcome == refused("timeout")

    site.resume()
    assert (running.outcome, running["text"], fresh.chromes()) == (WHOLE, "one two", [chrome])


def page_loads(site):
    return len(site.requests({"doubao": "profile/self", "deepseek": "client/settings"}[site.name]))


@pytest.mark.parametrize("site", ["deepseek", "doubao"], indirect=True)
@pytest.mark.long
def test_one_page_moves_between_conversations(fresh, site):
    fresh.configure(site, routes=["page"])

    turns = [fresh.ask(site, f"{session}{turn}", session) for turn in "12" for session in "abcd"]

    assert [turn.outcome for turn in turns] == [WHOLE] * 8
    assert site.asked() == [[f"{session}1", f"{session}2"] for session in "abcd"]
    assert page_loads(site) == 1


@pytest.mark.parametrize("site", ["gemini"], indirect=True)
@pytest.mark.parametrize("page", [{}, {"router": False}, {"selectors": "changed"}], ids=["moves", "stays", "unseen"])
@pytest.mark.long
def test_sessions_keep_their_own_conversations_however_the_page_moves(fresh, site, page):
    fresh.configure(site, step_seconds=2)
    site.options(**page)

    turns = [fresh.ask(site, f"{session}{turn}", session) for turn in "12" for session in "ab"]
    site.post(f"conversations/{turns[0]['remoteConversationId']}/messages", text="by hand")

    assert fresh.ask(site, "a3", "a")["text"] == "You said: a1 | a2 | by hand | a3"
    assert site.asked() == [["a1", "a2", "by hand", "a3"], ["b1", "b2"]]


def test_an_idle_browser_and_its_driver_go_while_the_daemon_stays(fresh):
    site = fresh["deepseek"]
    fresh.configure(site, idle_seconds=1)
    site.next(tokens=["word "] * 30, tokenDelayMs=100)
    assert fresh.ask(site, "A").outcome == WHOLE
    daemon = fresh.daemon()

    eventually(lambda: not fresh.chromes() and not fresh.helpers("driver"))

    assert fresh.ask(site, "B").outcome == WHOLE
    assert (site.asked(), fresh.daemon()) == ([["A", "B"]], daemon)
