"""Memory after a thousand turns on three sites"""

import asyncio

import psutil

from bench.callers import native
from bench.footprint import family, megabytes
from bench.rows import Row
from harness import SITES

# A round is 51 sessions of 5 turns, a third on each site. Four rounds pass 1,000 turns and 200 sessions.
_ROUNDS, _SESSIONS, _TURNS = 4, 17, 5
_WARM_SESSIONS = 5
_FLAT = 1.1


async def measure(stage):
    stdios = {site: await native.Stdio.start(stage) for site in SITES}
    daemon = psutil.Process((await stdios["doubao"].call("status"))["pid"])

    async def work(sessions):
        async def on(site):
            for session in sessions:
                for _ in range(_TURNS):
                    await stage.untimed(site, stdios[site].caller(site, f"{site}-{session}"))

        await asyncio.gather(*map(on, SITES))
        await stage.quiet()
        return _megabytes(daemon)

    warm = await work([f"warm-{number}" for number in range(_WARM_SESSIONS)])
    rounds = stage.rounds(_ROUNDS)
    later = [await work([f"{round}-{number}" for number in range(_SESSIONS)]) for round in range(rounds)]
    yield Row("the daemon (RSS)", [each["daemon RSS"] for each in later], under=120, unit="MB")

    sessions = rounds * _SESSIONS * len(SITES)
    after = f"after {sessions * _TURNS:,} more turns in {sessions} sessions"
    for name, part in (("the daemon", "daemon RSS"), ("the driver", "driver"), ("all processes", "all")):
        yield Row(f"{name}, {after}", [later[-1][part]], "before them", [warm[part]], within=_FLAT, unit="MB")


def _megabytes(daemon):
    rss = daemon.memory_info().rss / 1e6
    return {"daemon RSS": rss, "driver": megabytes(daemon.children()), "all": megabytes(family(daemon))}
