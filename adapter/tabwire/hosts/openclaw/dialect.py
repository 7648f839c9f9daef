"""One OpenClaw turn. The first line is the request; any line after it cancels the turn."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import suppress

from tabwire.contract.errors import Refusal
from tabwire.contract.events import SendResult, Status
from tabwire.contract.requests import Cancel, Send, SessionRef, parse
from tabwire.core.service import Core, as_refusal
from tabwire.hosts.link import Link
from tabwire.hosts.openclaw.message import unwrap
from tabwire.hosts.openclaw.output import SILENCE, Output
from tabwire.hosts.openclaw.request import Ids, Request

_CLIENT = "openclaw"
_QUOTED_CHARACTERS = 80


async def serve(core: Core, link: Link) -> int:
    lines, output = link.lines(), Output(link)
    if (first := await anext(lines, b"")) == b"":
        return 1
    pings = asyncio.create_task(output.keep_alive())
    try:
        request = Request.read(first)
        ids = request.ids()
        if ids.is_recovery:
            await _recover(core, ids, output)
        elif ids.is_chore:
            output.reply(SILENCE)
        else:
            await _Turn(core, link, ids, output).run(request, lines)
    except Exception as error:
        output.reply(f"tabwire: {as_refusal(error).message}")
    finally:
        pings.cancel()
    return 0


class _Turn:
    def __init__(self, core: Core, link: Link, ids: Ids, output: Output) -> None:
        self._core = core
        self._link = link
        self._ids = ids
        self._output = output
        self._cancelled = False

    async def run(self, request: Request, lines: AsyncIterator[bytes | None]) -> None:
        listening = asyncio.create_task(self._heed_cancel(lines))
        try:
            result = await self._send(request)
        except Refusal as refusal:
            result = SendResult.refused(self._ids.run_id, refusal)
        finally:
            listening.cancel()
        if result:
            self._output.conclude(result, self._ids.session_id, in_chat=self._ids.in_chat)
        else:
            self._output.reply(SILENCE)

    async def _send(self, request: Request) -> SendResult | None:
        """None if it was cancelled before it began."""
        core, ids = self._core, self._ids
        profile = core.profile(request.model)
        message = await asyncio.to_thread(
            unwrap, request.prompt, request.images, self._link.options["cwd"], ids.state_dir
        )
        fields = {
            "profile": request.model,
            "sessionId": ids.session_id,
            "sendRequestId": ids.run_id,
            "agentId": ids.agent_id,
            "text": message.text,
            "attachments": message.attachments,
            "system": request.system_without_ids() if profile.forward_system_prompt else None,
        }
        send = parse(Send, fields)
        await core.enter_epoch(SessionRef(session_id=ids.session_id), profile.name, _CLIENT, ids.epoch)
        if not self._cancelled:
            async with self._link.while_present(), core.send(send) as events:
                async for event in events:
                    if isinstance(event, SendResult):
                        return event
                    self._output.show(event)
                    await self._link.drain()
        return None

    async def _heed_cancel(self, lines: AsyncIterator[bytes | None]) -> None:
        """A subprocess that just vanishes stops no released turn: the answer is stored for OpenClaw's recovery."""
        async for _ in lines:
            self._cancelled = True
            with suppress(Refusal):
                await self._core.cancel(Cancel(send_request_id=self._ids.run_id))


async def _recover(core: Core, ids: Ids, output: Output) -> None:
    """OpenClaw does not say which turn it lost, so the reply names the message that it answers."""
    session = SessionRef(session_id=ids.session_id)
    if not (last := await core.last_turn(session) if await core.is_in_epoch(session, _CLIENT, ids.epoch) else None):
        output.reply("tabwire: OpenClaw was restarted before your message reached the site. Send it again.")
        return
    start = " ".join(last.text[:_QUOTED_CHARACTERS].split()) + "…" * (len(last.text) > _QUOTED_CHARACTERS)
    sent = "sent" if last.status is Status.CONFIRMED_SENT else "perhaps sent"
    notice = f"tabwire: OpenClaw was restarted. The last message {sent} was “{start}”."
    if not (last.result and last.result.text):
        output.reply(f"{notice} No answer is stored. To see what the site has, run: tabwire history {ids.session_id}")
    else:
        which = "Its answer, as far as it got" if last.result.message else "Its answer"
        output.reply(f"{notice} {which}:\n\n{last.result.text}")
