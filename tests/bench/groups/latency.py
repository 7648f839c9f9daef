"""100 ms of latency on every call to a stand-in"""

import asyncio
from functools import partial

from bench import answers, bare
from bench.callers import native, peer
from bench.rows import Row
from bench.stage import PROFILES, site_of
from harness import SITES
from peers.launch import SITES as LIBRARIES

PEERS = (*LIBRARIES,)
LATENCY_MS = 100


async def measure(stage):
    stdio, browser = await native.Stdio.start(stage), await bare.Browser.start(stage)
    callers = {profile: (profile, stdio.caller(profile, profile)) for profile in PROFILES}
    callers |= {("bare", site): (site, await browser.composer(site)) for site in SITES}
    callers |= {name: (site, await peer.library_in_process(stage, name)) for name, site in LIBRARIES.items()}

    async def turn(name, latency):
        stage.set_latency(latency)
        timed = await stage.turn(*callers[name], answers.short, ours=name not in LIBRARIES)
        if latency:
            await _calls_end(stage, site_of(callers[name][0]))
        return timed

    taken = await stage.interleave(
        5, {(name, latency): partial(turn, name, latency) for name in callers for latency in (LATENCY_MS, 0)}
    )

    def trips(name):
        slow, fast = taken[name, LATENCY_MS].send, taken[name, 0].send
        return [round((late - soon) / LATENCY_MS) for late, soon in zip(slow, fast, strict=True)]

    for profile in PROFILES:
        theirs = trips(("bare", site_of(profile)))
        yield Row(f"{profile}: round trips before the send", trips(profile), "bare send", theirs, later=1, unit="")
    for profile in PROFILES:
        theirs = taken[("bare", site_of(profile)), LATENCY_MS].first
        yield Row(f"{profile}: first text", taken[profile, LATENCY_MS].first, "bare send", theirs)
    for name, site in LIBRARIES.items():
        theirs = taken[name, LATENCY_MS].first
        yield Row(f"{site}: first text", taken[site, LATENCY_MS].first, f"{name}, in process", theirs)


async def _calls_end(stage, site):
    """What a page asks for after a turn waits on the network, which a quiet processor does not show."""
    seen = None
    while seen != (seen := len(stage.standins[site].get("requests"))):
        await asyncio.sleep(1.5 * LATENCY_MS / 1000)
