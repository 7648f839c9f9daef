"""Runs tabwire and its peers in turn on the stand-ins, and prints ratios with their spread."""

import argparse
import asyncio
import compileall
import gc
import json
import os
import signal
import sys
import time
import traceback
from dataclasses import asdict
from pathlib import Path

from bench import groups, machine, page
from bench.stage import Stage
from bench.tables import table
from harness import ROOT
from peers.install import install
from peers.offline import offline

RESULTS = ROOT / ".cache" / "bench"
_QUICK_ROUNDS = 2
_GROUP_SECONDS = 900


def main():
    options = _parse()
    if options.write_from:
        return _write(options.write_from)
    if not options.inside:
        for group in options.groups:
            for peer in getattr(groups.load(group), "PEERS", ()):
                install(peer)
        # pip compiles what it installs, the peers included, but not an editable install.
        compileall.compile_dir(ROOT / "adapter", quiet=2)
        command = offline([sys.executable, str(Path(__file__).parent), "--inside", *sys.argv[1:]])
        os.execvp(command[0], command)

    # A daemon outlives its parent, so an ended run must still get to stop it.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    # A full collection over everything imported would show in the samples.
    gc.freeze()
    results = {"about": machine.describe(), "rounds": options.rounds, "groups": {}}
    path = RESULTS / f"{time.strftime('%Y%m%d-%H%M%S')}.json"
    RESULTS.mkdir(parents=True, exist_ok=True)
    print("\n".join(f"{key}: {value}" for key, value in results["about"].items()))
    missed = []
    for name in options.groups:
        if rows := _run(name, options.rounds):
            results["groups"][name] = [asdict(row) for row in rows]
            missed += [f"  {name}: {row.measure} ({row.target})" for row in rows if row.met is False]
        path.write_text(json.dumps(results, indent=1, ensure_ascii=False), "utf-8")
    print("\nMissed targets:", *missed or ["  none"], f"\nThe samples are in {path}", sep="\n")
    if failed := [name for name in options.groups if name not in results["groups"]]:
        print(f"These groups failed: {', '.join(failed)}", file=sys.stderr)
        return 1
    return _write([path]) if options.write else 0


def _run(name, rounds):
    """The group's rows, or None if it fails."""

    async def measure():
        async with Stage(rounds) as stage, asyncio.timeout(None if rounds else _GROUP_SECONDS):
            return [row async for row in groups.load(name).measure(stage)]

    print(f"\n## {name}. {groups.load(name).__doc__}\n", flush=True)
    began = time.monotonic()
    try:
        rows = asyncio.run(measure())
    except Exception:
        traceback.print_exc()
        return None
    print(f"{table(rows)}\n\nThat took {time.monotonic() - began:.0f} s.", flush=True)
    return rows


def _write(paths):
    try:
        page.write([json.loads(path.read_bytes()) for path in paths])
    except (OSError, ValueError) as error:
        print(f"The page was not written: {error}", file=sys.stderr)
        return 1
    print(f"The figures are in {page.PAGE}")
    return 0


def _parse():
    listing = "\n".join(f"  {name:<12}{groups.load(name).__doc__}" for name in groups.NAMES)
    parser = argparse.ArgumentParser(
        "./run bench",
        description=__doc__,
        epilog=f"groups:\n{listing}\n\nA missed target is only reported. A wrong answer gives exit code 1.",
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("groups", nargs="*", metavar="GROUP", help="default: all of them")
    choice = parser.add_mutually_exclusive_group()
    choice.add_argument("--rounds", type=int, metavar="N", help="this many rounds, not each group's own number")
    choice.add_argument(
        "--quick", dest="rounds", action="store_const", const=_QUICK_ROUNDS, help=f"--rounds {_QUICK_ROUNDS}"
    )
    choice.add_argument("--write", action="store_true", help="run the headline groups, and renew docs/performance.md")
    choice.add_argument(
        "--write-from", nargs="+", type=Path, metavar="FILE", help="only write saved runs; a later one's groups win"
    )
    parser.add_argument("--inside", action="store_true", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if unknown := [name for name in options.groups if name not in groups.NAMES]:
        parser.error(f"there is no group {unknown[0]!r}; choose from {', '.join(groups.NAMES)}")
    if options.rounds is not None and options.rounds < 1:
        parser.error("--rounds must be 1 or more")
    if options.groups and (options.write or options.write_from):
        parser.error(
            "the page holds every headline group. To renew some, run them, then give both runs to --write-from"
        )
    if sys.platform != "linux":
        parser.error("the benchmarks need Linux, for a network namespace and for PSS")
    options.groups = options.groups or (groups.HEADLINES if options.write else groups.NAMES)
    return options
