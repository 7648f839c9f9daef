"""Subprocesses, with the time of everything that they print."""

import asyncio
import json
import time
from asyncio.subprocess import DEVNULL, PIPE
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from tempfile import TemporaryFile

from bench.stage import require

_LONGEST_LINE = 2**28


@dataclass
class Ran:
    began: float
    chunks: list[tuple[float, bytes]]
    ended: float
    errors: bytes

    @property
    def output(self):
        return b"".join(data for _, data in self.chunks)

    @property
    def ms(self):
        return 1000 * (self.ended - self.began)

    def messages(self):
        """Each JSON line, with the time at which it was whole."""
        rest = b""
        for when, data in self.chunks:
            *lines, rest = (rest + data).split(b"\n")
            yield from ((when, json.loads(line)) for line in lines if line)


@asynccontextmanager
async def _running(command, env, errors):
    process = await asyncio.create_subprocess_exec(
        *command, env=env, stdin=PIPE, stdout=PIPE, stderr=errors, limit=_LONGEST_LINE
    )
    try:
        yield process
    finally:
        with suppress(ProcessLookupError):
            process.terminate()
        await process.communicate()


async def run(command, env, given=b""):
    """From spawn to exit."""
    with TemporaryFile() as errors:
        began, chunks = time.time(), []
        async with _running(command, env, errors) as process:
            process.stdin.write(given)
            process.stdin.close()
            while data := await process.stdout.read(2**20):
                chunks.append((time.time(), data))
            await process.wait()
            ended = time.time()
        errors.seek(0)
        ran = Ran(began, chunks, ended, errors.read())
    said = (ran.errors or ran.output)[-600:].decode(errors="replace")
    require(process.returncode == 0, f"{' '.join(map(str, command))[:200]} exited with {process.returncode}: {said}")
    return ran


class Lines:
    """A subprocess that stays, and prints JSON lines."""

    def __init__(self, process):
        self._process = process

    @classmethod
    async def start(cls, stage, command, env):
        return cls(await stage.enter_async_context(_running(command, env, DEVNULL)))

    def write(self, line):
        self._process.stdin.write(line.encode() + b"\n")

    async def read(self):
        line = await self._process.stdout.readline()
        when = time.time()
        require(line, "the subprocess ended in mid-turn")
        return when, json.loads(line)
