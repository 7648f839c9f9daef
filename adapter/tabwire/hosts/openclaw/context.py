"""What OpenClaw gives an agent model, and which of it the conversation has, needs, or must never see.

Its transcript also holds slash commands, idle heartbeats, and messages that were stopped before they were sent.
"""

import json
import mimetypes
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from pydantic import ConfigDict, Field, model_validator

from tabwire.contract.requests import Attachment
from tabwire.contract.transcripts import Message, ToolCall
from tabwire.contract.validation import Model
from tabwire.hosts.clients import openclaw
from tabwire.hosts.openclaw.output import NOTICE, SILENCE
from tabwire.hosts.openclaw.run import Run

# Of an answer that a conversation holds. The session's id follows.
RESPONSE_ID = "tabwire:"


class _Foreign(Model):
    model_config = ConfigDict(extra="ignore")

    @model_validator(mode="before")
    @classmethod
    def _without_nulls(cls, fields: Any) -> Any:
        """Other providers write into the same transcript, each in its own way."""
        return (
            {key: value for key, value in fields.items() if value is not None} if isinstance(fields, dict) else fields
        )


class _Block(_Foreign):
    type: str
    text: str = ""
    data: str = ""
    mime_type: str = ""
    id: str = ""
    name: str = ""
    arguments: Any = None


class Entry(_Foreign):
    role: str
    content: str | list[_Block] = ""
    timestamp: float = 0
    provider: str = ""
    model: str = ""
    response_id: str = ""
    stop_reason: str = ""
    tool_call_id: str = ""

    @property
    def blocks(self) -> list[_Block]:
        return [_Block(type="text", text=self.content)] if isinstance(self.content, str) else self.content

    @property
    def texts(self) -> list[str]:
        return [block.text for block in self.blocks if block.type == "text"]

    @property
    def is_context(self) -> bool:
        return self.role == "user" and openclaw.is_context("".join(self.texts[:1]))

    @property
    def is_answer(self) -> bool:
        """And not a notice of OpenClaw's or ours, or what is left of a call that failed."""
        if self.role != "assistant" or self.provider == "openclaw" or self.stop_reason in ("error", "aborted"):
            return False
        text = "".join(self.texts)
        return self.response_id.startswith(RESPONSE_ID) or not (text == SILENCE or text.startswith(NOTICE))


class _Tool(_Foreign):
    name: str
    description: str | None = None
    parameters: dict[str, Any] | None = None


class Context(_Foreign):
    model: str
    think: str | None = None
    ids: Run | None = None
    system: str = ""
    messages: list[Entry] = Field(min_length=1)
    tools: list[_Tool] = Field(default_factory=list)

    @property
    def prompt(self) -> str:
        asked = [entry for entry in self.messages if entry.role == "user" and not entry.is_context]
        return _user_message(asked[-1]).text if asked else ""

    @property
    def last_answer(self) -> Entry | None:
        return next((entry for entry in reversed(self.messages) if entry.is_answer), None)

    @property
    def is_mid_task(self) -> bool:
        """The person's message has been answered with a call, so it was sent."""
        return [entry.role for entry in self.messages if not entry.is_context][-1:] != ["user"]

    def transcript(self, run: Run, is_this_profile: Callable[[str], bool]) -> tuple[list[Message], int]:
        """The messages, and how many of them this profile's conversation has."""
        messages: list[Message] = []
        known, waiting = 0, list[Entry]()
        for entry in self.messages:
            if entry.role == "user" and not entry.is_context:
                messages += (Message("user", text) for text in entry.texts if openclaw.is_summary(text))
                waiting.append(entry)
            elif entry.role == "toolResult":
                messages.append(Message("tool", "\n".join(entry.texts), _images(entry), call_id=entry.tool_call_id))
            elif entry.is_answer:
                # Of several messages in a row, only the last was ever put to a model.
                messages += (*filter(_says_something, map(_user_message, waiting[-1:])), _answer(entry))
                waiting = []
                if entry.provider in ("tabwire", "tabwire-agent") and is_this_profile(entry.model):
                    known = len(messages)
            elif entry.role == "assistant":
                waiting = []
        # A person can add messages to a run that is under way.
        steering = [entry for entry in waiting[:-1] if entry.timestamp > run.started_at > 0]
        new = list(filter(_says_something, map(_user_message, (*steering, *waiting[-1:]))))
        if new and run.is_reminder:
            new[-1] = replace(new[-1], text=openclaw.as_relayed(new[-1].text))
        if new and (facts := self._facts(run)):
            new.insert(0, Message("user", facts))
        return messages + new, known

    def _facts(self, run: Run) -> str:
        """What OpenClaw tells the model beside a message, such as the one that it quotes or a subagent's result."""
        block = "".join(text for entry in self.messages[-2:] if entry.is_context for text in entry.texts)
        events, facts = openclaw.read_context(block)
        told = [events] if run.is_heartbeat and not run.is_reminder else run.reminders_among(events)
        return "\n\n".join(filter(None, (*told, *facts)))


def _says_something(message: Message) -> bool:
    return bool(message.files or message.text.strip()) and not openclaw.is_summary(message.text)


def _user_message(entry: Entry) -> Message:
    """OpenClaw merges the messages that got no answer into the next one."""
    return Message("user", openclaw.own_words("".join(entry.texts[-1:])), _images(entry))


def _answer(entry: Entry) -> Message:
    calls = [block for block in entry.blocks if block.type == "toolCall"]
    written = [ToolCall(call.id, call.name, json.dumps(call.arguments, ensure_ascii=False)) for call in calls]
    return Message("assistant", "".join(entry.texts), calls=written)


def _images(entry: Entry) -> list[Attachment]:
    return [
        Attachment(name=f"image-{number}{mimetypes.guess_extension(block.mime_type) or '.png'}", data=block.data)
        for number, block in enumerate((block for block in entry.blocks if block.type == "image"), 1)
    ]
