"""Doubao's direct calls."""

import asyncio
import json
from itertools import groupby
from typing import Any
from uuid import uuid4

from tabwire.browser.tab import script
from tabwire.contract.errors import changed
from tabwire.contract.events import Finish
from tabwire.contract.results import Mode
from tabwire.sites.doubao import facts
from tabwire.sites.doubao.blocks import Blocks, flagged, is_moderation
from tabwire.sites.doubao.decoder import refusal_for
from tabwire.sites.model import RECENT, Identity, Message, Transcript, http_refusal, signed_out
from tabwire.sites.protocol import Driver
from tabwire.sites.reply import Reply
from tabwire.sites.shapes import at, id_at, list_at, load, number_at, text_at

_CALL = script(__file__, "call.js")
_IM_HEADERS = {"content-type": "application/json; encoding=utf-8", "agw-js-conv": "str"}


class DoubaoDriver(Driver):
    async def identity(self) -> Identity:
        info = await self._json("identity", facts.ACCOUNT_INFO)
        if account := id_at(info, "data", "user_id_str") or id_at(info, "data", "user_id"):
            return Identity(account)
        raise signed_out()

    async def history(self, conversation_id: str, last: int | None) -> Transcript | None:
        about = {"conversation_id": conversation_id, "conversation_type": facts.CHAT, "ext": {}}
        chain = about | {"direction": 1, "limit": last or facts.PAGE_SIZE, "filter": {"index_list": []}}
        info, page = await asyncio.gather(
            self._im("history", facts.CONVERSATION_INFO, about | {"bot_id": "", "option": {"need_bot_info": True}}),
            self._im("history", facts.MESSAGES, chain | {"anchor_index": facts.NEWEST}),
        )
        if info is None or number_at(info, "conversation_info", "status") == facts.DELETED_STATUS:
            return None
        if not id_at(info, "conversation_info", "conversation_id") or page is None:
            raise changed("history", "the site's account of the conversation cannot be read")
        found = {id_at(entry, "message_id"): entry for entry in list_at(page, "messages")}
        while last is None and at(page, "has_more"):
            page = await self._im("history", facts.MESSAGES, chain | {"anchor_index": number_at(page, "next_index")})
            older = {id_at(entry, "message_id"): entry for entry in list_at(page, "messages")}
            if older.keys() <= found.keys():
                break
            found |= older
        ordered = sorted(found.values(), key=lambda entry: number_at(entry, "index_in_conv") or 0)
        section = id_at(info, "conversation_info", "last_section_id")
        name = text_at(info, "conversation_info", "name")
        return Transcript(
            _messages(ordered),
            from_the_start=not at(page, "has_more"),
            cursor={"section_id": section} if section else {},
            title="" if name == facts.UNTITLED else name,
        )

    async def recent(self) -> list[str]:
        option = {
            "not_need_message": True,
            "need_complete_conversation": True,
            "need_pc_pin_chain": True,
            "pc_pin_query_type": 0,
        }
        query = {
            "limit": RECENT,
            "message_count_per_conv": 0,
            "api_version": 1,
            "conv_version": 0,
            "direction": 3,
        }
        listing = await self._im("list", facts.RECENT_CONVERSATIONS, query | {"option": option})
        cells = list_at(listing, "cells")
        return list(
            filter(None, (id_at(cell, "conversation", "conversation_id") or id_at(cell, "id") for cell in cells))
        )

    async def delete(self, conversation_id: str) -> None:
        body = {"conversation_id": [conversation_id], "delete_all": False, "conversation_type": facts.CHAT}
        await self._im("delete", facts.DELETE_CONVERSATIONS, body)

    async def ask_to_stop(self, conversation_id: str, reply: Reply) -> None:
        assert reply.ack
        body = {
            # Despite its name, this is the question's id.
            "reply_msg_id": reply.ack.message_id,
            "message_id": "",
            "conversation_id": conversation_id,
            "conversation_type": facts.CHAT,
            "break_reason": facts.USER_BREAK,
        }
        await self._im("stop", facts.BREAK_STREAM, body)

    async def modes(self) -> list[Mode]:
        await self.composer.ready()
        offered = {facts.USUAL_MODE, *await self.mode_control.offered(facts.MODE_LABELS)}
        if "samantha" in self.profile.routes:
            offered.update(facts.SAMANTHA_MODES)
        return [Mode(id=name, title=mode.labels[0]) for name, mode in facts.MODES.items() if name in offered]

    async def call(self, *, again: bool = True, **request: object) -> Any:
        common = {
            "constants": facts.QUERY,
            "learned": list(facts.QUERY_FROM_THE_PAGE),
            "ms": self.profile.step_seconds * 1000,
        }
        return await self.tab.run(_CALL, common | request, again=again)

    async def _json(self, step: str, path: str, **request: Any) -> Any:
        response = await self.call(path=path, **request)
        # Doubao answers "not found" to signed-out callers too, and a guest has a user id.
        if response["headers"].get(facts.LOGIN_HEADER) == "0":
            raise signed_out()
        if response["status"] != 200:
            raise http_refusal(response["status"])
        return load(response["text"], step)

    async def _im(self, step: str, command: facts.ImCommand, uplink: object) -> Any:
        """The downlink body, or None if the site does not know the conversation."""
        envelope = {
            "cmd": command.number,
            "uplink_body": {f"{command.name}_uplink_body": uplink},
            "sequence_id": str(uuid4()),
            "channel": 2,
            "version": "1",
        }
        answer = await self._json(step, command.path, headers=_IM_HEADERS, body=json.dumps(envelope))
        code = number_at(answer, "status_code")
        if code is None:
            raise changed(step, "the site's answer has no status")
        if code in facts.GONE:
            return None
        if code:
            raise refusal_for(code)
        return at(answer, "downlink_body", f"{command.name}_downlink_body") or {}


def _messages(entries: list[Any]) -> list[Message]:
    """A reply can span two bot messages; a user's files come as a message before the text."""
    messages: list[Message] = []
    for from_bot, run in groupby(entries, lambda entry: number_at(entry, "user_type") == facts.BOT):
        if from_bot:
            messages.append(_message(list(run)))
        else:
            messages += [message for entry in run if (message := _message([entry])).text]
    return messages


def _message(parts: list[Any]) -> Message:
    reply, last = Reply(), parts[-1]
    blocks = Blocks(reply)
    for part in parts:
        if content := list_at(part, "content_block"):
            blocks.patch(content)
        else:
            blocks.delta(text_at(load(text_at(part, "content") or "{}", "history"), "text"))
    status = number_at(last, "content_status")
    finish: Finish | None = Finish.COMPLETE
    if status in facts.STOPPED_STATUSES:
        finish = Finish.TRUNCATED
    elif status in facts.RUNNING_STATUSES and at(last, "ext", "is_finish") != "1":
        finish = None
    elif flagged(at(last, "ext")) or is_moderation(reply.text):
        finish = Finish.FILTERED
    if finish:
        reply.conclude(finish)
    return Message(
        id=id_at(last, "message_id") or "",
        role="assistant" if number_at(last, "user_type") == facts.BOT else "user",
        text=reply.text,
        thinking=reply.thinking,
        finish=reply.finish,
        local_id=id_at(last, "local_message_id"),
        time=number_at(last, "create_time"),
        images=reply.images,
        citations=reply.citations,
    )
