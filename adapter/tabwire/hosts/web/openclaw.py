"""OpenClaw as a client: its session hint, and what it adds to a transcript."""

import re

from tabwire.contract.profile import Profile
from tabwire.hosts.web.question import Question

_SYSTEM = "You are a personal assistant running inside OpenClaw."
_CONTEXT = "<<<BEGIN_OPENCLAW_INTERNAL_CONTEXT>>>"
_SESSION_AND_EPOCH = re.compile(r"[\w.-]{1,200}:\d{1,9}")


def session_hint(question: Question) -> str | None:
    """Other clients share one `prompt_cache_key` among many chats."""
    return question.cache_key if _SESSION_AND_EPOCH.fullmatch(question.cache_key or "") else None


def without_additions(question: Question, profile: Profile) -> Question:
    return question
