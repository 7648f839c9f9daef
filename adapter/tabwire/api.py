"""The Python API: a typed client of the daemon's socket, which it starts if need be."""

import asyncio
import os
from collections.abc import AsyncIterator, Sequence
from contextlib import suppress
from itertools import count
from typing import Any, Self, TypedDict, Unpack
from uuid import uuid4

from pydantic_core import from_json, to_json

from tabwire.contract import results
from tabwire.contract.errors import Reason
from tabwire.contract.events import EVENTS, Error, Event, SendResult, Status
from tabwire.contract.frames import Frames
from tabwire.contract.requests import MAX_REQUEST_BYTES, Attachment
from tabwire.contract.results import AuditEntry, DaemonStatus, History, Mode, SessionInfo
from tabwire.home import find_home
from tabwire.ipc.client import DaemonUnavailable, dial
from tabwire.system.streams import open_streams

_LONGEST_LINE = 2**30
_Inbox = asyncio.Queue[dict[str, Any] | None]


class TabwireError(Exception):
    """A method other than a send failed. A send never raises: its result says what happened."""

    def __init__(self, reason: Reason, message: str) -> None:
        super().__init__(message)
        self.reason = reason


class SendOptions(TypedDict, total=False):
    request_id: str | None
    conversation_id: str | None
    reply_to: str | None
    system: str | None
    mode: str | None
    max_wait: float | None
    temporary: bool
    attachments: Sequence[str | os.PathLike[str] | Attachment]


class Tabwire:
    """Acts as one user, optionally within one workspace. Calls can run concurrently."""

    def __init__(
        self,
        home: str | os.PathLike[str] | None = None,
        *,
        user: str = "local",
        workspace: str | None = None,
        client: str = "python",
    ) -> None:
        self._home = find_home(home)
        self._scope = {"userId": user, "workspaceId": workspace}
        self._client = client
        self._ids = count()
        self._connecting = asyncio.Lock()
        self._writer: asyncio.StreamWriter | None = None
        self._reading: asyncio.Task[None] | None = None
        self._inboxes: dict[int, _Inbox] = {}
        self._closed = False

    async def __aenter__(self) -> Self:
        self._closed = False
        await self._connected()
        return self

    async def __aexit__(self, *_: object) -> None:
        self._closed = True
        if self._reading:
            self._reading.cancel()
            await asyncio.wait([self._reading])
        # A task that is cancelled before its first step never gets to close it.
        if writer := self._writer:
            self._writer = None
            writer.close()

    async def ask(self, profile: str, text: str, *, session: str, **options: Unpack[SendOptions]) -> SendResult:
        """Send one message, and wait for the whole answer."""
        async for event in self.stream(profile, text, session=session, **options):
            last = event
        assert isinstance(last, SendResult)
        return last

    async def stream(
        self, profile: str, text: str, *, session: str, **options: Unpack[SendOptions]
    ) -> AsyncIterator[Event]:
        """Send one message. The last event is a `SendResult`. Leaving early drops it only if it is unreleased."""
        if unknown := options.keys() - SendOptions.__optional_keys__:
            raise TypeError(f"unknown option: {', '.join(unknown)}")
        key, conversation = options.get("request_id") or str(uuid4()), options.get("conversation_id")
        params = {
            "profile": profile,
            "text": text,
            "sessionId": session,
            "sendRequestId": key,
            "providerConversation": {"remoteConversationId": conversation} if conversation is not None else None,
            "replyToMessageId": options.get("reply_to"),
            "system": options.get("system"),
            "mode": options.get("mode"),
            "firstAttempt": not options.get("request_id"),
            "maxWaitSeconds": options.get("max_wait"),
            "temporary": options.get("temporary", False),
            "client": self._client,
            "attachments": [
                file if isinstance(file, Attachment) else os.path.abspath(file)
                for file in options.get("attachments", ())
            ],
        }
        ended = False
        try:
            async for message in self._request("send", params):
                ended = message["event"] == SendResult.event
                yield EVENTS[message["event"]].model_validate(message["data"])
        except asyncio.CancelledError, GeneratorExit:
            if self._writer and not ended:
                self._writer.write(self._line("cancel", {"sendRequestId": key, "leaving": True})[1])
            raise
        except TabwireError as error:
            if self._closed and error.reason is Reason.INVALID_REQUEST:
                raise
            status = Status.DELIVERY_UNKNOWN if error.reason is Reason.INTERRUPTED else Status.REJECTED_BEFORE_SEND
            yield SendResult(send_request_id=key, status=status, reason=error.reason, message=str(error))

    async def cancel(self, request_id: str) -> bool:
        return (await self._call(results.Cancelled, "cancel", sendRequestId=request_id)).cancelled

    async def cancel_all(self) -> list[str]:
        """The ids of the turns that were waiting or running."""
        return list((await self._call(results.Cancelled, "cancel", all=True)).send_request_ids or ())

    async def queue(self) -> list[results.QueuedTurn]:
        return (await self._call(results.Queue, "queue")).turns

    async def sessions(self, *, all: bool = False, limit: int | None = None) -> list[SessionInfo]:
        return (await self._call(results.Sessions, "sessions", all=all, limit=limit)).sessions

    async def search(self, text: str, *, limit: int | None = None) -> list[results.Match]:
        return (await self._call(results.Matches, "search", text=text, limit=limit)).matches

    async def history(self, session: str) -> History:
        return await self._call(History, "history", sessionId=session)

    async def rebind(self, session: str, to: str | None = None) -> list[SessionInfo]:
        """Go on in the conversation `to`, or in a fresh one."""
        return (await self._call(results.Sessions, "rebind", sessionId=session, remoteConversationId=to)).sessions

    async def delete(self, session: str, *, adopted: bool = False) -> list[SessionInfo]:
        """Returns after the first remote attempt; each row's status says how that went."""
        return (await self._call(results.Sessions, "deleteSession", sessionId=session, deleteAdopted=adopted)).sessions

    async def delete_conversation(self, provider: str, conversation_id: str) -> list[SessionInfo]:
        params = {"provider": provider, "remoteConversationId": conversation_id}
        return (await self._call(results.Sessions, "deleteConversation", **params)).sessions

    async def retry_deletes(self) -> list[SessionInfo]:
        return (await self._call(results.Sessions, "retryDeletes")).sessions

    async def audit(self) -> list[AuditEntry]:
        return (await self._call(results.Audit, "audit")).entries

    async def models(self, profile: str) -> list[Mode]:
        return (await self._call(results.Modes, "models", profile=profile)).models

    async def warm(self, profile: str, session: str | None = None) -> None:
        """Start loading the page that the next message will need. It sends nothing, and does not wait."""
        await self._call(results.Result, "warm", profile=profile, sessionId=session)

    async def status(self) -> DaemonStatus:
        return await self._call(DaemonStatus, "status")

    async def _call[R: results.Result](self, kind: type[R], method: str, **params: object) -> R:
        async for message in self._request(method, params):
            last = message
        if last["event"] == Error.event:
            error = Error.model_validate(last["data"])
            raise TabwireError(error.reason, error.message)
        return kind.model_validate(last["data"])

    def _line(self, method: str, params: dict[str, Any]) -> tuple[int, bytes]:
        number = next(self._ids)
        try:
            line = to_json({"id": number, "method": method, "params": self._scope | params})
        except ValueError:
            raise TabwireError(Reason.INVALID_REQUEST, "The request holds text that is not valid Unicode.") from None
        if len(line) > MAX_REQUEST_BYTES:
            raise TabwireError(Reason.INVALID_REQUEST, f"A request can have at most {MAX_REQUEST_BYTES:,} bytes.")
        return number, line + b"\n"

    async def _request(self, method: str, params: dict[str, Any]) -> AsyncIterator[dict[str, Any]]:
        number, line = self._line(method, params)
        writer = await self._connected()
        self._inboxes[number] = inbox = _Inbox()
        try:
            writer.write(line)
            while message := await inbox.get():
                yield message
                if message["event"] in (SendResult.event, results.Result.event, Error.event):
                    return
            raise TabwireError(Reason.INTERRUPTED, "The daemon stopped before it could answer. Try again.")
        finally:
            self._inboxes.pop(number, None)

    async def _connected(self) -> asyncio.StreamWriter:
        async with self._connecting:
            if self._closed:
                raise TabwireError(Reason.INVALID_REQUEST, "This Tabwire is closed. Use it inside its 'async with'.")
            if not self._writer:
                try:
                    connection = await asyncio.to_thread(dial, self._home, "stdio", {"cwd": os.getcwd()})
                except DaemonUnavailable as error:
                    raise TabwireError(Reason.STORAGE_ERROR, str(error)) from None
                assert connection
                reader, self._writer = await open_streams(connection, _LONGEST_LINE)
                self._reading = asyncio.create_task(self._read(reader, self._writer))
            return self._writer

    async def _read(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        frames = Frames()
        try:
            with suppress(ConnectionError):
                async for frame in reader:
                    self._deliver(frames.take(frame))
        finally:
            self._writer = None
            writer.close()
            for line in frames.promised.values():
                self._deliver(line)
            for inbox in self._inboxes.values():
                inbox.put_nowait(None)

    def _deliver(self, line: bytes | None) -> None:
        if line and (inbox := self._inboxes.get((message := from_json(line))["id"])):
            inbox.put_nowait(message)
