"""Every interface, on Doubao: added delay"""

from functools import partial

from bench import answers
from bench.callers import agents, native, web
from bench.rows import Row
from bench.sizes import KB

SITE = "doubao"
_LARGE = {"prompt": partial(answers.prose, 50 * KB), "answer": partial(answers.long, 200 * KB)}


async def measure(stage):
    stdio, server = await native.Stdio.start(stage), await web.Server.start(stage)
    await stage.untimed(SITE, stdio.caller(SITE, "websocket"))
    callers = {
        "`stdio`": stdio.caller(SITE, "stdio"),
        "Python API": await native.api(stage, SITE, "api"),
        "ACP": await agents.acp(stage, SITE),
        "HTTP chat": server.chat(SITE),
        "HTTP responses": server.responses(SITE),
        "WebSocket": await server.websocket(SITE, stdio.conversation_id),
        "`ask`": native.ask(stage.world, SITE, "ask"),
        "`openclaw turn`": agents.openclaw(stage, SITE, "openclaw"),
    }
    small = await stage.interleave(5, {name: partial(stage.turn, SITE, one) for name, one in callers.items()})
    large = await stage.interleave(3, {name: partial(stage.turn, SITE, one, **_LARGE) for name, one in callers.items()})
    stage.require_conversations(SITE, len(callers))

    for row in beside_stdio(small):
        yield row
    reference = large.pop("`stdio`").result
    for name, timed in large.items():
        yield Row(f"{name}: result, 50 KB in and 200 KB out", timed.result, "`stdio`", reference)


def beside_stdio(taken):
    reference = taken["`stdio`"]
    for name, timed in taken.items():
        if name == "WebSocket":
            note = "one frame holds the whole answer"
            yield Row(f"{name}: result", timed.result, "`stdio`", reference.result, later=20, note=note)
        elif timed is not reference:
            later = 20 if name.startswith("HTTP") else None
            yield Row(f"{name}: first text", timed.first, "`stdio`", reference.first, later=later)
