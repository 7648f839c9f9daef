"""What the client is told while a request runs."""

import asyncio
import mimetypes
from base64 import b64encode
from pathlib import Path
from typing import Any

from acp import Client, schema

from tabwire.contract import events
from tabwire.contract.answer import Answer
from tabwire.contract.results import HistoryMessage


class Updates:
    def __init__(self, client: Client, session_id: str | None) -> None:
        self._client = client
        self._session_id = session_id
        self._answer = Answer()

    async def show(self, event: events.Event) -> None:
        await self._say(self._answer.take(event))
        match event:
            case events.ThinkingDelta():
                await self._update(
                    schema.AgentThoughtChunk(session_update="agent_thought_chunk", content=_text(event.text))
                )
            case events.Media():
                await self._chunk(await _image(event))
            case events.Title():
                await self._update(schema.SessionInfoUpdate(session_update="session_info_update", title=event.text))
            case events.ConversationEvent():
                about = {"sessionId": self._session_id} | event.model_dump(mode="json")
                await self._client.ext_notification(event.event, about)
            case events.SendResult():
                await self._conclude(event)

    async def replay(self, message: HistoryMessage) -> None:
        if message.role == "user":
            await self._update(
                schema.UserMessageChunk(session_update="user_message_chunk", content=_text(message.text))
            )
        else:
            await self._say(message.text)

    async def _conclude(self, result: events.SendResult) -> None:
        for source in self._answer.distinct_sources:
            await self._chunk(schema.ResourceContentBlock(type="resource_link", name=source.title, uri=source.url))
        if result.finish is events.Finish.COMPLETE and result.message:
            await self._say(f"\n\ntabwire: {result.message}")

    async def _say(self, text: str) -> None:
        if text:
            await self._chunk(_text(text))

    async def _chunk(self, content: Any) -> None:
        await self._update(schema.AgentMessageChunk(session_update="agent_message_chunk", content=content))

    async def _update(self, update: Any) -> None:
        assert self._session_id
        await self._client.session_update(self._session_id, update)


def _text(text: str) -> schema.TextContentBlock:
    return schema.TextContentBlock(type="text", text=text)


async def _image(media: events.Media) -> schema.ImageContentBlock | schema.ResourceContentBlock:
    if not media.path:
        return schema.ResourceContentBlock(type="resource_link", name="The image, on the site", uri=media.url or "")
    path = Path(media.path)
    data = b64encode(await asyncio.to_thread(path.read_bytes)).decode()
    kind = mimetypes.guess_type(path)[0] or "image/png"
    return schema.ImageContentBlock(type="image", data=data, mime_type=kind, uri=path.as_uri())
