"""An open connection: added delay to the first text"""

from functools import partial

from bench import answers, bare
from bench.callers import native, peer
from bench.rows import Row
from bench.stage import LATENCY_MS, PROFILES, site_of
from harness import SITES
from peers.launch import SITES as LIBRARIES

PEERS = (*LIBRARIES,)
_INTERVAL_SECONDS = 2


async def measure(stage):
    stage.as_in_real_use()
    stdio, browser = await native.Stdio.start(stage), await bare.Browser.start(stage)
    ours = {profile: stdio.caller(profile, profile) for profile in PROFILES}
    composers = {site: await browser.composer(site) for site in SITES}
    libraries = {name: await peer.library_in_process(stage, name) for name in LIBRARIES}
    for site in SITES:
        stage.world.configure(site, name=f"{site}-paced", routes=["page"], send_interval_seconds=_INTERVAL_SECONDS)

    async def after_the_wait(site):
        """From the moment at which pacing lets a message go until the site has it."""
        caller = stdio.caller(f"{site}-paced", site)
        for _ in range(2):
            await stage.untimed(site, caller)
        first, second = stage.standins[site].get("timings")[-2:]
        return 1000 * (second["arrived"] - first["arrived"] - _INTERVAL_SECONDS)

    turn = partial(stage.turn, answer=answers.short)
    taken = await stage.interleave(
        5,
        {profile: partial(turn, profile, caller) for profile, caller in ours.items()}
        | {("bare", site): partial(turn, site, caller) for site, caller in composers.items()}
        | {name: partial(turn, LIBRARIES[name], caller, ours=False) for name, caller in libraries.items()},
    )
    paced = await stage.interleave(2, {site: partial(after_the_wait, site) for site in SITES})
    for site in SITES:
        stage.require_conversations(site, 3)

    for profile in PROFILES:
        yield Row(profile, taken[profile].first, "bare send", taken["bare", site_of(profile)].first, within=1.3)
    for site in SITES:
        theirs = taken["bare", site].send[: len(paced[site])]
        yield Row(f"{site}, paced: from the wait to the site", paced[site], "bare send", theirs, later=LATENCY_MS / 2)
    for name, site in LIBRARIES.items():
        yield Row(site, taken[site].first, f"{name}, in process", taken[name].first)
