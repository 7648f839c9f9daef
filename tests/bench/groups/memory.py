"""Memory with three sites in use, and what `serve` keeps when idle"""

import asyncio
import json
import os
import sys
from asyncio import to_thread

import psutil

from bench import bare
from bench.callers import web
from bench.callers.processes import Lines
from bench.footprint import family, megabytes
from bench.rows import Row
from bench.stage import cpu_seconds
from harness import SITES
from harness.standins import eventually

_SESSIONS, _TURNS = 3, 2
_CLOSES_AFTER_SECONDS, _IDLE_SECONDS = 12, 10


async def measure(stage):
    stage.as_in_real_use()
    for site in SITES:
        stage.world.configure(site, idle_seconds=_CLOSES_AFTER_SECONDS, routes=["page"])
    before = set(psutil.Process().children())
    server = await web.Server.start(stage)
    [serve], [daemon] = set(psutil.Process().children()) - before, stage.world.daemons()

    async def use(site):
        for caller in [server.chat(site) for _ in range(_SESSIONS)] * _TURNS:
            await stage.untimed(site, caller)

    await asyncio.gather(*map(use, SITES))
    await asyncio.gather(*(stage.untimed(site, server.chat(site)) for site in SITES))
    await stage.quiet()
    in_use = megabytes([serve, *family(daemon)])
    note = f"the daemon {megabytes([daemon]):.0f}, the driver {megabytes(daemon.children()):.0f}"

    await to_thread(eventually, lambda: not daemon.children())
    await stage.quiet()
    used = cpu_seconds([serve, daemon])
    await asyncio.sleep(_IDLE_SECONDS)
    idle_ms = 1000 * (cpu_seconds([serve, daemon]) - used) / _IDLE_SECONDS
    idle = megabytes([serve, *family(daemon)])

    against = "Playwright and Chrome, one tab per site"
    yield Row("in use", [in_use], against, [await _baseline(stage)], within=1.15, unit="MB", note=note)
    yield Row("`serve`, idle: in all", [idle], under=100, unit="MB")
    yield Row("`serve`, idle: processor time", [idle_ms], under=1, unit="ms/s")


async def _baseline(stage):
    before = set(psutil.Process().children())
    script = await Lines.start(stage, [sys.executable, "-P", bare.START], os.environ)
    script.write(json.dumps(bare.start_orders(bare.launch_options(stage), SITES)))
    await script.read()
    await stage.quiet()
    [process] = set(psutil.Process().children()) - before
    return megabytes(family(process))
