"""HTTP and WebSocket after 200 turns, on Doubao: added delay"""

from functools import partial

from bench import answers
from bench.callers import native, web
from bench.groups.interfaces import SITE, beside_stdio
from bench.sizes import KB

_TURNS = 200


async def measure(stage):
    stdio, server = await native.Stdio.start(stage), await web.Server.start(stage)
    callers = {
        "`stdio`": stdio.caller(SITE, "long"),
        "HTTP chat": server.chat(SITE),
        "HTTP responses": server.responses(SITE),
    }
    for caller in callers.values():
        for _ in range(_TURNS):
            await stage.converse(SITE, caller, answers.long(KB, step=KB), answers.question())
    callers["WebSocket"] = await server.websocket(SITE, stdio.conversation_id)
    taken = await stage.interleave(
        15, {name: partial(stage.turn, SITE, caller, answers.short) for name, caller in callers.items()}
    )
    # The WebSocket continues the conversation of `stdio`.
    stage.require_conversations(SITE, len(callers) - 1)
    for row in beside_stdio(taken):
        yield row
