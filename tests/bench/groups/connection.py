"""An open connection: added delay to the first text"""

from functools import partial

from bench import bare
from bench.callers import native, peer
from bench.rows import Row
from bench.stage import PROFILES, site_of
from harness import SITES
from peers.launch import SITES as LIBRARIES

PEERS = (*LIBRARIES,)


async def measure(stage):
    stage.demand_full_proof_of_work()
    stdio, browser = await native.Stdio.start(stage), await bare.Browser.start(stage)
    ours = {profile: stdio.caller(profile, profile) for profile in PROFILES}
    composers = {site: await browser.composer(site) for site in SITES}
    libraries = {name: await peer.library_in_process(stage, name) for name in LIBRARIES}

    async def hurried(caller):
        """DeepSeek's page solves its next proof after a send, so a turn that follows at once may have to wait."""
        await stage.turn("deepseek", caller)
        return await stage.turn("deepseek", caller, rest=False)

    taken = await stage.interleave(
        5,
        {profile: partial(stage.turn, profile, caller) for profile, caller in ours.items()}
        | {("bare", site): partial(stage.turn, site, caller) for site, caller in composers.items()}
        | {name: partial(stage.turn, LIBRARIES[name], caller, ours=False) for name, caller in libraries.items()}
        | {"hurried": partial(hurried, ours["deepseek"]), "bare hurried": partial(hurried, composers["deepseek"])},
    )
    for site in SITES:
        stage.require_conversations(site, 3)

    for name, site in LIBRARIES.items():
        # gemini-webapi needs neither a browser nor a proof of work, so it is a floor and not a target.
        less, theirs = 2 if name == "g4f" else None, taken[name]
        yield Row(site, taken[site].first, f"{name}, in process", theirs.first, less=less, note=peer.exactness(theirs))
    for profile in PROFILES:
        yield Row(profile, taken[profile].first, "bare send", taken["bare", site_of(profile)].first, within=1.5)
    at_once = partial(Row, "deepseek, with no pause before", taken["hurried"].first)
    yield at_once("g4f, in process", taken["g4f"].first)
    yield at_once("bare send", taken["bare hurried"].first, within=1.5)
