"""`tabwire/PROFILE`: a CLI backend, which is given only the new message."""

import asyncio
import re

from pydantic import ValidationError

from tabwire.contract.errors import Reason, Refusal
from tabwire.contract.events import SendResult, Status
from tabwire.contract.requests import Send, parse
from tabwire.contract.results import StoredTurn
from tabwire.contract.validation import Model
from tabwire.core.service import Core
from tabwire.hosts.clients.openclaw import as_relayed, split_preamble
from tabwire.hosts.http.completion.models import mode_for
from tabwire.hosts.http.completion.question import MAX_WAIT_SECONDS, Question
from tabwire.hosts.link import Link
from tabwire.hosts.openclaw.call import CLIENT, NO_IDS, Call, thinks, unreadable
from tabwire.hosts.openclaw.message import unwrap
from tabwire.hosts.openclaw.output import Output
from tabwire.hosts.openclaw.run import Run

_QUOTED_CHARACTERS = 80


class _Request(Model):
    model: str
    think: str | None = None
    prompt: str
    system: str
    seal: str
    images: list[str]


class ChatCall(Call):
    def __init__(self, core: Core, link: Link, output: Output, line: bytes) -> None:
        super().__init__(core, link, output)
        self._request = request = _Request.model_validate_json(line)
        # Only a line that starts with the plugin's secret counts: anyone can write into the system prompt.
        sealed = re.compile(rf"^{re.escape(request.seal)} (.*)\n?", re.MULTILINE)
        if not (request.seal and (ids := sealed.search(request.system))):
            raise Refusal(Reason.INVALID_REQUEST, NO_IDS)
        try:
            self.run = Run.model_validate_json(ids[1])
        except ValidationError as error:
            raise unreadable(error) from None
        self._system = sealed.sub("", request.system).strip()
        self._events, self.prompt = split_preamble(request.prompt)

    @property
    def is_chore(self) -> bool:
        """Without tools, it has no memory to tend."""
        return self.run.trigger in ("memory", "overflow") or super().is_chore

    async def answer(self) -> None:
        core, run, request = self.core, self.run, self._request
        profile = core.profile(request.model)
        message = await asyncio.to_thread(
            unwrap, request.prompt, request.images, self.link.options["cwd"], run.state_dir
        )
        # For a heartbeat, the events are what it is about.
        events = (
            [self._events.strip()] if run.is_heartbeat and not run.is_reminder else run.reminders_among(self._events)
        )
        fields = {
            "profile": profile.name,
            "mode": await mode_for(core, Question(request.model, [], thinking=thinks(request.think)), profile),
            "sessionId": run.session_id,
            "sendRequestId": run.run_id,
            "agentId": run.agent_id,
            "text": "\n\n".join([*filter(None, events), as_relayed(message.text) if run.is_reminder else message.text]),
            "attachments": message.attachments,
            "system": self._system if profile.forward_system_prompt else None,
            "maxWaitSeconds": MAX_WAIT_SECONDS,
            "temporary": run.is_isolated,
            "client": CLIENT,
        }
        send = parse(Send, fields)
        await self.enter_epoch(request.model)
        async with core.send(send) as turn:
            self.turn_id = run.run_id
            async for event in turn:
                if isinstance(event, SendResult):
                    self.conclude(event)
                else:
                    self.output.show(event)
                await self.link.drain()

    def account_of(self, last: StoredTurn) -> str:
        """OpenClaw does not say which turn it lost, so the reply names the message that it answers."""
        start = " ".join(last.text[:_QUOTED_CHARACTERS].split()) + "…" * (len(last.text) > _QUOTED_CHARACTERS)
        notice = f"The last message {'sent' if last.status is Status.CONFIRMED_SENT else 'perhaps sent'} was “{start}”."
        if not (last.result and last.result.text):
            return f"{notice} No answer is stored. To see what the site has, run: tabwire history {self.run.session_id}"
        which = "Its answer, as far as it got" if last.result.message else "Its answer"
        return f"{notice} {which}:\n\n{last.result.text}"
