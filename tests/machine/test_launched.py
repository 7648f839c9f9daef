"""A browser that tabwire launches: who can send from it, and what its pages see."""

import threading
from contextlib import asynccontextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from tabwire.browser.chrome import Chrome
from tabwire.browser.traces import Traces
from tabwire.contract.profile import Profile

pytestmark = pytest.mark.browser
POST = "body => fetch('/send', {method: 'POST', body}).then(() => 'sent', () => 'stopped')"
FROM_A_FRAME = (
    f"body => document.body.appendChild(document.createElement('iframe')).contentWindow.eval(`({POST})`)(body)"
)
SEEN = "[innerWidth, innerHeight, outerWidth, outerHeight, screen.width, devicePixelRatio, document.visibilityState]"


@pytest.fixture
def server():
    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200)
            self.send_header("content-type", "text/html")
            self.end_headers()

        def do_POST(self):
            running.received.append(self.rfile.read(int(self.headers["content-length"])).decode())
            self.do_GET()

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as running:
        running.received, running.url = [], f"http://127.0.0.1:{running.server_port}"
        threading.Thread(target=running.serve_forever).start()
        yield running
        running.shutdown()


@asynccontextmanager
async def loaded_tab(folder, url):
    chrome = Chrome(folder / "browser", [f"{url}/send*"], Traces(folder / "browser", []))
    try:
        tab = await chrome.open_tab(Profile(name="profile", provider="doubao-web", headless=True))
        await tab.load(url)
        yield tab
    finally:
        await chrome.close()


def test_only_what_is_released_leaves_our_tab_and_the_persons_tab_is_left_alone(run_async, tmp_path, server):
    async def keep(held):
        if held.request.body != b"refused":
            held.release()

    async def send_from_everywhere():
        async with loaded_tab(tmp_path, server.url) as tab:
            outcomes = [await tab.page.evaluate(POST, "with no keeper")]
            tab.wire.keeper = keep
            outcomes += [await tab.page.evaluate(POST, body) for body in ("refused", "released")]
            outcomes.append(await tab.page.evaluate(FROM_A_FRAME, "refused"))
            theirs = await tab.page.context.new_page()
            await theirs.goto(server.url)
            return [*outcomes, await theirs.evaluate(POST, "by hand")]

    assert run_async(send_from_everywhere()) == ["stopped", "stopped", "sent", "stopped", "sent"]
    assert server.received == ["released", "by hand"]


def test_a_page_that_is_not_drawn_sees_no_difference(run_async, tmp_path, server):
    async def look_twice():
        async with loaded_tab(tmp_path, server.url) as tab:
            await tab.page.evaluate("new Promise(requestAnimationFrame)")
            undrawn = await tab.page.evaluate(SEEN)
            await tab.draw()
            await tab.page.screenshot()
            return undrawn, await tab.page.evaluate(SEEN)

    undrawn, drawn = run_async(look_twice())

    assert undrawn == drawn
    assert (undrawn[0], undrawn[-1]) == (1280, "visible")
