"""A new session, and a session that the tab has left: added delay to the first text"""

from functools import partial
from itertools import cycle
from uuid import uuid4

from bench import answers
from bench.callers import native
from bench.rows import Row
from bench.stage import PROFILES
from tabwire.contract.profile import Profile


async def measure(stage):
    stage.as_in_real_use()
    stdio = await native.Stdio.start(stage)
    for profile in PROFILES:
        # More sessions than there can be tabs.
        sessions = [f"{profile}-{number}" for number in range(Profile.model_fields["max_tabs"].default + 1)]
        for session in sessions:
            await stage.untimed(profile, stdio.caller(profile, session))
        taken = await stage.interleave(3, {"all": partial(_round, stage, stdio, profile, cycle(sessions))})
        older, follow_up, new = map(list, zip(*taken["all"], strict=True))
        yield Row(f"{profile}: new session", new, "a follow-up", follow_up, within=1.5)
        yield Row(f"{profile}: older session", older, "a follow-up", follow_up, within=1.5)


async def _round(stage, stdio, profile, sessions):
    older = next(sessions)
    return [
        (await stage.turn(profile, stdio.caller(profile, session), answers.short)).first
        for session in (older, older, uuid4().hex)
    ]
