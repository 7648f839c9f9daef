"""The input and output of the `ask_*.py` scripts, which run in the peers' own environments."""

import asyncio
import json
import sys
import time


async def prompts():
    """The arguments, or without any, each line of standard input."""
    for prompt in sys.argv[1:]:
        yield prompt
    while not sys.argv[1:] and (line := await asyncio.to_thread(sys.stdin.readline)):
        yield line.removesuffix("\n")


def report(event, **more):
    print(json.dumps({"event": event, "time": time.time(), **more}), flush=True)
