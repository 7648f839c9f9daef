"""A new session, and a session whose tab was closed: added delay to the first text"""

from functools import partial
from itertools import cycle
from operator import add
from uuid import uuid4

from bench import answers, bare
from bench.callers import native
from bench.rows import Row
from bench.stage import PROFILES, require, site_of
from tabwire.contract.profile import Profile


async def measure(stage):
    stdio, browser = await native.Stdio.start(stage), await bare.Browser.start(stage)
    for profile in PROFILES:
        # More sessions than tabs, so each has lost its tab by its next turn.
        sessions = [f"{profile}-{number}" for number in range(Profile.model_fields["max_tabs"].default + 1)]
        for session in sessions:
            await stage.untimed(profile, stdio.caller(profile, session))
        taken = await stage.interleave(5, {"all": partial(_round, stage, stdio, browser, profile, cycle(sessions))})
        closed, follow_up, new, load = map(list, zip(*taken["all"], strict=True))
        yield Row(f"{profile}: new session", new, "a follow-up", follow_up, within=2)
        yield Row(
            f"{profile}: tab closed", closed, "a follow-up and a page load", [*map(add, follow_up, load)], within=1
        )


async def _round(stage, stdio, browser, profile, sessions):
    async def first_text(session):
        return (await stage.turn(profile, stdio.caller(profile, session), answers.short)).first

    async def load(conversation_id):
        pages.append(await browser.open(site_of(profile), conversation_id))

    session, pages = next(sessions), []
    closed = await first_text(session)
    # Doubao's first route sends from any tab of the site.
    reopened = any(name == "run.waiting" and data["reason"] == "browser" for _, name, data in stdio.last)
    require(reopened or profile == "doubao", f"the tab of {session} was still open")
    follow_up = await first_text(session)
    loading = await stage.milliseconds(load(stdio.conversation_id))
    await pages[0].close()
    return closed, follow_up, await first_text(uuid4().hex), loading
