"""The real recordings, served by the stand-ins and heard through the browser."""

from base64 import b64encode

import pytest

from harness.captures import ANSWERS, path_of, stated
from harness.world import WHOLE


@pytest.mark.parametrize("site", ["doubao", "deepseek", "gemini"], indirect=True)
def test_each_recording_gives_its_stated_answer(reloaded, site):
    if site.name == "gemini":
        site.options(transport="legacy")

    for name in (name for recorded_on, name, _ in ANSWERS if recorded_on == site.name):
        reloaded.configure(site, routes=["samantha" if name.startswith("samantha") else "page"])
        site.next(replay=b64encode(path_of(site.name, name).read_bytes()).decode())

        turn = reloaded.ask(site, "go", name)

        # Two recordings continue an existing conversation, which a new session must not be bound to.
        assert turn.outcome == (("confirmed_sent", "complete", "binding_conflict") if "continue" in name else WHOLE)
        assert (turn["text"], turn["thinking"]) == stated(site.name, name)
        assert turn.shown == turn["text"]
