"""Real OpenClaw, with `tabwire serve` as an OpenAI-compatible provider."""

import pytest

from hosts.programs import OpenClaw
from web.serving import CuttingProxy, Server, written_call


@pytest.mark.parametrize("api", ["openai-completions", "openai-responses"])
@pytest.mark.long
def test_a_turn_uses_one_of_its_tools_and_survives_a_cut_stream(world, tmp_path, api):
    site = world["deepseek"]
    with Server(world) as server, CuttingProxy(server, b"a moment") as proxy:
        model = {"id": "deepseek", "name": "DeepSeek", "compat": {"supportsPromptCacheKey": True}}
        provider = {"baseUrl": f"{proxy.url}/v1", "apiKey": server.token, "api": api, "models": [model]}
        workspace = tmp_path / "workspace"
        workspace.mkdir()
        (workspace / "note.txt").write_text("The word is plum.")
        defaults = {"model": {"primary": "webchat/deepseek"}, "workspace": str(workspace)}
        config = {"models": {"providers": {"webchat": provider}}, "agents": {"defaults": defaults}}
        site.next(tokens=["Just ", "a moment", ".\n", written_call("read", path="note.txt")], tokenDelayMs=50)
        site.next(answer="Your note says plum.")

        openclaw = OpenClaw(tmp_path / "home", config=config)
        done = openclaw.run("agent", "--local", "--session-key", "agent:main:a", "-m", "What does my note say?")

        assert "Your note says plum." in done.stdout
        assert proxy.connections > 1
        [[question, result]] = site.asked()
        assert "- read {" in question or "- read only {" in question
        assert question.endswith("\n\nWhat does my note say?")
        assert str(tmp_path) not in question
        assert result == '<tool_result name="read">\nThe word is plum.\n</tool_result>'
        [session] = server.sessions()
        assert session.endswith(":0")
