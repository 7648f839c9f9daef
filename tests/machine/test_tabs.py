"""One tab's trouble is its own, and is told by what happened and not by an error's words."""

import socketserver
import threading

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
