"""The Python API."""

import asyncio

import pytest

from tabwire import Tabwire, TabwireError
from tabwire.contract.events import Bound, SendResult, TextDelta
from tabwire.contract.requests import Attachment


def test_a_session_from_first_message_to_delete(world, run_async):
    async def story():
        async with Tabwire(world.home, user=world.user) as tabwire:
            notes = Attachment(name="notes.txt", data="bm90ZXM=")
            events = [event async for event in tabwire.stream("gemini", "A", session="s", attachments=[notes])]
            first = events[-1]
            assert isinstance(first, SendResult) and any(isinstance(event, Bound) for event in events)
            assert (
                "".join(event.text for event in events if isinstance(event, TextDelta)) == first.text == "You said: A"
            )

            ask = {"session": "s", "request_id": "k", "reply_to": first.message_id}
            once, again = await asyncio.gather(*(tabwire.ask("gemini", "B", **ask) for _ in range(2)))
            assert once == again
            assert world["gemini"].asked() == [["A", "> A\n\nB"]]
            assert [message.role for message in (await tabwire.history("s")).messages] == ["user", "assistant"] * 2
            assert [row.status for row in await tabwire.sessions()] == ["active"]
            assert "fast" in [mode.id for mode in await tabwire.models("gemini")]

            world["gemini"].post("deletes", fault="fails")
            [failed] = await tabwire.delete_conversation("gemini-web", first.remote_conversation_id)
            world["gemini"].post("deletes", fault=None)
            [retried] = await tabwire.retry_deletes()
            assert (failed.status, retried.status) == ("remote_delete_failed", "remote_deleted")
            assert [row.status for row in await tabwire.delete("s")] == ["remote_deleted"]
            with pytest.raises(TabwireError, match="no session 's'") as error:
                await tabwire.history("s")
            assert error.value.reason == "session_not_found"

    run_async(story())


def test_a_send_never_raises_and_the_client_outlives_the_daemon(world, run_async):
    async def story():
        async with Tabwire(world.home, user=world.user) as tabwire:
            for text in ("", "\ud800", "x" * 17_000_000):
                assert (await tabwire.ask("doubao", text, session="s")).reason == "invalid_request"

            world["doubao"].next(tokens=["word "] * 20, holdAfter=1)
            daemon = world.daemon()
            async for event in tabwire.stream("doubao", "A", session="s", request_id="k"):
                if isinstance(event, TextDelta) and daemon:
                    daemon = world.kill(daemon)
                    world["doubao"].resume()
            assert event.status == "delivery_unknown"
            assert (await tabwire.ask("doubao", "A", session="s", request_id="k")).text == "word " * 20

    run_async(story())
    assert world["doubao"].asked() == [["A"]]
