"""Memory and idle processor time, with three sites"""

import asyncio
from contextlib import suppress

import psutil

from bench.callers import native
from bench.rows import Row
from bench.stage import cpu_seconds
from harness import SITES

# A round is 51 sessions of 5 turns, a third on each site. Four rounds pass 1,000 turns and 200 sessions.
_ROUNDS, _SESSIONS, _TURNS = 4, 17, 5
_WARM_SESSIONS = 5
_FLAT = 1.1
_IDLE_SECONDS = 10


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

    yield _in_all("all processes, one session on each site", [await work(["first"])])
    # Until every pool of tabs is full, memory is meant to grow.
    warm = await work([f"warm-{number}" for number in range(_WARM_SESSIONS)])
    rounds = stage.rounds(_ROUNDS)
    later = [await work([f"{round}-{number}" for number in range(_SESSIONS)]) for round in range(rounds)]
    yield _in_all("all processes, every pool of tabs full", later)
    yield Row("the daemon (RSS)", [each["daemon RSS"] for each in later], under=120, unit="MB")

    sessions = rounds * _SESSIONS * len(SITES)
    after = f"after {sessions * _TURNS:,} more turns in {sessions} sessions"
    for name, part in (("the daemon", "daemon RSS"), ("the driver", "driver"), ("all processes", "all")):
        yield Row(f"{name}, {after}", [later[-1][part]], "before them", [warm[part]], within=_FLAT, unit="MB")

    # Chrome tidies up for a while after its last work.
    await asyncio.sleep(_IDLE_SECONDS)
    watched = {"the daemon": ([daemon], 1), "all processes": ([daemon, *daemon.children(recursive=True)], 10)}
    before = {name: cpu_seconds(processes) for name, (processes, _) in watched.items()}
    await asyncio.sleep(_IDLE_SECONDS)
    for name, (processes, limit) in watched.items():
        used = max(0, cpu_seconds(processes) - before[name])
        yield Row(f"{name}, idle: processor time", [1000 * used / _IDLE_SECONDS], under=limit, unit="ms/s")


def _in_all(measure, samples):
    parts = ", ".join(f"{name} {samples[-1][name]:.0f}" for name in ("daemon", "driver", "Chrome"))
    return Row(f"{measure} (PSS)", [each["all"] for each in samples], under=900, unit="MB", note=parts)


def _megabytes(daemon):
    def pss(processes):
        total = 0
        for process in processes:
            with suppress(psutil.NoSuchProcess):
                total += process.memory_full_info().pss
        return total / 1e6

    own, driver, below = pss([daemon]), pss(daemon.children()), pss(daemon.children(recursive=True))
    rss = daemon.memory_info().rss / 1e6
    return {"daemon RSS": rss, "daemon": own, "driver": driver, "Chrome": below - driver, "all": own + below}
