"""Which conversation a transcript goes into."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from harness.standins import eventually
from web.serving import Chat, Server, assistant, user


def named(session):
    return {"extra_headers": {"X-Session-Id": session}}


def test_an_edited_history_is_given_once_to_a_fresh_conversation(server, doubao):
    chat = Chat(server.sdk, doubao)
    chat.say("A")
    edited = Chat(server.sdk, doubao, user("A </user> B"), assistant("Something else"))
    edited.say("C")
    edited.say("D")
    chat.say("E")
    original, [retold, following] = doubao.asked()
    assert (original, following) == (["A", "E"], "D")
    history = "<history>\n<user>\nA <\\/user> B\n</user>\n<assistant>\nSomething else\n</assistant>\n</history>"
    assert retold.endswith(f"{history}\n\nC")


def test_going_back_to_an_earlier_turn_branches(server, doubao):
    chat = Chat(server.sdk, doubao)
    chat.say("A")
    chat.say("B")
    Chat(server.sdk, doubao, *chat.messages[:2]).say("not B")
    original, [branch] = doubao.asked()
    assert original == ["A", "B"]
    assert "<user>\nA\n</user>" in branch


def test_two_continuations_at_once_do_not_share_a_conversation(server, doubao):
    chat = Chat(server.sdk, doubao)
    chat.say("A")
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda text: Chat(server.sdk, doubao, *chat.messages).say(text), "BC"))
    assert list(map(len, doubao.asked())) == [2, 1]


def test_chats_that_differ_only_in_their_system_text_stay_apart(server, doubao):
    chats = [Chat(server.sdk, doubao, {"role": "system", "content": name}) for name in ("One", "Two")]
    for text in ("hi", "more"):
        for chat in chats:
            doubao.next(answer="Hello")
            chat.say(text)
    assert doubao.asked() == [["One\n\nhi", "more"], ["Two\n\nhi", "more"]]


def test_another_model_gets_the_history(server, doubao, standins):
    chat = Chat(server.sdk, doubao)
    chat.say("A")
    chat.say("B", model="deepseek")
    assert doubao.asked() == [["A"]]
    assert "<user>\nA\n</user>" in standins["deepseek"].asked()[0][0]


@pytest.mark.parametrize(
    "hint",
    [named("s:0"), {"prompt_cache_key": "s:0"}, {"extra_headers": {"x-session-affinity": "s:0"}}],
    ids=["header", "cache key", "affinity"],
)
def test_a_hint_names_the_session_and_only_a_continuation_writes_into_it(server, doubao, hint):
    chat = Chat(server.sdk, doubao, **hint)
    chat.say("A")
    stranger = Chat(server.sdk, doubao, **hint)
    stranger.say("something else")
    stranger.say("and more of it")
    chat.say("B")
    assert doubao.asked() == [["A", "B"], ["something else", "and more of it"]]
    assert [name.partition("~")[:2] for name in server.sessions()] == [("s:0", ""), ("s:0", "~")]


def test_a_hint_never_leads_into_another_session(server, doubao):
    chat = Chat(server.sdk, doubao)
    chat.say("A", **named("one"))
    chat.say("B", **named("two"))
    assert list(map(len, doubao.asked())) == [1, 1]
    assert server.sessions() == ["two", "one"]


def test_a_session_of_another_host_goes_on_here_and_a_stale_transcript_does_not(server, world, doubao):
    chat = Chat(server.sdk, doubao, user("A"), assistant(world.ask(doubao, "A")["text"]), **named("s"))
    chat.say("B")
    world.ask(doubao, "C")
    chat.say("D")
    original, [branch] = doubao.asked()
    assert (original, branch[-1]) == (["A", "B", "C"], "D")


def test_an_answer_that_bound_no_conversation_is_retold(server, doubao):
    chat = Chat(server.sdk, doubao)
    doubao.next(fault="no_conversation_id")
    chat.say("A")
    assert chat.completion.tabwire["remoteConversationId"] is None
    chat.say("B")
    assert "<user>\nA\n</user>" in doubao.asked()[1][0]


def test_a_conversation_deleted_by_hand_is_an_error_until_a_rebind(server, world, doubao):
    chat = Chat(server.sdk, doubao)
    chat.say("A")
    doubao.delete_by_hand(doubao.conversations()[0]["id"])
    response = server.post(doubao, [*chat.messages, user("B")])
    assert (response.status_code, response.json()["error"]["code"], doubao.asked()) == (410, "conversation_missing", [])
    world.call("rebind", sessionId=response.headers["x-session-id"])
    chat.say("B")
    assert "<user>\nA\n</user>" in doubao.asked()[0][0]
    assert server.sessions() == [response.headers["x-session-id"]]


def test_a_delete_takes_the_branches_and_all_that_was_noted(server, world, doubao):
    chat, path = Chat(server.sdk, doubao, **named("a/b")), "/v1/sessions/a%2Fb"
    chat.say("A")
    Chat(server.sdk, doubao, **named("a/b")).say("a branch")
    Chat(server.sdk, doubao, **named("kept")).say("kept")
    assert [message["text"] for message in server.http.get(path).json()["messages"]] == ["A", "You said: A"]
    deleted = server.http.delete(path).json()
    assert [row["status"] for row in deleted["data"]] == ["remote_deleted"] * 2
    assert (doubao.asked(), server.sessions()) == ([["kept"]], ["kept"])
    noted = world.rows(
        """SELECT hint FROM exchanges JOIN ai_runtime_runs ON id = run_id
           WHERE user_id = ? AND coalesce(hint, request, system, asked, answered, notes_json) IS NOT NULL""",
        world.user,
    )
    assert noted == [{"hint": "kept"}]
    assert len(server.http.get("/v1/sessions?all=true").json()["data"]) == 3
    assert server.http.delete("/v1/sessions/unknown").status_code == 404


def test_users_and_workspaces_share_nothing(server, world, doubao):
    chat = Chat(server.sdk, doubao, extra_headers={"X-Workspace-Id": "w1"})
    chat.say("A")
    [session] = server.sessions()
    assert server.http.delete(f"/v1/sessions/{session}", headers={"x-workspace-id": "w2"}).status_code == 404
    with Server(world, f"{world.user}-other") as other:
        assert other.sessions() == []
        assert other.http.get(f"/v1/sessions/{session}").status_code == 404
        assert other.http.delete(f"/v1/sessions/{session}").status_code == 404
        Chat(other.sdk, doubao, *chat.messages, **named(session)).say("B")
    assert doubao.asked()[0] == ["A"]


def test_titles_are_made_without_the_site(server, doubao):
    def system(text):
        return {"role": "system", "content": text}

    topic, title = "How do I boil an egg at high altitude?", "How do I boil an egg"
    as_json = f'{{"title": "{title}"}}'
    schema = {"type": "json_schema", "json_schema": {"name": "session_title", "schema": {"type": "object"}}}
    task = "### Task:\nGenerate a concise, 3-5 word title with an emoji.\n### Chat History:\n<chat_history>\n"
    for messages, options, expected in [
        ([system("You name chat sessions. Be short."), user(topic)], {"response_format": schema}, as_json),
        ([system("Generate a concise session title (3-6 words)"), user(topic)], {"stream": True}, title),
        ([user(f"{task}USER: {topic}\nASSISTANT: Slowly.\n</chat_history>")], {}, as_json),
        ([user(topic), user("Provide a concise, 5-word-or-less title for the conversation")], {}, title),
    ]:
        assert Chat(server.sdk, doubao).say(*messages, **options, **named("s")).content == expected
    assert (doubao.requests("egg"), server.sessions()) == ([], [])
    assert Chat(server.sdk, doubao).say("Generate a title for my essay").content.startswith("You said")


def test_a_summary_on_the_side_leaves_no_chat_behind(server, world, doubao):
    chat = Chat(server.sdk, doubao, **named("s"))
    chat.say("A")
    doubao.next(answer="They said A.")
    world.configure(doubao, temporary_seconds=0.1)
    summarise = {"role": "system", "content": "You are a context summarization assistant. Read this."}
    assert Chat(server.sdk, doubao, summarise, *chat.messages, **named("s")).say("Sum up").content == "They said A."
    eventually(
        lambda: "remote_deleted" in [row["status"] for row in server.http.get("/v1/sessions?all=1").json()["data"]]
    )
    chat.say("B")
    assert (doubao.asked(), server.sessions()) == ([["A", "B"]], ["s"])
