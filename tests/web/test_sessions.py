"""Which conversation a transcript goes into."""

import base64
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import openai
import pytest

from harness.standins import eventually
from web.serving import Chat, Server, assistant, user


def named(session):
    return {"extra_headers": {"X-Session-Id": session}}


def test_an_edited_history_is_given_once_to_a_fresh_conversation(server, doubao):
    chat = Chat(server.sdk, doubao)
    chat.say("A")
    edited = Chat(server.sdk, doubao, user("A\n--- You answered\nB"), assistant("Something else"))
    edited.say("C")
    edited.say("D")
    chat.say("E")
    original, [retold, following] = doubao.asked()
    assert (original, following) == (["A", "E"], "D")
    history = "--- I wrote\nA\n\\--- You answered\nB\n\n--- You answered\nSomething else\n\n--- End of the earlier chat"
    assert retold.endswith(f"{history}\n\nC")


def test_going_back_to_an_earlier_turn_branches(server, doubao):
    chat = Chat(server.sdk, doubao)
    chat.say("A")
    chat.say("B")
    Chat(server.sdk, doubao, *chat.messages[:2]).say("not B")
    original, [branch] = doubao.asked()
    assert original == ["A", "B"]
    assert "--- I wrote\nA\n" in branch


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
    assert "--- I wrote\nA\n" in standins["deepseek"].asked()[0][0]


@pytest.mark.parametrize(
    "hint",
    [
        {"extra_headers": {"session_id": "s:0"}},
        {"prompt_cache_key": "s:0"},
        {"extra_headers": {"x-session-affinity": "s:0"}},
    ],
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
    assert [name.partition("~")[:2] for name in sorted(server.sessions())] == [("s:0", ""), ("s:0", "~")]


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
    assert "--- I wrote\nA\n" in doubao.asked()[1][0]


@pytest.mark.parametrize("trouble", ["deleted", "written in", "full"])
@pytest.mark.long
def test_an_unusable_conversation_is_followed_by_a_fresh_one_in_the_same_session(server, standins, trouble):
    site = standins["deepseek"]
    chat = Chat(server.sdk, site, {"role": "system", "content": "Be brief."})
    chat.say("A")
    [first] = site.conversations()
    if trouble == "deleted":
        site.delete_by_hand(first["id"])
    elif trouble == "written in":
        site.post(f"conversations/{first['id']}/messages", text="my own secret")
    else:
        site.next(fault="conversation_full")
    answer = chat.say("B", stream=True).content
    assert server.post(site, chat.messages[:-1]).json()["choices"][0]["message"]["content"] == answer
    chat.say("C")
    *old, [retold, following] = site.asked()
    assert (retold[:9], "--- I wrote\nA\n" in retold, retold[-1], following) == ("Be brief.", True, "B", "C")
    assert "B" not in str(old).replace("Be brief", "")
    [session] = server.sessions()
    assert server.http.delete(f"/v1/sessions/{session}").json()["deleted"]
    assert site.asked() == []


def test_a_fresh_conversation_begins_before_deepseeks_limit(server, world, standins):
    site, chat = standins["deepseek"], Chat(server.sdk, "deepseek")
    chat.say("A")
    with closing(sqlite3.connect(world.home / "tabwire.db")) as database, database:
        database.execute("UPDATE exchanges SET tokens = 660000 WHERE run_id = (SELECT max(run_id) FROM exchanges)")
    chat.say("B")
    chat.say("C" * 40_000)
    assert (list(map(len, site.asked())), len(server.sessions())) == ([2, 1], 1)
    with pytest.raises(openai.BadRequestError, match="exceeds the context window"):
        chat.say("字" * 900_000)
    assert list(map(len, site.asked())) == [2, 1]


def test_under_our_own_header_the_new_message_is_enough(server, world, doubao):
    def say(text, **options):
        return server.post(doubao, [user(text)], {"x-session-id": "s"}, **options)

    world.ask(doubao, "A")
    for text, person in (("B", None), ("of carol", "carol"), ("C", None), ("more of carol", "carol")):
        say(text, user=person)
    assert doubao.asked() == [["A", "B", "C"], ["of carol", "more of carol"]]
    doubao.delete_by_hand(doubao.conversations()[0]["id"])
    assert say("D").json()["error"]["code"] == "conversation_missing"


def test_a_changed_system_text_needs_proof_and_then_only_its_change_is_sent(server, doubao):
    rules = "".join(f"Rule {number} is to be kept.\n" for number in range(100))

    def say(chat, system, text, answer):
        chat.messages[:1] = [{"role": "system", "content": system}]
        doubao.next(answer=answer)
        chat.say(text)

    chat = Chat(server.sdk, doubao)
    say(chat, f"It is Monday, 4 January 2027, 09:00.\n{rules}", "hi", "Hello")
    say(chat, f"It is Tuesday, 5 January 2027, 10:30.\n{rules}", "A", "Hello again")
    say(chat, rules, "B", "A long answer. " * 30)
    say(chat, f"{rules}The user likes plums.", "C", "Noted.")
    [[_, clock], [_, added]] = doubao.asked()
    assert ("10:30" in clock, "Rule" in clock, "plums" in added, len(added) < 200) == (True, False, True, True)


def test_a_retry_has_exactly_the_same_content(server, doubao):
    def file(name):
        return [{"type": "file", "file": {"filename": name, "file_data": "eA=="}}]

    for content in ("    x = 1", "x = 1", file("a.txt"), file("b.txt")):
        server.post(doubao, [user(content)]).raise_for_status()
    assert len(doubao.asked()) == 4


def test_a_delete_takes_the_branches_and_all_that_was_noted(server, world, doubao):
    chat, path = Chat(server.sdk, doubao, **named("a/b")), "/v1/sessions/a%2Fb"
    chat.say("A")
    Chat(server.sdk, doubao, user("X"), assistant("Y"), **named("a/b")).say("a branch")
    Chat(server.sdk, doubao, **named("kept")).say("kept")
    assert [message["text"] for message in server.http.get(path).json()["messages"]] == ["A", "You said: A"]
    deleted = server.http.delete(path).json()
    assert [row["status"] for row in deleted["data"]] == ["remote_deleted"] * 2
    assert (doubao.asked(), server.sessions()) == ([["kept"]], ["kept"])
    noted = world.rows(
        """SELECT hint FROM exchanges JOIN ai_runtime_runs ON id = run_id
           WHERE user_id = ? AND coalesce(
               hint, request, system, asked, answered, notes_json, owner, timeless, added, reply, tip, answer_json
           ) IS NOT NULL""",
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
    for messages in (
        [user("Generate a title for my essay")],
        [user("Provide a concise, 5-word-or-less title for my essay about bees")],
        [system("You are a title generator. Write a catchy blog title."), user("Bees")],
    ):
        assert Chat(server.sdk, doubao).say(*messages).content.startswith("You said")


def test_side_calls_and_what_is_not_to_be_stored_leave_no_chat_behind(server, world, doubao):
    world.configure(doubao, temporary_seconds=1)
    chat = Chat(server.sdk, doubao, **named("s"))
    chat.say("A")
    doubao.next(answer="They said A.")
    summarise = {"role": "system", "content": "You are a context summarization assistant. Read this."}
    assert Chat(server.sdk, doubao, summarise, *chat.messages, **named("s")).say("Sum up").content == "They said A."
    server.sdk.responses.create(model="doubao", input="Forget this", store=False)
    eventually(lambda: len(doubao.asked()) == 1)
    chat.say("B")
    assert (doubao.asked(), server.sessions()) == ([["A", "B"]], ["s"])


def test_a_file_is_known_again_in_a_large_body_and_leaves_nothing_behind(server, world, doubao):
    def file(size):
        data = base64.b64encode(b"notes " * size).decode()
        return user([{"type": "file", "file": {"filename": "a.txt", "file_data": f"data:text/plain;base64,{data}"}}])

    chat = Chat(server.sdk, doubao)
    for message in (file(20_000), file(400_000), "And now?"):
        chat.say(message)
    [conversation] = doubao.conversations()
    sizes = [[file["size"] for file in message.get("attachments", ())] for message in conversation["messages"][::2]]
    assert sizes == [[120_000], [2_400_000], []]
    eventually(lambda: not list((world.home / "spool").iterdir()))


def test_a_large_transcript_that_waited_on_disk_is_retold_whole(server, doubao):
    data = base64.b64encode(b"notes " * 400_000).decode()
    chat = Chat(server.sdk, doubao)
    files = [{"filename": "a.txt", "file_data": data}, *[{"filename": "b.txt", "file_data": data[:60_000]}] * 9]
    chat.say(user([{"type": "text", "text": "Long. " * 40_000}, *({"type": "file", "file": file} for file in files)]))
    chat.say(user([{"type": "file", "file": file} for file in files]))
    doubao.delete_by_hand(doubao.conversations()[0]["id"])
    chat.say("And now?")
    file, *_ = doubao.conversations()[0]["messages"][0]["attachments"]
    assert (file["name"], file["size"]) == ("a.txt", 2_400_000)
