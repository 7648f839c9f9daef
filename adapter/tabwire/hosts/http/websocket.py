"""`/ws`: the OneTalk send protocol, version 9. Each frame that comes is answered by exactly one `send.result`."""

import asyncio
from contextlib import suppress
from typing import Any, Literal

from pydantic import Field, field_validator
from pydantic_core import from_json, to_json
from starlette.websockets import WebSocket, WebSocketDisconnect

from tabwire.contract.answer import Answer
from tabwire.contract.errors import Reason, Refusal
from tabwire.contract.events import SendResult, Status
from tabwire.contract.ids import Checked, ConversationId, Id, MessageId, RequestId
from tabwire.contract.requests import Scope, Send, parse
from tabwire.contract.validation import Model
from tabwire.core.service import Core, as_refusal
from tabwire.hosts.http.completion.failures import bad_request
from tabwire.hosts.http.completion.pieces import saved_images
from tabwire.hosts.http.completion.question import MAX_WAIT_SECONDS

VERSION = 9
_GOING_AWAY = 1001


class FrameScope(Model):
    workspace_id: Id | None = None
    mind_user_id: Id
    channel_account_id: Id


class Payload(Model):
    conversation_id: Checked[ConversationId]
    # Its fields depend on its kind.
    content: dict[str, Any]
    reply_to_message_id: MessageId | None = None

    @field_validator("reply_to_message_id")
    @classmethod
    def _not_null(cls, value: str | None) -> str:
        if value is None:
            raise ValueError("must be a message id, or left out")
        return value


class TextContent(Model):
    kind: Literal["text"]
    text: str


class SendRequest(Model):
    protocol_version: int = Field(ge=VERSION, le=VERSION)
    connection_type: Literal["mind_page"]
    type: Literal["send.request"]
    request_id: Id
    send_request_id: Checked[RequestId]
    scope: FrameScope
    payload: Payload


async def converse(core: Core, user_id: str, closing: asyncio.Event, socket: WebSocket) -> None:
    async def answer(data: str | bytes) -> None:
        frame = await _result_frame(core, user_id, data)
        # The turn's result is stored, and a caller that has gone gets it by repeating the request.
        with suppress(WebSocketDisconnect, RuntimeError):
            await socket.send_text(to_json(frame).decode())

    async def close_with_the_server() -> None:
        await closing.wait()
        await socket.close(_GOING_AWAY)

    await socket.accept()
    async with asyncio.TaskGroup() as in_flight:
        tasks = {in_flight.create_task(close_with_the_server())}
        while (message := await socket.receive())["type"] == "websocket.receive" and not closing.is_set():
            tasks.add(task := in_flight.create_task(answer(message.get("text") or message.get("bytes") or "")))
            task.add_done_callback(tasks.discard)
        # That drops the turns which are not yet released.
        for task in tasks:
            task.cancel()


async def _result_frame(core: Core, user_id: str, data: str | bytes) -> dict[str, Any]:
    """Never raises."""
    raw: Any = None
    frame: dict[str, Any] = {"protocolVersion": VERSION, "connectionType": "mind_page", "type": "send.result"}
    scope = None
    try:
        try:
            raw = from_json(data, allow_inf_nan=False)
        except ValueError as error:
            raise bad_request(f"The frame is not JSON in UTF-8: {error}.") from None
        request = parse(SendRequest, raw)
        scope = request.scope
        payload = await _send(core, await _as_send(core, user_id, request))
    except Exception as error:
        payload = _payload(SendResult.refused(None, as_refusal(error)))
    given = raw if isinstance(raw, dict) else {}
    ids = {name: given[name] if isinstance(given.get(name), str) else None for name in ("requestId", "sendRequestId")}
    return frame | ids | {"scope": scope, "payload": payload}


async def _as_send(core: Core, user_id: str, request: SendRequest) -> Send:
    payload, kind = request.payload, request.payload.content.get("kind")
    if request.scope.mind_user_id != user_id:
        raise bad_request("'scope.mindUserId' is not the token's user. Use that user's own tabwire serve.")
    if isinstance(kind, str) and kind != "text":
        if payload.reply_to_message_id or "replyToMessageId" in payload.content:
            raise bad_request("'replyToMessageId' goes only with text, at the top of 'payload'.")
        raise Refusal(
            Reason.SEND_NOT_SUPPORTED, "Only content of the kind 'text' can be sent here. Send files over HTTP."
        )
    if not (text := parse(TextContent, payload.content).text).strip():
        raise bad_request("'payload.content.text' is empty (or only white space).")
    scope = Scope(user_id=user_id, workspace_id=request.scope.workspace_id)
    session_id, profile = await core.addressee(
        scope, payload.conversation_id, request.scope.channel_account_id, request.send_request_id
    )
    fields = {
        "profile": profile,
        "sessionId": session_id,
        "sendRequestId": request.send_request_id,
        "text": text,
        "maxWaitSeconds": MAX_WAIT_SECONDS,
        "providerConversation": {"remoteConversationId": payload.conversation_id},
        "replyToMessageId": payload.reply_to_message_id,
    }
    return parse(Send, scope.model_dump() | fields)


async def _send(core: Core, send: Send) -> dict[str, Any]:
    answer = Answer()
    async with core.send(send) as events:
        async for result in events:
            answer.take(result)
    assert isinstance(result, SendResult)
    if result.status is not Status.CONFIRMED_SENT:
        return _payload(result)
    saved = [{"mediaType": image.media_type, "data": image.data} for image in saved_images(answer.images)]
    return _payload(result) | {
        "conversationId": result.remote_conversation_id,
        "sent": {
            "messageId": result.message_id,
            "content": {"kind": "text", "text": send.text},
            "replyToMessageId": send.reply_to_message_id,
        },
        "answer": {
            "messageId": result.reply_message_id,
            "content": {"kind": "text", "text": result.text},
            "thinking": result.thinking,
            "finish": result.finish,
            "media": saved + [{"url": item.url} for item in answer.images if item.url],
        },
    }


def _payload(result: SendResult) -> dict[str, Any]:
    return result.model_dump(include={"status", "reason", "message", "retry_after_seconds"})
