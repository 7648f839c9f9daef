"""Three sites streaming at once: the lag of a token"""

import asyncio
from bisect import bisect_left
from functools import partial
from itertools import accumulate
from statistics import median, quantiles

from bench import answers, bare
from bench.callers import native
from bench.rows import Row
from bench.stage import require
from harness import SITES

TOKENS = 200


async def measure(stage):
    browser = await bare.Browser.start(stage)
    ours = {site: (await native.Stdio.start(stage)).caller(site, site) for site in SITES}
    taps = {site: await browser.composer(site) for site in SITES}
    taken = await stage.interleave(5, {"ours": partial(_lags, stage, ours), "bare": partial(_lags, stage, taps)})

    def row(name, statistic, **target):
        return Row(name, [*map(statistic, taken["ours"])], "bare tap", [*map(statistic, taken["bare"])], **target)

    yield row("median", median)
    yield row("p99", lambda lags: quantiles(lags, n=100)[-1], within=2)


async def _lags(stage, callers):
    """Milliseconds from a stand-in's writing a token to the caller's having it, while all three are writing."""
    served = {site: answers.words(TOKENS) for site in SITES}
    await stage.quiet()
    heard = await asyncio.gather(
        *(stage.converse(site, callers[site], served[site], answers.question()) for site in SITES)
    )
    written = [stage.standins[site].get("timings")[-1]["tokens"] for site in SITES]
    first, last = max(times[0] for times in written), min(times[-1] for times in written)
    lags = []
    for answer, turn, times in zip(served.values(), heard, written, strict=True):
        had = [*accumulate(len(text) for _, text in turn.pieces)]
        for end, when in zip(accumulate(map(len, answer.tokens)), times, strict=True):
            # A caller whose turn has ended works on its answer, which would hold up the others' last tokens.
            if first <= when <= last - 0.1:
                lags.append(1000 * (turn.pieces[bisect_left(had, end)][0] - when))
    require(len(lags) >= 100, "the three answers hardly overlapped")
    return lags
