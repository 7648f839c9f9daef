"""What the subprocess hands over for one turn, and the ids that the plugin put into it."""

import re
from typing import Self

from pydantic import ValidationError

from tabwire.contract.errors import Reason, Refusal
from tabwire.contract.ids import Id
from tabwire.contract.requests import MAX_REQUEST_BYTES
from tabwire.contract.validation import Model, invalid

_NO_IDS = (
    "OpenClaw did not say which session this message belongs to. Nothing was sent. Its settings "
    "plugins.entries.tabwire.hooks.allowConversationAccess and .allowPromptInjection must be true. "
    "To set them, run: tabwire openclaw install"
)
_RECOVERIES = ("main_session_restart_recovery", "sessions.recover")
_CHORES = ("heartbeat", "memory", "overflow")


class Ids(Model):
    session_id: Id
    run_id: Id
    agent_id: Id | None = None
    # Changes with /new, /reset and a timed reset, while the session's id does not.
    epoch: str = ""
    in_chat: bool = False
    trigger: str | None = None
    origin: str | None = None
    source: str | None = None
    state_dir: str | None = None

    @property
    def is_recovery(self) -> bool:
        return self.source in _RECOVERIES

    @property
    def is_chore(self) -> bool:
        """OpenClaw is talking to itself. A scheduled job is the person's own message."""
        return self.trigger in _CHORES or (self.origin == "internal_system" and self.source != "cron")


class Request(Model):
    model: str
    prompt: str
    system: str
    seal: str
    images: list[str]

    @classmethod
    def read(cls, line: bytes | None) -> Self:
        if line is None:
            raise Refusal(
                Reason.PROMPT_TOO_LONG,
                f"The message is over {MAX_REQUEST_BYTES:,} bytes. Nothing was sent. Shorten it.",
            )
        return cls.model_validate_json(line)

    def ids(self) -> Ids:
        """Only a line that starts with the plugin's secret counts: anyone can write into the system prompt."""
        if not (self.seal and (line := self._id_line().search(self.system))):
            raise Refusal(Reason.INVALID_REQUEST, _NO_IDS)
        try:
            return Ids.model_validate_json(line[1])
        except ValidationError as error:
            problem = invalid(error, Ids, "The plugin's ids cannot be read").message
            raise Refusal(
                Reason.INVALID_REQUEST, f"{problem} Nothing was sent. Run: tabwire openclaw install"
            ) from None

    def system_without_ids(self) -> str:
        return self._id_line().sub("", self.system).strip()

    def _id_line(self) -> re.Pattern[str]:
        return re.compile(rf"^{re.escape(self.seal)} (.*)\n?", re.MULTILINE)
