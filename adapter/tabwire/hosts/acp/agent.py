"""ACP's methods. The SDK passes a request's `_meta` as keyword arguments, beside its other fields."""

import asyncio
from dataclasses import dataclass
from typing import Any, Literal
from uuid import uuid4

from acp import PROTOCOL_VERSION, Client, RequestError, schema

from tabwire.contract.errors import Reason
from tabwire.contract.events import Event, Finish, SendResult, Status, TextDelta, Title
from tabwire.contract.requests import Cancel, DeleteConversation, Send, parse
from tabwire.core.service import Core
from tabwire.hosts.acp.content import answer_to_title_call, flatten, title_of
from tabwire.hosts.acp.errors import NOT_TO_BE_RETRIED, answered, error
from tabwire.hosts.acp.sessions import Sessions
from tabwire.hosts.acp.updates import Updates
from tabwire.version import VERSION

_SEND_META = ("sendRequestId", "providerConversation", "replyToMessageId", "mode")
_STOP_REASONS: dict[Finish | None, Literal["end_turn", "cancelled", "refusal"]] = {
    Finish.COMPLETE: "end_turn",
    Finish.CANCELLED: "cancelled",
    Finish.FILTERED: "refusal",
}
_CAPABILITIES = {
    "loadSession": True,
    "promptCapabilities": {"image": True, "embeddedContext": True},
    "sessionCapabilities": {"list": {}, "resume": {}, "close": {}, "delete": {}},
    "_meta": {"tabwire": {"methods": ["_deleteConversation"]}},
}


@dataclass(eq=False)
class _Prompt:
    session_id: str
    cancelled: bool = False
    # Set once the core has the turn.
    cancel: Cancel | None = None


class Agent:
    def __init__(self, core: Core, options: dict[str, Any]) -> None:
        self._core = core
        self._sessions = Sessions(core, options)
        self._prompts: set[_Prompt] = set()
        self._client_name: str | None = None

    def on_connect(self, client: Client) -> None:
        self._client = client

    async def initialize(self, /, client_info: schema.Implementation | None, **_: Any) -> schema.InitializeResponse:
        self._client_name = client_info.name if client_info else None
        return schema.InitializeResponse(
            protocol_version=PROTOCOL_VERSION,
            agent_capabilities=schema.AgentCapabilities.model_validate(_CAPABILITIES),
            agent_info=schema.Implementation(name="tabwire", version=VERSION),
            auth_methods=[],
        )

    @answered
    async def new_session(self, /, cwd: str, **meta: Any) -> schema.NewSessionResponse:
        return schema.NewSessionResponse(session_id=await self._sessions.create(cwd, meta))

    @answered
    async def load_session(self, /, session_id: str, **meta: Any) -> None:
        found, updates = await self._sessions.get(session_id, meta), Updates(self._client, session_id)
        for message in (await self._core.sessions.history(found.ref)).messages:
            await updates.replay(message)

    @answered
    async def resume_session(self, /, session_id: str, **meta: Any) -> schema.ResumeSessionResponse:
        await self._sessions.get(session_id, meta)
        return schema.ResumeSessionResponse()

    @answered
    async def list_sessions(self, /, cwd: str | None, **meta: Any) -> schema.ListSessionsResponse:
        return schema.ListSessionsResponse(sessions=await self._sessions.listing(cwd, meta))

    async def prompt(self, /, session_id: str, prompt: list[object], **meta: Any) -> schema.PromptResponse:
        # Noted before the first wait, so that a cancel on the very next line finds it.
        self._prompts.add(running := _Prompt(session_id))
        work = asyncio.create_task(self._converse(running, prompt, meta))
        try:
            return await asyncio.shield(work)
        except asyncio.CancelledError:
            await self._stop([running])
            return await work
        finally:
            self._prompts.remove(running)

    async def cancel(self, /, session_id: str, **_: Any) -> None:
        await self._stop([running for running in self._prompts if running.session_id == session_id])

    async def close_session(self, /, session_id: str, **_: Any) -> None:
        """Closing only stops what is running. The session and its conversation stay."""
        await self.cancel(session_id)

    @answered
    async def delete_session(self, /, session_id: str, **meta: Any) -> schema.DeleteSessionResponse:
        heard: list[Event] = []
        rows = await self._sessions.delete(session_id, meta, heard.append)
        await self._tell(session_id, heard)
        return schema.DeleteSessionResponse(field_meta={"sessions": [row.model_dump(mode="json") for row in rows]})

    @answered
    async def ext_method(self, method: str, params: dict[str, Any]) -> dict[str, Any]:
        if method != "deleteConversation":
            raise RequestError.method_not_found(f"_{method}")
        meta, heard = params.pop("_meta", None), list[Event]()
        request = parse(DeleteConversation, self._sessions.scope(meta if isinstance(meta, dict) else {}) | params)
        deleted = await self._core.deletes.conversation(request, heard.append)
        await self._tell(next((row.session_id for row in deleted.sessions), None), heard)
        return deleted.model_dump(mode="json")

    @answered
    async def _converse(self, running: _Prompt, blocks: list[object], meta: dict[str, Any]) -> schema.PromptResponse:
        text, files = flatten(blocks)
        updates = Updates(self._client, running.session_id)
        if title := answer_to_title_call(self._client_name, text):
            await updates.show(TextDelta(text=title))
            return schema.PromptResponse(stop_reason="end_turn")
        found = await self._sessions.for_prompt(running.session_id, meta, title_of(text))
        fields = {"profile": found.profile, "text": text, "attachments": files, "acpSessionId": running.session_id}
        given = {key: meta[key] for key in _SEND_META if meta.get(key) is not None}
        send = parse(Send, found.ref.model_dump() | fields | {"sendRequestId": str(uuid4())} | given)
        if running.cancelled:
            return schema.PromptResponse(stop_reason="cancelled")
        running.cancel = Cancel.model_validate(send.model_dump(include=set(Cancel.model_fields)))
        async for event in self._core.turns.send(send):
            await updates.show(event)
            if isinstance(event, Title):
                await self._sessions.entitle(found, event.text)
        assert isinstance(event, SendResult)
        return _response(event, cancelled=running.cancelled)

    @answered
    async def _stop(self, prompts: list[_Prompt]) -> None:
        for running in prompts:
            running.cancelled = True
        await asyncio.gather(*(self._core.turns.cancel(running.cancel) for running in prompts if running.cancel))

    async def _tell(self, session_id: str | None, events: list[Event]) -> None:
        for event in events:
            await Updates(self._client, session_id).show(event)


def _response(result: SendResult, *, cancelled: bool) -> schema.PromptResponse:
    outcome = result.model_dump(mode="json", exclude={"text", "thinking"})
    if stop_reason := "cancelled" if cancelled else _STOP_REASONS.get(result.finish):
        return schema.PromptResponse(stop_reason=stop_reason, field_meta=outcome)
    code = None if result.status is Status.REJECTED_BEFORE_SEND else NOT_TO_BE_RETRIED
    raise error(result.reason or Reason.SITE_ERROR, result.message or "The site gave no answer.", outcome, code)
