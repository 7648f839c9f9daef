"""Long answers, written as fast as the stand-in can: time to the result"""

from functools import partial

from bench import answers
from bench.callers import native
from bench.rows import Row
from bench.sizes import KB, follow_up, linear
from bench.stage import PROFILES


async def measure(stage):
    stdio = await native.Stdio.start(stage)
    for profile in PROFILES:
        turn = partial(follow_up, stage, stdio, profile)
        taken = await stage.interleave(
            3, {size: partial(turn, answer=partial(answers.long, size * KB)) for size in (200, 2000)}
        )
        yield Row(f"{profile}: 200 KB", taken[200].result, under=1000)
        yield linear(f"{profile}: 2 MB", taken[2000].result, "200 KB", taken[200].result)
