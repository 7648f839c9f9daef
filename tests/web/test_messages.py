"""What only Anthropic's Messages API has, and requests in the shape that Claude Code gives them."""

import base64

import anthropic
import pytest

from web.serving import user, written_call
from web.test_chat import PNG

IMAGE = {"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": PNG}}
EDIT = {"name": "Edit", "input_schema": {"type": "object", "properties": {"path": {"type": "string"}}}}


@pytest.fixture
def sdk(server):
    with anthropic.Anthropic(base_url=server.url, api_key=server.token) as client:
        yield client


def text(words, **more):
    return {"type": "text", "text": words, **more}


def test_thinking_sources_and_a_stop_sequence(sdk, standins):
    request = {"model": "deepseek", "max_tokens": 99, "messages": [user("2+2?")], "stop_sequences": ["END"]}
    request |= {"thinking": {"type": "adaptive"}, "tools": [{"type": "web_search_20250305", "name": "web_search"}]}
    source = {"url": "https://example.com/", "title": "Sums"}
    standins["deepseek"].next(thinking="Let me see.", answer="Four.END more", citations=[source])
    with sdk.messages.stream(**request) as stream:
        streamed = stream.get_final_message()
    for message in (streamed, sdk.messages.create(**request)):
        thinking, answer = anthropic.types.Message.model_validate(message.to_dict(warnings=False)).content
        assert (thinking.thinking, answer.text, answer.citations[0].title) == ("Let me see.", "Four.", "Sums")
        assert (message.stop_reason, message.stop_sequence) == ("stop_sequence", "END")
    assert (standins["deepseek"].asked(), standins["deepseek"].last_message()["mode"]) == (
        [["2+2?"]],
        "thinking+search",
    )


def test_images_and_documents(sdk, doubao):
    pdf = {"type": "base64", "media_type": "application/pdf", "data": base64.b64encode(b"%PDF-1.4").decode()}
    plain = {"type": "text", "media_type": "text/plain", "data": "The fee is 4."}
    content = [IMAGE, {"type": "document", "source": pdf}, {"type": "document", "source": plain}, text("Compare.")]
    sdk.messages.create(model="doubao", max_tokens=99, messages=[user(content)], thinking={"type": "adaptive"})
    first = doubao.conversations()[0]["messages"][0]
    assert [file["name"] for file in first["attachments"]] == ["file-1.png", "file-2.pdf"]
    assert first["text"] == "The fee is 4.\nCompare."
    with pytest.raises(anthropic.BadRequestError, match="opens no URL"):
        linked = {"type": "image", "source": {"type": "url", "url": "https://example.com/a.png"}}
        sdk.messages.create(model="doubao", max_tokens=99, messages=[user([linked])])


def test_tokens_are_counted_and_models_listed_without_the_site(sdk, doubao):
    counts = [sdk.messages.count_tokens(model="doubao", messages=[user("word " * n)]).input_tokens for n in (4, 400)]
    assert counts == [5, 500]
    assert "deepseek:thinking" in [model.id for model in sdk.models.list()]
    assert doubao.requests("word") == []


def test_claude_codes_session_its_subagents_and_its_side_calls(server, doubao):
    def ask(messages, version="1", **headers):
        system = [text(f"x-anthropic-billing-header: cc_version={version};"), text("Be brief.")]
        named = {f"x-claude-code-{name.replace('_', '-')}": value for name, value in headers.items()}
        body = {"model": "doubao", "system": system, "messages": messages, "tools": [EDIT]}
        response = server.http.post(
            "/v1/messages?beta=true", json=body, headers=named | {"x-claude-code-session-id": "s"}
        )
        return response.raise_for_status().json()["content"]

    environment = {"role": "system", "content": "The folder is /work."}
    doubao.next(answer=written_call("Edit", path="a"))
    [call] = ask([user([text("Go", cache_control={"type": "ephemeral"})]), environment])
    ask([user("Go"), environment], agent_id="a1")
    ask([user("Name this chat")], request_class="auxiliary")
    # It fills in a parameter's default.
    made = {"role": "assistant", "content": [call | {"input": {"replace_all": False, "path": "a"}}]}
    result = {"type": "tool_result", "tool_use_id": call["id"], "content": [text("No such file")], "is_error": True}
    doubao.next(answer="Oh.")
    ask([user("Go"), environment, made, user([result])], version="2")
    [first, second], [_], [_] = doubao.asked()
    assert first.startswith("Be brief.\n\nThe folder is /work.")
    assert second == '<tool_result name="Edit">\nError: No such file\n</tool_result>'
    server.http.delete("/v1/sessions/s")
    assert doubao.asked() == []
