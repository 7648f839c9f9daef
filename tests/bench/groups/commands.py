"""Commands, from spawn to exit, with 100,000 sessions stored and a conversation of 200 turns"""

import os
import re
import sys
from functools import partial
from uuid import uuid4

from bench import answers
from bench.callers.processes import run
from bench.crowd import FEW, HEAVY, MANY, crowded
from bench.rows import Row
from bench.stage import require
from harness.world import TABWIRE

_TURNS = {FEW: 2, MANY: 200}
_USER = f"--user {HEAVY}"
# The arguments, and what the output must hold. NEW is a session of one turn, and LAST the last copied session.
_COMMANDS = {
    "status": ("status", "the daemon is running"),
    "models": ("models doubao", "fast"),
    "doctor": ("doctor doubao", "doubao"),
    "sessions": (f"sessions {_USER}", "LAST"),
    "sessions --json": (f"sessions --json {_USER}", "LAST"),
    "audit": (f"audit {_USER}", "LAST"),
    "search": (f"search Question {_USER}", "LAST"),
    "search, for two characters that no turn has": (f"search 潮汐 --json {_USER}", "[]"),
    "history": (f"history long {_USER}", "The last one."),
    "rebind": (f"rebind NEW --new {_USER}", "unbound"),
    "delete": (f"delete NEW {_USER}", "remote_deleted"),
    "retry-deletes": (f"retry-deletes --json {_USER}", "[]"),
}


async def measure(stage):
    stores = {size: await crowded(stage, size) for size in (FEW, MANY)}
    for size, (_, stdio) in stores.items():
        await stage.untimed("doubao", stdio.caller("doubao", "long", userId=HEAVY))
        path = f"conversations/{stdio.conversation_id}/messages"
        for text in [*(f"Message {number}" for number in range(_TURNS[size] - 2)), "The last one."]:
            stage.standins["doubao"].post(path, text=text)

    async def command(size, arguments, expected):
        (world, stdio), session = stores[size], uuid4().hex
        if "NEW" in arguments:
            await stage.untimed("doubao", stdio.caller("doubao", session, userId=HEAVY))
        await stage.quiet()
        ran = await run([TABWIRE, *arguments.replace("NEW", session).split()], world.env)
        expected = expected.replace("LAST", f"copy-{size}")
        require(expected.encode() in ran.output, f"tabwire {arguments} did not print {expected!r}")
        return ran.ms

    async def python():
        await stage.quiet()
        return (await run([sys.executable, "-c", ""], os.environ)).ms

    for name, given in _COMMANDS.items():
        taken = await stage.interleave(3, {size: partial(command, size, *given) for size in stores})
        target = {"under": 150} if name.startswith("search") or name in ("sessions", "audit") else {}
        yield Row(name, taken[MANY], f"{FEW} sessions, {_TURNS[FEW]} turns", taken[FEW], **target)
    for arguments in ("--help", "ask --help"):
        ours = partial(command, FEW, arguments, "usage: tabwire")
        taken = await stage.interleave(9, {"ours": ours, "python": python})
        yield Row(f"`{arguments}`", taken["ours"], "Python, doing nothing", taken["python"])
    yield await _imports(stage)


async def _imports(stage):
    stage.standins["doubao"].next(**answers.short().script)
    ran = await run([TABWIRE, "ask", "doubao", "Hello"], stage.world.env | {"PYTHONPROFILEIMPORTTIME": "1"})
    modules = re.findall(r"^import time: +\d+ \| +\d+ \| +(\S+)$", ran.errors.decode(), re.MULTILINE)
    assert "tabwire.cli.main" in modules
    heavy = [name for name in modules if name.startswith(("pydantic", "playwright"))]
    return Row("modules of pydantic and playwright", [len(heavy)], under=1, unit="", note=f"{len(modules)} imported")
