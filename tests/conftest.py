"""`world` is a daemon that tests share while it stays clean, `reloaded` that with new pages, and `fresh` a new one.

Starting a daemon and its browser costs several times as much as most tests.
"""

import asyncio
import json
import os
import shutil
import signal
import tempfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from itertools import count, groupby
from pathlib import Path
from zlib import crc32

import hypothesis
import pytest

from harness import SITES
from harness.standins import StandIns
from harness.world import World
from tabwire.browser.desktop import find_chrome
from tabwire.contract.errors import Refusal

hypothesis.settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, suppress_health_check=list(hypothesis.HealthCheck)
)
hypothesis.settings.load_profile("seeded")

# A background job ignores these, and the commands that tests interrupt would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)
if hasattr(signal, "SIGHUP"):
    signal.signal(signal.SIGHUP, signal.SIG_DFL)

# Some tests use a throwaway HOME, from which a browser in the real one would not be found.
with suppress(Refusal):
    os.environ["TABWIRE_CHROME"] = find_chrome()


def pytest_addoption(parser):
    parser.addoption("--fast", action="store_true", help="only the tests that need no browser")
    parser.addoption("--long", action="store_true", help="every case of the tests that are marked long")


def _needs_a_browser(item):
    return item.get_closest_marker("browser") or {"worlds", "playwright"} & set(item.fixturenames)


def _left_for_a_long_run(items):
    """The cases that stay are spread over a test's parameters, and each test starts at another site."""
    long = [item for item in items if item.get_closest_marker("long")]
    for function, group in groupby(long, lambda item: item.function):
        cases, start = list(group), crc32(function.__name__.encode())
        thirds = [cases[position : position + 3] for position in range(0, len(cases), 3)]
        for number, third in enumerate(thirds):
            kept = third[(start + number) % len(third)] if len(third) > 1 else None
            yield from (case for case in third if case is not kept)


def pytest_collection_modifyitems(config, items):
    left_out = set(filter(_needs_a_browser, items)) if config.getoption("--fast") else set()
    left_out.update(() if config.getoption("--long") else _left_for_a_long_run(items))
    config.hook.pytest_deselected(items=list(left_out))
    items[:] = [item for item in items if item not in left_out]
    # Those that share a daemon come together, and last, since they are short.
    items.sort(key=lambda item: "world" in item.fixturenames and "fresh" not in item.fixturenames)


@pytest.fixture(scope="session")
def standins(tmp_path_factory):
    with StandIns(tmp_path_factory.mktemp("standins") / "home") as running:
        yield running


class _Worlds:
    def __init__(self, standins):
        self.standins = standins
        self.shared = None
        self.accounts = {standins[site].get("account")["id"] for site in SITES}
        self.users = (f"user-{number}" for number in count())

    def new(self):
        return World(self.standins, Path(tempfile.mkdtemp(prefix="tabwire-test-")))

    def end(self, world):
        if world is self.shared:
            self.shared = None
        world.stop()
        shutil.rmtree(world.home, ignore_errors=True)


@pytest.fixture(scope="session")
def worlds(standins):
    made = _Worlds(standins)
    yield made
    if made.shared:
        made.end(made.shared)


def _check(world):
    log = world.log()
    print(log[-6000:])
    assert world.leaks() == []
    assert "Unexpected failure" not in log
    assert "Traceback" not in log


def _is_clean(world, usual_accounts):
    troubles = ("queue", "paused", "restSeconds", "pendingDeletes")
    accounts = world.call("status")["accounts"]
    unsettled = world.rows("SELECT id FROM ai_runtime_runs WHERE evidence_json IS NOT NULL")
    states = [json.loads(row["state_json"]) for row in world.rows("SELECT state_json FROM accounts")]
    marks = ("signed_out", "routes_set_aside_until", "broken_step")
    return not (
        unsettled
        or any(account[trouble] for account in accounts for trouble in troubles)
        or any(state[mark] for state in states for mark in marks)
        or any(
            state[f"{kind}_account_id"] not in (None, *usual_accounts) for state in states for kind in ("login", "seen")
        )
    )


@pytest.fixture
def world(worlds):
    """The sites are reset, and `world.user` is new. Pass that user to `world.cli`."""
    if worlds.shared and worlds.standins.altered:
        worlds.shared.reload_pages()
    worlds.standins.reset()
    world = worlds.shared = worlds.shared or worlds.new()
    world.user = next(worlds.users)
    world.heard.clear()
    yield world
    clean = False
    try:
        _check(world)
        world.hang_up()
        if world.configured:
            world.reload_pages()
        clean = _is_clean(world, worlds.accounts)
    finally:
        world.hang_up()
        if not clean:
            worlds.end(world)


@pytest.fixture
def reloaded(world):
    """Page options that are set first apply to every tab."""
    world.reload_pages()
    return world


@pytest.fixture
def fresh(worlds):
    """Nothing stored, nothing running, and the default user."""
    # The shared browser may still be loading a tab ahead, which would get this test's options and show in its requests.
    if worlds.shared:
        worlds.end(worlds.shared)
    worlds.standins.reset()
    world = worlds.new()
    yield world
    try:
        world.stop()
        _check(world)
    finally:
        worlds.end(world)
        worlds.standins.reset()


@pytest.fixture(params=SITES)
def site(request, standins):
    """Each stand-in in turn. For some only: `@pytest.mark.parametrize("site", [...], indirect=True)`."""
    return standins[request.param]


@pytest.fixture(scope="session")
def run_async():
    """Runs a coroutine on a thread of its own, since Playwright's sync API leaves a loop running on this one."""
    with ThreadPoolExecutor(1) as thread:
        runner = asyncio.Runner()
        yield lambda coroutine: thread.submit(runner.run, coroutine).result()
        thread.submit(runner.close).result()
