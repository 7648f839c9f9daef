"""What a coding agent must be told to use this server."""

import json
from collections.abc import Callable, Mapping
from shlex import quote
from typing import NamedTuple


class Target(NamedTuple):
    """`window` is in tokens."""

    url: str
    token: str
    model: str
    window: int

    @property
    def answer(self) -> int:
        """Clients keep this much of the window free."""
        return min(32_000, self.window // 8)


def _codex(target: Target) -> str:
    return f"""\
model = {json.dumps(target.model, ensure_ascii=False)}
model_provider = "tabwire"
model_context_window = {target.window}

[model_providers.tabwire]
name = "tabwire"
base_url = "{target.url}/v1"
wire_api = "responses"
experimental_bearer_token = "{target.token}"
"""


def _claude_code(target: Target) -> str:
    variables = {
        "ANTHROPIC_BASE_URL": target.url,
        "ANTHROPIC_AUTH_TOKEN": target.token,
        "ANTHROPIC_MODEL": target.model,
        **{f"ANTHROPIC_DEFAULT_{size}_MODEL": target.model for size in ("OPUS", "SONNET", "HAIKU")},
        "CLAUDE_CODE_MAX_CONTEXT_TOKENS": str(target.window),
        "CLAUDE_CODE_MAX_OUTPUT_TOKENS": str(target.answer),
        # By these it names its side calls.
        "CLAUDE_CODE_GATEWAY_HINT_HEADERS": "1",
        "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
    }
    return "".join(f"export {name}={quote(value)}\n" for name, value in variables.items())


def _opencode(target: Target) -> str:
    provider = {
        "npm": "@ai-sdk/openai-compatible",
        "options": {"baseURL": f"{target.url}/v1", "apiKey": target.token},
        "models": {target.model: {"limit": {"context": target.window, "output": target.answer}}},
    }
    model = f"tabwire/{target.model}"
    return json.dumps({"model": model, "small_model": model, "provider": {"tabwire": provider}}, indent=2) + "\n"


# For each client: where its settings go, and what they are.
CLIENTS: Mapping[str, tuple[str, Callable[[Target], str]]] = {
    "codex": ("Put this at the top of ~/.codex/config.toml", _codex),
    "claude-code": ("Run this in the shell from which you start claude", _claude_code),
    "opencode": ("Put this in opencode.json", _opencode),
}
