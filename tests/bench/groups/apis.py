"""Each HTTP API, on Doubao: added delay, with a short and a long transcript"""

from functools import partial

from bench import answers
from bench.callers import native, web
from bench.groups.interfaces import SITE
from bench.rows import Row

_MESSAGES = 2000
# Together they nearly fill what the site takes in one message.
_TEXT = "A line with **bold** words, `code`, 中文 and enough plain text for a short message."


async def measure(stage):
    stdio, server = await native.Stdio.start(stage), await web.Server.start(stage)
    callers = {"`stdio`": stdio.caller(SITE, "apis")}
    for name, api in (("chat", server.chat), ("responses", server.responses), ("messages", server.messages)):
        history = [
            {"role": ("user", "assistant")[number % 2], "content": f"{name} {number}. {_TEXT}"}
            for number in range(_MESSAGES)
        ]
        callers |= {f"HTTP {name}": api(SITE), f"HTTP {name}, {_MESSAGES:,} messages": api(SITE, history)}
    for caller in callers.values():
        # Until its long first message has left the last two, every preflight reads that back from the site.
        await stage.untimed(SITE, caller)
    taken = await stage.interleave(
        15, {name: partial(stage.turn, SITE, caller, answers.short) for name, caller in callers.items()}
    )
    stage.require_conversations(SITE, len(callers))
    reference = taken.pop("`stdio`").first
    for name, timed in taken.items():
        yield Row(f"{name}: first text", timed.first, "`stdio`", reference, later=10)
