"""DeepSeek's direct calls. None of them needs a proof of work."""

import asyncio
import json
from collections.abc import Mapping
from contextlib import suppress
from typing import Any
from urllib.parse import urlencode

from tabwire.browser.tab import Tab, script
from tabwire.browser.wire import Request
from tabwire.contract.errors import Reason, Refusal, changed
from tabwire.contract.profile import Profile
from tabwire.contract.results import Mode
from tabwire.sites.deepseek import facts
from tabwire.sites.deepseek.document import stored_reply
from tabwire.sites.deepseek.envelope import until, unwrap
from tabwire.sites.model import RECENT, Identity, Message, Transcript, coded_refusal, http_refusal, signed_out
from tabwire.sites.protocol import Driver, Site
from tabwire.sites.reply import Reply
from tabwire.sites.shapes import at, id_at, list_at, load, number_at

_CALL = script(__file__, "call.js")


class DeepSeekDriver(Driver):
    def __init__(self, site: Site, tab: Tab, profile: Profile, conversation_id: str | None) -> None:
        super().__init__(site, tab, profile, conversation_id)
        self.toggles_swapped = False
        # The client version selects the dialect and changes often, so it is copied from the page's own calls.
        self._headers: dict[str, str] = {}
        self._page_has_spoken = asyncio.Event()
        tab.wire.overhear(self._overheard)

    async def identity(self) -> Identity:
        user = await self._succeed("identity", "users/current")
        if not (account := id_at(user, "id")):
            raise changed("identity", "the site does not say who is signed in")
        if not (at(user, "chat", "is_muted") or at(user, "chat", "mute")):
            return Identity(account)
        muted = Refusal(facts.MUTED[0], f"{facts.MUTED[1]}.")
        return Identity(account, until(muted, number_at(user, "chat", "mute_until")))

    async def history(self, conversation_id: str, last: int | None) -> Transcript | None:
        code, data = await self._call(
            "history", f"chat/history_messages?{urlencode({'chat_session_id': conversation_id})}"
        )
        if code in (facts.NO_SUCH_CHAT, facts.EMPTY_CHAT):
            return None if code == facts.NO_SUCH_CHAT else Transcript([])
        if code:
            raise coded_refusal(code, {})
        if not isinstance(at(data, "chat_messages"), list):
            raise changed("history", "the site's answer has no list of messages")
        # The list holds every branch, and times can be out of order: walk back from the current message.
        tree = {id_at(entry, "message_id"): entry for entry in data["chat_messages"]}
        branch: list[Message] = []
        position = id_at(data, "chat_session", "current_message_id")
        while position and (entry := tree.pop(position, None)) and len(branch) != last:
            branch.append(_message(position, entry))
            position = id_at(entry, "parent_id")
        return Transcript(branch[::-1], from_the_start=position is None)

    async def recent(self) -> list[str]:
        listing = await self._succeed("list", f"chat_session/fetch_page?lte_cursor.pinned=false&count={RECENT}")
        # Whether the page's spare, empty chats are listed is unsure; they have no title.
        titled = (chat for chat in list_at(listing, "chat_sessions") if at(chat, "title"))
        return list(filter(None, (id_at(chat, "id") for chat in titled)))

    async def delete(self, conversation_id: str) -> None:
        code, _ = await self._call("delete", "chat_session/delete", {"chat_session_ids": [conversation_id]})
        if code not in (0, facts.NO_SUCH_CHAT):
            raise coded_refusal(code, {})

    async def ask_to_stop(self, conversation_id: str, reply: Reply) -> None:
        body = {"chat_session_id": conversation_id, "message_id": number_at(reply.reply_id)}
        await self._succeed("stop", "chat/stop_stream", body)

    async def go_on(self, conversation_id: str, reply: Reply, headers: Mapping[str, str]) -> None:
        """Returns when the response begins: the gate's tap reads it."""
        body = {"chat_session_id": conversation_id, "message_id": number_at(reply.reply_id), "fallback_to_resume": True}
        request = {
            "path": facts.API + facts.CONTINUE,
            "headers": {**self._headers, **headers},
            "body": json.dumps(body),
        }
        if await self.tab.run(_CALL, request | {"tapped": True}, again=False) is None:
            raise signed_out()

    async def modes(self) -> list[Mode]:
        await self.composer.ready()
        present = await self.mode_control.toggle(())
        return [
            Mode(id=name, title=" and ".join(on for on in toggles._fields if getattr(toggles, on)) or "plain")
            for name, toggles in facts.MODES.items()
            if not any(toggles[present:])
        ]

    def _overheard(self, request: Request) -> None:
        if request.url.path.startswith(facts.API) and "x-client-version" in request.headers:
            self._headers = {k: v for k, v in request.headers.items() if k.startswith(facts.COPIED_HEADERS)}
            self._page_has_spoken.set()
        elif request.url.path == "/sign_in":
            self._page_has_spoken.set()

    async def _call(self, step: str, path: str, body: object = None) -> tuple[int, Any]:
        if not self.tab.page.url.endswith("/sign_in"):
            with suppress(TimeoutError):
                async with asyncio.timeout(self.profile.page_seconds):
                    await self._page_has_spoken.wait()
        request = {"path": facts.API + path, "headers": self._headers, "body": body and json.dumps(body)}
        response = await self.tab.run(_CALL, request)
        if response is None:
            raise signed_out()
        if response["status"] == 202:
            # Only the page can pass the firewall's check, so this makes the core load it afresh.
            raise Refusal(Reason.PAGE_NOT_FOUND, "The site's firewall wants to check the page again.")
        if response["status"] != 200:
            raise http_refusal(response["status"])
        return unwrap(load(response["text"], step), step)

    async def _succeed(self, step: str, path: str, body: object = None) -> Any:
        code, data = await self._call(step, path, body)
        if code:
            raise coded_refusal(code, {})
        return data


def _message(message_id: str, entry: Any) -> Message:
    reply = stored_reply(entry)
    return Message(
        id=message_id,
        role="user" if at(entry, "role") == "USER" else "assistant",
        text=reply.text,
        thinking=reply.thinking,
        finish=reply.finish,
        citations=reply.citations,
        time=number_at(entry, "inserted_at"),
    )
