"""Sends through one redesign after another: `python -m pages.drift FIRST_SEED COUNT [SITE ...]`, from `tests/`."""

import sys
import tempfile
from base64 import b64encode
from pathlib import Path

from harness import SITES
from harness.standins import StandIns
from harness.world import WHOLE, World

LOCALES = ("en", "zh-CN", "ru", "fr")
FILE = {"name": "notes.txt", "data": b64encode(b"some notes").decode()}


def troubles(world, site, seed):
    """What went wrong in the redesign `seed`, with a first message and then one to an older conversation."""
    site.options(drift=seed, locale=LOCALES[seed % len(LOCALES)])
    world.reload_pages()
    world.configure(site, routes=["page"])
    before, touched = site.asked() or [[]], len(site.get("decoys"))
    older = world.ask(site, f"older {seed}", "older")
    first = world.ask(site, f"first {seed}", f"seed-{seed}", attachments=[FILE] * (seed % 3 == 0))
    found = [turn["message"] for turn in (older, first) if turn.outcome != WHOLE]
    if site.asked() != [[*before[0], f"older {seed}"], *before[1:], [f"first {seed}"]]:
        found.append("The site does not hold each message once, in its own conversation.")
    return found + site.get("decoys")[touched:]


def main(first, count, *names):
    failed = 0
    with tempfile.TemporaryDirectory() as scratch, StandIns(Path(scratch, "standins")) as standins:
        for name in names or SITES:
            Path(scratch, name).mkdir()
            with World(standins, Path(scratch, name)) as world:
                passed = 0
                for seed in range(int(first), int(first) + int(count)):
                    if found := troubles(world, standins[name], seed):
                        print(f"{name}, seed {seed}: {found}", flush=True)
                    passed += not found
            print(f"{name}: {passed} of {count}", flush=True)
            failed += int(count) - passed
    return bool(failed)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
