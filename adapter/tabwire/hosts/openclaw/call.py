"""What the two kinds of model have in common."""

from abc import ABC, abstractmethod

from pydantic import ValidationError

from tabwire.contract.errors import Reason, Refusal
from tabwire.contract.events import SendResult, Status
from tabwire.contract.requests import SessionRef
from tabwire.contract.results import StoredTurn
from tabwire.contract.validation import invalid
from tabwire.core.service import Core
from tabwire.hosts.link import Link
from tabwire.hosts.openclaw.output import Output
from tabwire.hosts.openclaw.run import Run

CLIENT = "openclaw"
NO_IDS = (
    "OpenClaw did not say which session this message belongs to. Nothing was sent. Its settings "
    "plugins.entries.tabwire.hooks.allowConversationAccess and .allowPromptInjection must be true. "
    "To set them, run: tabwire openclaw install"
)


def unreadable(error: ValidationError) -> Refusal:
    problem = invalid(error, Run, "The plugin's request cannot be read").message
    return Refusal(Reason.INVALID_REQUEST, f"{problem} Nothing was sent. Run: tabwire openclaw install")


def thinks(level: str | None) -> bool | None:
    """`off` is also what OpenClaw says when nobody has chosen, so it leaves the mode to the profile."""
    return None if level in (None, "off") else True


class Call(ABC):
    run: Run
    # The person's words, or OpenClaw's in a run of its own.
    prompt: str
    # The start of the id of each of this call's turns, once it has one.
    turn_id = ""

    def __init__(self, core: Core, link: Link, output: Output) -> None:
        self.core = core
        self.link = link
        self.output = output

    @property
    def is_chore(self) -> bool:
        return self.run.has_nothing_due(self.prompt)

    @abstractmethod
    async def answer(self) -> None:
        """Ends with the closing line. A `Refusal` means that nothing was sent."""

    @abstractmethod
    def account_of(self, last: StoredTurn) -> str:
        """What a person is told of the turn that OpenClaw lost."""

    async def enter_epoch(self, model: str) -> None:
        session = SessionRef(session_id=self.run.session_id)
        await self.core.enter_epoch(session, self.core.profile(model).name, CLIENT, self.run.epoch)

    def conclude(self, result: SendResult, **more: object) -> None:
        if self.run.is_reminder and result.status is Status.REJECTED_BEFORE_SEND:
            # It is due now, and does not need the model. OpenClaw puts a paragraph before it, and one after.
            reminder = self.prompt.partition("\n\n")[2].rpartition("\n\n")[0]
            result = result.model_copy(update={"text": reminder or self.prompt})
        self.output.conclude(result, self.run.session_id, in_chat=self.run.failure_is_a_reply, **more)
