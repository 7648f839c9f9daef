"""100,000 sessions stored, nearly all of them one user's, through `stdio`"""

from functools import partial
from uuid import uuid4

from bench import answers
from bench.crowd import FEW, HEAVY, LIGHT, MANY, WORKSPACE, crowded
from bench.rows import Row
from bench.stage import require


async def measure(stage):
    stores = {size: (await crowded(stage, size))[1] for size in (FEW, MANY)}
    measures = {
        "look up a session: a follow-up's first text": _follow_up,
        "look up a repeated request": _repeat,
        "list another user's 50": partial(_list, userId=LIGHT),
        "list a workspace of 50": partial(_list, userId=HEAVY, workspaceId=WORKSPACE),
        "delete, with the site's read-back": _delete,
    }
    for name, one in measures.items():
        taken = await stage.interleave(9, {size: partial(one, stage, stdio) for size, stdio in stores.items()})
        yield Row(name, taken[MANY], f"{FEW} sessions", taken[FEW], within=2)


async def _follow_up(stage, stdio):
    return (await stage.turn("doubao", stdio.caller("doubao", "kept", userId=HEAVY), answers.short)).first


async def _repeat(stage, stdio):
    async def repeat():
        require((await caller(prompt)).text == answer.text, "a repeated request got another answer")

    caller = stdio.caller("doubao", "kept", userId=HEAVY, sendRequestId=uuid4().hex)
    answer, prompt = answers.short(0), answers.question()
    await stage.converse("doubao", caller, answer, prompt)
    return await stage.milliseconds(repeat())


async def _list(stage, stdio, **scope):
    async def listing():
        rows = (await stdio.call("sessions", **scope))["sessions"]
        require(len(rows) == FEW // 2, f"{len(rows)} sessions were listed")

    return await stage.milliseconds(listing())


async def _delete(stage, stdio):
    async def delete():
        [row] = (await stdio.call("deleteSession", userId=HEAVY, sessionId=session))["sessions"]
        require(row["status"] == "remote_deleted", f"a delete ended as {row['status']}")

    await stage.untimed("doubao", stdio.caller("doubao", session := uuid4().hex, userId=HEAVY))
    return await stage.milliseconds(delete())
