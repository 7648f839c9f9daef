"""ACP's methods. The SDK passes a request's `_meta` as keyword arguments, beside its other fields."""

import asyncio
from dataclasses import dataclass
from typing import Any, Literal
from uuid import uuid4

from acp import PROTOCOL_VERSION, Client, RequestError, schema

from tabwire.contract.errors import Reason
from tabwire.contract.events import Event, Finish, SendResult, Status, TextDelta
from tabwire.contract.requests import Cancel, DeleteConversation, ReadHistory, Scope, Send, parse
from tabwire.core.service import Core
from tabwire.hosts.acp.content import flatten
from tabwire.hosts.acp.errors import NOT_TO_BE_RETRIED, answered, error
from tabwire.hosts.acp.scopes import names_a_scope, scope_in, session_in
from tabwire.hosts.acp.updates import Updates
from tabwire.hosts.clients.titles import title_for_prompt
from tabwire.hosts.link import Link
from tabwire.version import VERSION

_SEND_META = ("sendRequestId", "providerConversation", "replyToMessageId", "mode", "maxWaitSeconds", "temporary")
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
    def __init__(self, core: Core, link: Link) -> None:
        self._core = core
        self._link = link
        self._options = link.options
        self._sessions = core.reservations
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
        ref = session_in(str(uuid4()), meta, self._options)
        await self._sessions.reserve(ref, self._options["profile"], cwd, unclaimed=not names_a_scope(meta))
        return schema.NewSessionResponse(session_id=ref.session_id)

    @answered
    async def load_session(self, /, session_id: str, **meta: Any) -> None:
        found, updates = (
            await self._sessions.get(session_in(session_id, meta, self._options)),
            Updates(self._client, session_id),
        )
        for message in (await self._core.history(ReadHistory(**dict(found.ref)))).messages:
            await updates.replay(message)

    @answered
    async def resume_session(self, /, session_id: str, **meta: Any) -> schema.ResumeSessionResponse:
        await self._sessions.get(session_in(session_id, meta, self._options))
        return schema.ResumeSessionResponse()

    @answered
    async def list_sessions(self, /, cwd: str | None, **meta: Any) -> schema.ListSessionsResponse:
        found = await self._sessions.listing(parse(Scope, scope_in(meta, self._options)), self._options["profile"])
        rows = [
            schema.SessionInfo(
                session_id=one.ref.session_id,
                cwd=one.cwd or self._options["cwd"],
                title=one.title,
                updated_at=one.updated_at,
            )
            for one in found
        ]
        return schema.ListSessionsResponse(sessions=[row for row in rows if cwd in (None, row.cwd)])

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
        rows = (await self._sessions.delete(session_in(session_id, meta, self._options), heard.append)).sessions
        await self._tell(session_id, heard)
        return schema.DeleteSessionResponse(field_meta={"sessions": [row.model_dump(mode="json") for row in rows]})

    @answered
    async def ext_method(self, method: str, params: dict[str, Any]) -> dict[str, Any]:
        if method != "deleteConversation":
            raise RequestError.method_not_found(f"_{method}")
        meta, heard = params.pop("_meta", None), list[Event]()
        request = parse(DeleteConversation, scope_in(meta if isinstance(meta, dict) else {}, self._options) | params)
        deleted = await self._core.delete_conversation(request, heard.append)
        await self._tell(next((row.session_id for row in deleted.sessions), None), heard)
        return deleted.model_dump(mode="json")

    @answered
    async def _converse(self, running: _Prompt, blocks: list[object], meta: dict[str, Any]) -> schema.PromptResponse:
        text, files = flatten(blocks)
        updates = Updates(self._client, running.session_id)
        if title := title_for_prompt(self._client_name, text):
            await updates.show(TextDelta(text=title))
            return schema.PromptResponse(stop_reason="end_turn")
        made, wanted = (session_in(running.session_id, named, self._options) for named in ({}, meta))
        found, (_, colon, mode) = await self._sessions.claim(made, wanted), self._options["profile"].partition(":")
        fields: dict[str, object] = {
            "profile": found.profile + colon + mode,
            "text": text,
            "attachments": files,
            "acpSessionId": running.session_id,
        }
        given = {key: meta[key] for key in _SEND_META if meta.get(key) is not None}
        fields |= {"sendRequestId": str(uuid4()), "firstAttempt": "sendRequestId" not in given, "client": "acp"}
        send = parse(Send, found.ref.model_dump() | fields | given)
        if running.cancelled:
            return schema.PromptResponse(stop_reason="cancelled")
        running.cancel = Cancel.model_validate(send.model_dump(include={"send_request_id", *Scope.model_fields}))
        async with self._link.while_present(), self._core.send(send) as events:
            async for event in events:
                await updates.show(event)
                if isinstance(event, SendResult):
                    return _response(event, cancelled=running.cancelled)
        return schema.PromptResponse(stop_reason="cancelled")

    @answered
    async def _stop(self, prompts: list[_Prompt]) -> None:
        for running in prompts:
            running.cancelled = True
        await asyncio.gather(*(self._core.cancel(running.cancel) for running in prompts if running.cancel))

    async def _tell(self, session_id: str | None, events: list[Event]) -> None:
        for event in events:
            await Updates(self._client, session_id).show(event)


def _response(result: SendResult, *, cancelled: bool) -> schema.PromptResponse:
    outcome = result.model_dump(mode="json", exclude={"text", "thinking"})
    if stop_reason := "cancelled" if cancelled else _STOP_REASONS.get(result.finish):
        return schema.PromptResponse(stop_reason=stop_reason, field_meta=outcome)
    code = None if result.status is Status.REJECTED_BEFORE_SEND else NOT_TO_BE_RETRIED
    raise error(result.reason or Reason.SITE_ERROR, result.message or "The site gave no answer.", outcome, code)
