"""A subprocess for each turn: added delay"""

import re
from functools import partial

from bench import answers
from bench.callers import native, peer
from bench.callers.processes import run
from bench.rows import Row
from harness import SITES
from harness.world import TABWIRE
from peers.launch import SITES as LIBRARIES

PEERS = ("opencli", *LIBRARIES)


async def measure(stage):
    stage.demand_full_proof_of_work()
    opencli, turns = peer.opencli_per_turn(stage), {}
    for site in SITES:
        turns["tabwire", site] = partial(stage.turn, site, native.ask(stage.world, site, site))
        turns["opencli", site] = partial(stage.turn, site, opencli[site], ours=False)
    for name, site in LIBRARIES.items():
        turns[name, site] = partial(stage.turn, site, peer.library_per_turn(stage, name), ours=False)
    taken = await stage.interleave(5, turns)
    for site in SITES:
        stage.require_conversations(site, sum(site in name for name in turns))

    for site in SITES:
        ours, theirs = taken["tabwire", site], taken["opencli", site]
        yield Row(f"{site}: result", ours.result, "opencli", theirs.result, less=20, note=peer.exactness(theirs))
    for name, site in LIBRARIES.items():
        ours, theirs = taken["tabwire", site], taken[name, site]
        yield Row(f"{site}: first text", ours.first, name, theirs.first, less=3, note=peer.exactness(theirs))
    for site in SITES:
        yield Row(f"{site}: first text", taken["tabwire", site].first, under=150)
    yield await _imports(stage)


async def _imports(stage):
    stage.standins["doubao"].next(**answers.short().script)
    ran = await run([TABWIRE, "ask", "doubao", "Hello"], stage.world.env | {"PYTHONPROFILEIMPORTTIME": "1"})
    modules = re.findall(r"^import time: +\d+ \| +\d+ \| +(\S+)$", ran.errors.decode(), re.MULTILINE)
    assert "tabwire.cli.main" in modules
    heavy = [name for name in modules if name.startswith(("pydantic", "playwright"))]
    return Row("modules of pydantic and playwright", [len(heavy)], under=1, unit="", note=f"{len(modules)} imported")
