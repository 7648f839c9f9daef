"""One run of OpenClaw, as the plugin describes it, and what kind of run that makes it."""

import re

from pydantic import Field

from tabwire.contract.ids import Checked, Id, RequestId, SessionId
from tabwire.contract.validation import Model

_RECOVERIES = ("main_session_restart_recovery", "sessions.recover")
# What can wake a heartbeat with something for the model: a reminder, a webhook, or work that has ended.
_DUE = ("cron", "hook", "exec", "exec-event", "background-task", "background-task-blocked", "acp-spawn")
# Sessions that OpenClaw makes for one run, and whose end it never reports.
_ISOLATED = re.compile(r"agent:[^:]+:(?:cron:|helper:|.*:heartbeat\Z)")


class Run(Model):
    session_id: Checked[SessionId]
    run_id: Checked[RequestId]
    session_key: str = ""
    agent_id: Id | None = None
    # Changes with /new, /reset and a timed reset, while the session's id does not.
    epoch: str = ""
    in_chat: bool = False
    trigger: str | None = None
    origin: str | None = None
    source: str | None = None
    state_dir: str | None = None
    # In milliseconds, as are the times of its messages.
    started_at: float = 0
    has_fallback: bool = False
    has_heartbeat_prompt: bool = False
    # The texts of the reminders that have fallen due lately.
    reminders: list[str] = Field(default_factory=list)

    @property
    def is_recovery(self) -> bool:
        return self.source in _RECOVERIES

    @property
    def is_heartbeat(self) -> bool:
        return self.trigger == "heartbeat"

    @property
    def is_reminder(self) -> bool:
        return self.is_heartbeat and self.source == "cron"

    @property
    def is_isolated(self) -> bool:
        return bool(_ISOLATED.match(self.session_key))

    @property
    def failure_is_a_reply(self) -> bool:
        """OpenClaw hides an error's text from a chat. A script, or a fallback model, needs the error."""
        return (self.in_chat or self.is_reminder) and not self.has_fallback

    def has_nothing_due(self, prompt: str) -> bool:
        """OpenClaw is talking to itself. Its stock heartbeat is one paragraph, and a checklist or a task adds more."""
        if self.source in _DUE:
            return False
        if self.is_heartbeat and self.source == "heartbeat":
            return not (self.has_heartbeat_prompt or "\n\n" in prompt.strip())
        return self.is_heartbeat or self.origin == "internal_system"

    def reminders_among(self, events: str) -> list[str]:
        """One that waited for the next heartbeat comes as an event with the next message, if that is sooner."""
        flat = " ".join(events.replace("System:", " ").split())
        due = (text for text in self.reminders if text.strip() and f"] {' '.join(text.split())}" in flat)
        return [f"(A reminder has fallen due: {text})" for text in dict.fromkeys(due)]
