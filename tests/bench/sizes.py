"""Turns with a large prompt or answer."""

from uuid import uuid4

from bench.rows import LINEAR, Row

KB = 1000


async def follow_up(stage, stdio, profile, **turn):
    """In a conversation of its own, so that no turn pays for the size of an earlier one."""
    caller = stdio.caller(profile, uuid4().hex)
    await stage.untimed(profile, caller)
    return await stage.turn(profile, caller, **turn)


def linear(measure, large, against, tenth):
    return Row(measure, large, f"{against}, ten times over", [10 * each for each in tenth], within=LINEAR)
