"""A subprocess for each turn: added delay"""

from functools import partial

from bench.callers import native, peer
from bench.rows import Row
from harness import SITES
from peers.launch import SITES as LIBRARIES

PEERS = ("opencli", *LIBRARIES)


async def measure(stage):
    stage.as_in_real_use()
    opencli, turns = peer.opencli_per_turn(stage), {}
    for site in SITES:
        turns["tabwire", site] = partial(stage.turn, site, native.ask(stage.world, site, site))
        turns["opencli", site] = partial(stage.turn, site, opencli[site], ours=False)
    for name, site in LIBRARIES.items():
        turns[name, site] = partial(stage.turn, site, peer.library_per_turn(stage, name), ours=False)
    taken = await stage.interleave(3, turns)
    for site in SITES:
        stage.require_conversations(site, sum(site in name for name in turns))

    for site in SITES:
        ours, theirs = taken["tabwire", site], taken["opencli", site]
        yield Row(f"{site}: result", ours.result, "opencli", theirs.result, less=50, note=peer.exactness(theirs))
    for name, site in LIBRARIES.items():
        ours, theirs = taken["tabwire", site], taken[name, site]
        yield Row(f"{site}: first text", ours.first, name, theirs.first, less=3, note=peer.exactness(theirs))
