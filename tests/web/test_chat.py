"""Chat Completions through the official SDK."""

import base64

import openai
import pytest

from web.serving import Chat, assistant, user

PNG = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8BQDwAEhQGAhKmMIQAAAABJRU5ErkJggg=="


def image(url=f"data:image/png;base64,{PNG}"):
    return {"type": "image_url", "image_url": {"url": url}}


def test_the_models_are_the_profiles_and_their_modes(server, standins):
    listed = [model.id for model in server.sdk.models.list()]
    assert [name for name in listed if ":" not in name] == ["doubao", "deepseek", "gemini"]
    assert {"deepseek:thinking", "deepseek:search", "doubao:expert", "gemini:pro"} < set(listed)
    Chat(server.sdk, "gemini").say("hello", reasoning_effort="high")
    assert standins["gemini"].last_message()["mode"] == "Thinking"
    assert "gemini:a41d7be0c2935f68" in [model.id for model in server.sdk.models.list()]
    assert server.sdk.models.retrieve("gemini").owned_by == "gemini-web"
    with pytest.raises(openai.NotFoundError, match="did you mean 'gemini'") as refused:
        Chat(server.sdk, "gemni").say("hello")
    assert refused.value.code == "model_not_found"


def test_five_turns_are_one_conversation(server, site):
    chat = Chat(server.sdk, site, {"role": "system", "content": "Be brief."})
    for number in range(5):
        site.next(answer=f"Answer {number}: 你好\n\n  data: x\n")
        assert chat.say(f"turn {number}", stream=number % 2).content == f"Answer {number}: 你好\n\n  data: x\n"
        assert chat.completion.choices[0].finish_reason == "stop"
    assert site.asked() == [["Be brief.\n\nturn 0", "turn 1", "turn 2", "turn 3", "turn 4"]]
    assert chat.completion.tabwire["remoteConversationId"] == site.conversations()[0]["id"]


def test_an_image_is_sent_once_with_its_message(server, site):
    chat = Chat(server.sdk, site)
    chat.say(user([{"type": "text", "text": "What is this?"}, image()]))
    chat.say("Are you sure?")
    [conversation] = site.conversations()
    first, second = (message for message in conversation["messages"] if message["role"] == "user")
    assert (first["text"], len(first["attachments"])) == ("What is this?", 1)
    assert (second["text"], second.get("attachments") or None) == ("Are you sure?", None)


def test_a_document_needs_no_text(server, doubao):
    file = {"filename": "notes.txt", "file_data": base64.b64encode(b"some notes").decode()}
    Chat(server.sdk, doubao).say(user([{"type": "file", "file": file}]))
    assert "notes.txt" in str(doubao.conversations()[0]["messages"][0]["attachments"])


def test_a_path_or_a_url_is_never_opened(server, doubao, standins, tmp_path):
    (path := tmp_path / "private.png").write_bytes(base64.b64decode(PNG))
    parts = [
        *map(image, (str(path), path.as_uri(), f"{standins.url}/secrets")),
        *({"type": "file", "file": file} for file in ({"file_id": "f1"}, {"file_data": path.as_uri()})),
    ]
    for part in parts:
        error = server.post(doubao, [user([{"type": "text", "text": "look"}, part])]).json()["error"]
        assert "Send the bytes" in error["message"]
    as_data = {"type": "file", "file": {"filename": str(path), "file_data": str(path)}}
    assert server.post(doubao, [user([as_data])]).status_code == 400
    assert doubao.asked() == []


def test_a_generated_image_comes_as_bytes_also_in_a_retry(server, doubao):
    doubao.next(answer="Here it is.", image=True)
    whole = Chat(server.sdk, doubao).say("draw a cat")
    chunks = server.sdk.chat.completions.create(model="doubao", messages=[user("draw a cat")], stream=True)
    [streamed] = [chunk.choices[0].delta.images for chunk in chunks if "images" in chunk.choices[0].delta.model_extra]
    assert whole.images == streamed
    assert streamed[0]["image_url"]["url"].startswith("data:image/png;base64,iVBOR")


def test_reasoning_and_sources_stay_out_of_the_text(server, standins):
    site = standins["deepseek"]
    chat = Chat(server.sdk, "deepseek:thinking")
    for stream in (False, True):
        site.next(thinking="Let me see.", answer="Four.", citations=[{"url": "https://example.com/", "title": "Sums"}])
        if stream:
            chunks = list(server.sdk.chat.completions.create(**chat.options, messages=[user("3+1?")], stream=True))
            deltas = [chunk.choices[0].delta.model_dump() for chunk in chunks]
            said = ["".join(delta.get(key) or "" for delta in deltas) for key in ("reasoning_content", "content")]
        else:
            message = chat.say("2+2?")
            said = [message.reasoning_content, message.content]
            assert [source.url_citation.title for source in message.annotations] == ["Sums"]
        assert said == ["Let me see.", "Four."]


def test_withdrawn_text_is_said_to_be_and_the_chat_goes_on(server, standins):
    site = standins["deepseek"]
    site.next(answer="Something that the site takes back", fault="withdrawn", tokenDelayMs=20)
    chunks = list(server.sdk.chat.completions.create(model="deepseek", messages=[user("A")], stream=True))
    shown = "".join(chunk.choices[0].delta.content or "" for chunk in chunks)
    assert chunks[-1].choices[0].finish_reason == "content_filter"
    assert shown.endswith(site.last_message()["text"])
    Chat(server.sdk, site, user("A"), assistant(shown)).say("B")
    assert site.asked() == [["A", "B"]]


def test_a_quote_goes_before_the_message(server, doubao):
    chat = Chat(server.sdk, doubao)
    doubao.next(answer="Blue.")
    chat.say("A colour?")
    chat.say("Why?", extra_body={"reply_to_message_id": chat.completion.tabwire["replyMessageId"]})
    assert doubao.asked() == [["A colour?", "> Blue.\n\nWhy?"]]


def test_a_stream_ends_with_usage_if_asked_and_done(server, doubao):
    response = server.post(doubao, [user("hi")], stream=True, stream_options={"include_usage": True})
    assert response.headers["content-type"].startswith("text/event-stream")
    *_, usage, done, _ = response.text.split("\n\n")
    assert ('"choices":[]' in usage, '"total_tokens":4' in usage, done) == (True, True, "data: [DONE]")


def test_bad_requests_are_refused_by_name(server, doubao):
    function = {"type": "function", "function": {"name": "f"}}
    cases = [
        ({"messages": None}, "'messages'"),
        ({"messages": []}, "nothing to send"),
        ({"messages": [user("A"), assistant("B")]}, "nothing to send"),
        ({"messages": [user(" \n")]}, "empty"),
        ({"messages": [user(7)]}, "messages.0.content"),
        ({"messages": [user([{"type": "input_audio"}])]}, "messages.0.content.0.type"),
        ({"messages": [user("x" * 300_000)]}, "limit is 262,144"),
        ({"model": "doubao:slow"}, "no mode 'slow'"),
        ({"messages": [user("A")] * 20_001}, "at most 20000"),
        ({"tools": [{"type": "function", "name": "f", "parameters": {"title": "x" * 2**19}}]}, "at most 524,288"),
        ({"n": 2}, "'n'"),
        ({"stream": "yes"}, "'stream'"),
        ({"functions": [{"name": "f"}]}, "Use 'tools'"),
        ({"tools": [function, function]}, "same name"),
        ({"tools": [{"type": "web_search"}]}, "tools.0.type"),
        ({"tool_choice": "required"}, "no tool to call"),
        ({"tools": [function], "tool_choice": {"type": "function", "function": {"name": "g"}}}, "names 'g'"),
    ]
    for fields, words in cases:
        response = server.http.post("/v1/chat/completions", json={"model": "doubao", "messages": [user("A")]} | fields)
        error = response.json()["error"]
        assert (response.status_code, error["type"]) == (400, "invalid_request_error"), words
        assert words in error["message"]
    for body in (b"", b"{", b"[]", b'"\xff"', b"[" * 100_000):
        assert server.http.post("/v1/chat/completions", content=body).status_code == 400
    assert server.http.post("/v1/embeddings").json()["error"]["code"] == "unknown_url"
    assert (doubao.asked(), server.sessions()) == ([], [])
