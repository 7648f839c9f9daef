"""What a group of measures runs on: stand-ins, a state directory, and turns that are timed and checked."""

import asyncio
import tempfile
import time
from contextlib import AsyncExitStack, suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

from bench import answers
from harness import SITES
from harness.standins import StandIns
from harness.world import World

# The middle of the site's range, for every contestant.
PROOF_OF_WORK = 72_000
# `doubao` takes its first route, an in-page call; `doubao-page` goes through the composer as the other two do.
PROFILES = ("doubao", "doubao-page", "deepseek", "gemini")
TURN_SECONDS = 60
LATENCY_MS = 100
_QUIET_SECONDS, _MOST_QUIET_WAITS = 0.05, 100


class WrongAnswer(Exception):
    pass


def require(condition, what):
    if not condition:
        raise WrongAnswer(what)


def site_of(profile):
    return profile.partition("-")[0]


@dataclass
class Heard:
    """One turn as its caller saw it, in Unix seconds. `pieces` is the time and text of each arrival."""

    began: float
    pieces: list[tuple[float, str]]
    ended: float
    text: str

    @classmethod
    def of_stream(cls, began, pieces, ended):
        return cls(began, pieces, ended, "".join(text for _, text in pieces))


@dataclass
class Timed:
    """Milliseconds: beyond the scripted time to the first text and to the result, and until the site had the send."""

    first: float
    result: float
    send: float
    exact: bool


class Series(list):
    """Its attributes are those of its items, as lists."""

    def __getattr__(self, name):
        return [getattr(item, name) for item in self]


class Stage(AsyncExitStack):
    """Each group has its own, so that it measures the same alone as in a whole run."""

    def __init__(self, rounds=None):
        """`rounds` replaces each group's own number."""
        super().__init__()
        self._rounds = rounds
        self._worlds = []
        self._latency_seconds = 0

    async def __aenter__(self):
        self._scratch = self.enter_context(tempfile.TemporaryDirectory(prefix="tw-bench-", ignore_cleanup_errors=True))
        self.standins = self.enter_context(StandIns(self.folder()))
        self.world = self.new_world()
        return self

    def folder(self):
        return Path(tempfile.mkdtemp(dir=self._scratch))

    def new_world(self):
        world = self.enter_context(World(self.standins, self.folder()))
        world.configure("doubao", name="doubao-page", routes=["page"])
        self._worlds.append(world)
        return world

    def rounds(self, whole):
        return self._rounds or whole

    def as_in_real_use(self):
        """Heavy pages, a network's latency, and DeepSeek's full proof of work. Call it before any page loads."""
        for site in SITES:
            self.standins[site].options(weight="real", latencyMs=LATENCY_MS)
        self.standins["deepseek"].options(powAnswer=PROOF_OF_WORK)
        self._latency_seconds = LATENCY_MS / 1000

    def require_conversations(self, site, expected):
        """A caller whose follow-ups started new chats would be doing another job."""
        found = len(self.standins[site].conversations())
        require(found == expected, f"{site} has {found} conversations for {expected} callers")

    async def interleave(self, rounds, measures):
        """Take each measure in turn, round after round, from a moving start. A first round warms up and is dropped."""
        names, taken = list(measures), {name: Series() for name in measures}
        for number in range(self.rounds(rounds) + 1):
            shift = number % len(names)
            for name in names[shift:] + names[:shift]:
                sample = await measures[name]()
                taken[name] += [sample] if number else []
        return taken

    async def turn(self, profile, caller, answer=answers.standard, prompt=answers.question, *, ours=True, rest=True):
        """Time one turn, with `rest` on a quiet machine. `answer` and `prompt` make those."""
        site, answer, prompt = self.standins[site_of(profile)], answer(), prompt()
        before = len(site.get("timings"))
        if rest:
            await self.quiet()
        heard = await self.converse(profile, caller, answer, prompt, ours=ours)
        sends = site.get("timings")[before:]
        require(len(sends) == 1, f"{profile} got {len(sends)} messages for one turn")
        return Timed(
            first=1000 * (heard.pieces[0][0] - heard.began) - answer.token_ms,
            result=1000 * (heard.ended - heard.began) - answer.token_ms * len(answer.tokens),
            send=1000 * (sends[0]["arrived"] - heard.began),
            exact=heard.text == answer.text,
        )

    async def converse(self, profile, caller, answer, prompt, *, ours=True):
        """One checked turn. tabwire's text must be exact, and a peer's must have every word."""
        self.standins[site_of(profile)].next(**answer.script)
        try:
            heard = await asyncio.wait_for(caller(prompt), TURN_SECONDS)
        except TimeoutError:
            raise WrongAnswer(f"{caller} got no answer from {profile} in {TURN_SECONDS} s") from None
        right = heard.text == answer.text if ours else answer.is_whole_in(heard.text)
        require(right, f"{profile} served {answer.text[:400]!r}, but the caller got {heard.text[:400]!r}")
        return heard

    async def untimed(self, profile, caller):
        """A quick checked turn, to get a session into some state."""
        return await self.converse(profile, caller, answers.short(0), answers.question())

    async def milliseconds(self, work):
        """The time that the coroutine takes on a quiet machine."""
        await self.quiet()
        began = time.perf_counter()
        await work
        return 1000 * (time.perf_counter() - began)

    async def quiet(self):
        """Wait, for five seconds at most, until what the last turn left running has stopped using the processor."""
        # What a page asks for after a turn waits on the network, which a quiet processor does not show.
        await asyncio.sleep(2 * self._latency_seconds)
        processes = self._processes()
        used = cpu_seconds(processes)
        for _ in range(_MOST_QUIET_WAITS):
            await asyncio.sleep(_QUIET_SECONDS)
            before, used = used, cpu_seconds(processes)
            if used - before < _QUIET_SECONDS / 4:
                return

    def _processes(self):
        daemons = [daemon for world in self._worlds for daemon in world.daemons()]
        found = {*daemons}
        for root in (psutil.Process(), *daemons):
            with suppress(psutil.Error):
                found.update(root.children(recursive=True))
        return found


def cpu_seconds(processes):
    total = 0
    for process in processes:
        with suppress(psutil.Error):
            total += sum(process.cpu_times()[:2])
    return total
