"""The first turn with nothing running: added delay to the first text"""

import json
import os
import sys
from functools import partial
from uuid import uuid4

from bench import answers, bare
from bench.callers import native
from bench.callers.processes import run
from bench.rows import Row
from harness import SITES


async def measure(stage):
    stage.as_in_real_use()
    # Both keep their browser directory from one start to the next, as a user does.
    options = bare.launch_options(stage)

    async def ours(site):
        timed = await stage.turn(site, native.ask(stage.world, site, uuid4().hex), answers.short)
        stage.world.stop()
        return timed.first

    async def theirs(site):
        given = json.dumps(bare.start_orders(options, [site]))
        await stage.quiet()
        ran = await run([sys.executable, "-P", bare.START], os.environ, given.encode())
        return 1000 * (ran.chunks[0][0] - ran.began)

    taken = await stage.interleave(3, {(who, site): partial(who, site) for site in SITES for who in (ours, theirs)})
    for site in SITES:
        yield Row(site, taken[ours, site], "Playwright, Chrome and one page", taken[theirs, site], within=1.1)
