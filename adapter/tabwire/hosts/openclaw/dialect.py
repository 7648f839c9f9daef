"""One model call of OpenClaw, by the rules that hold for both kinds of model.

The first line is the request; any line after it stops the turn.
"""

import asyncio
from collections.abc import AsyncIterator
from contextlib import suppress

from tabwire.contract.errors import Reason, Refusal
from tabwire.contract.events import SendResult
from tabwire.contract.requests import MAX_REQUEST_BYTES, Cancel, Scope, SessionRef
from tabwire.core.service import Core, as_refusal
from tabwire.hosts.link import Link
from tabwire.hosts.openclaw.agent import AgentCall
from tabwire.hosts.openclaw.call import CLIENT, Call
from tabwire.hosts.openclaw.chat import ChatCall
from tabwire.hosts.openclaw.output import SILENCE, Output

_TOO_LONG = f"The message is over {MAX_REQUEST_BYTES:,} bytes. Nothing was sent. Shorten it."


async def serve(core: Core, link: Link) -> int:
    lines, output = link.lines(), Output(link)
    if (first := await anext(lines, b"")) == b"":
        return 1
    pings = asyncio.create_task(output.keep_alive())
    try:
        if first is None:
            raise Refusal(Reason.PROMPT_TOO_LONG, _TOO_LONG)
        call = (AgentCall if link.options.get("agent") else ChatCall)(core, link, output, first)
        if call.run.is_recovery:
            output.reply(await _after_a_crash(core, call))
        elif call.is_chore:
            output.reply(SILENCE)
        else:
            await _until_stopped(core, link, call, lines)
    except Exception as error:
        output.reply(f"tabwire: {as_refusal(error).message}")
    finally:
        pings.cancel()
    return 0


async def _until_stopped(core: Core, link: Link, call: Call, lines: AsyncIterator[bytes | None]) -> None:
    """A subprocess that just vanishes stops no released turn: the answer is stored for OpenClaw's recovery."""

    async def heed_stop() -> None:
        async for _ in lines:
            turns = (await core.queue(Scope())).turns
            ours = [
                one.send_request_id for one in turns if call.turn_id and one.send_request_id.startswith(call.turn_id)
            ]
            if not ours:
                stop.reschedule(0)
                return
            with suppress(Refusal):
                await core.cancel(Cancel(send_request_ids=ours))

    listening = asyncio.create_task(heed_stop())
    try:
        async with asyncio.timeout(None) as stop, link.while_present():
            await call.answer()
    except Refusal as refusal:
        call.conclude(SendResult.refused(call.run.run_id, refusal))
    except TimeoutError:
        call.output.reply(SILENCE)
    finally:
        listening.cancel()


async def _after_a_crash(core: Core, call: Call) -> str:
    run = call.run
    session = SessionRef(session_id=run.session_id)
    if not (last := await core.last_turn(session) if await core.is_in_epoch(session, CLIENT, run.epoch) else None):
        return "tabwire: OpenClaw was restarted before your message reached the site. Send it again."
    return f"tabwire: OpenClaw was restarted. {call.account_of(last)}"
