"""Claude Code as a client."""

from collections.abc import Mapping

SESSION_HEADER = "x-claude-code-session-id"
AGENT_HEADER = "x-claude-code-agent-id"
# The first system block. It changes with the version and the first message, and says nothing to a model.
ATTRIBUTION = "x-anthropic-billing-header:"


def is_side_call(headers: Mapping[str, str]) -> bool:
    """Its compaction is none: that continues the transcript, which the conversation has already."""
    return headers.get("x-claude-code-request-class") == "auxiliary"
