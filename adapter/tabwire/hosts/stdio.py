"""The native dialect: JSON lines in, events out, and exactly one closing event for each request."""

import asyncio
import os
from collections.abc import Awaitable, Callable
from typing import Any, NamedTuple
from uuid import uuid4

from pydantic_core import from_json, to_json

from tabwire.contract import requests, results
from tabwire.contract.errors import Reason, Refusal
from tabwire.contract.events import Emit, Error, Event, SendResult, Status
from tabwire.contract.requests import MAX_REQUEST_BYTES, RequestLine, Send, parse
from tabwire.contract.validation import Model, nearest
from tabwire.core.service import Core, as_refusal
from tabwire.hosts.link import Link

DAEMON_DIED = "The daemon stopped before it could answer."


class Method(NamedTuple):
    params: type[Model]
    result: type[results.Result]
    call: Callable[[Core, Any, Emit], Awaitable[Event]]


METHODS = {
    "cancel": Method(requests.Cancel, results.Cancelled, lambda core, request, _: core.cancel(request)),
    "queue": Method(requests.Scope, results.Queue, lambda core, request, _: core.queue(request)),
    "sessions": Method(requests.ListSessions, results.Sessions, lambda core, request, _: core.sessions(request)),
    "history": Method(requests.ReadHistory, results.History, lambda core, request, _: core.history(request)),
    "search": Method(requests.Search, results.Matches, lambda core, request, _: core.search(request)),
    "rebind": Method(requests.Rebind, results.Sessions, lambda core, request, _: core.rebind(request)),
    "audit": Method(requests.Page, results.Audit, lambda core, request, _: core.audit(request)),
    "deleteSession": Method(requests.DeleteSession, results.Sessions, Core.delete_session),
    "deleteSessions": Method(requests.DeleteSessions, results.Sessions, Core.delete_sessions),
    "deleteConversation": Method(requests.DeleteConversation, results.Sessions, Core.delete_conversation),
    "retryDeletes": Method(requests.Scope, results.Sessions, Core.retry_deletes),
    "models": Method(requests.ProfileRef, results.Modes, lambda core, request, _: core.modes(request)),
    "warm": Method(requests.Warm, results.Result, lambda core, request, _: core.warm(request)),
    "status": Method(requests.Scope, results.DaemonStatus, lambda core, request, _: core.status()),
}


class Unreadable(NamedTuple):
    """A line that is refused, with what could be made out of its id."""

    id: str | int | None
    closing: Event


class Call(NamedTuple):
    id: str | int
    method: str
    params: Model


def encode(request_id: str | int | None, event: Event) -> bytes:
    return b'{"id":%b,"event":"%b","data":%b}' % (
        to_json(request_id),
        event.event.encode(),
        event.__pydantic_serializer__.to_json(event),
    )


def read_line(line: bytes | None) -> Call | Unreadable:
    """Never raises."""
    raw: Any = None
    try:
        if line is None:
            raise Refusal(Reason.INVALID_REQUEST, f"A request line can have at most {MAX_REQUEST_BYTES:,} bytes.")
        try:
            raw = from_json(line, allow_inf_nan=False)
        except ValueError as error:
            raise Refusal(Reason.INVALID_REQUEST, f"The line is not JSON in UTF-8: {error}.") from None
        request = parse(RequestLine, raw)
        if request.method != "send" and request.method not in METHODS:
            hint = nearest(request.method, ["send", *METHODS])
            raise Refusal(Reason.INVALID_REQUEST, f"There is no method '{request.method[:80]}': {hint}")
        model = Send if request.method == "send" else METHODS[request.method].params
        return Call(request.id, request.method, parse(model, request.params))
    except Refusal as refusal:
        fields = raw if isinstance(raw, dict) else {}
        request_id = fields.get("id") if type(fields.get("id")) in (str, int) else None
        if fields.get("method") != "send":
            return Unreadable(request_id, Error(reason=refusal.reason, message=refusal.message))
        given = fields["params"].get("sendRequestId") if isinstance(fields.get("params"), dict) else None
        return Unreadable(request_id, SendResult.refused(given if isinstance(given, str) else None, refusal))


async def serve(core: Core, link: Link) -> int:
    async with asyncio.TaskGroup() as in_flight:
        async for line in link.lines():
            request = read_line(line)
            if isinstance(request, Unreadable):
                link.write(encode(request.id, request.closing))
                await link.drain()
            elif isinstance(request.params, Send):
                in_flight.create_task(_send(core, link, request.id, request.params))
            else:
                in_flight.create_task(_call(core, link, request))
    return 0


async def _send(core: Core, link: Link, line_id: str | int, request: Send) -> None:
    key = request.send_request_id or str(uuid4())
    unknown = SendResult(
        send_request_id=key,
        status=Status.DELIVERY_UNKNOWN,
        reason=Reason.INTERRUPTED,
        message=f"{DAEMON_DIED} Repeating the request with the id {key} finds out, and never sends it twice.",
    )
    close = link.promise(encode(line_id, unknown))
    sending = core.send(_completed(request, key, link.options["cwd"]))
    # Its attachments must not stay in memory during the wait.
    del request
    async with link.while_present(), sending as events:
        async for event in events:
            (close if isinstance(event, SendResult) else link.write)(encode(line_id, event))
            await link.drain()


def _completed(request: Send, key: str, cwd: str) -> Send:
    """The daemon does not share the caller's working directory."""
    files = [
        file.model_copy(update={"path": os.path.join(cwd, file.path)}) if file.path else file
        for file in request.attachments
    ]
    fresh = request.first_attempt or not request.send_request_id
    filled = {"attachments": files, "send_request_id": key, "first_attempt": fresh, "client": request.client or "stdio"}
    return request.model_copy(update=filled)


async def _call(core: Core, link: Link, call: Call) -> None:
    close = link.promise(encode(call.id, Error(reason=Reason.INTERRUPTED, message=f"{DAEMON_DIED} Try again.")))
    try:
        closing = await METHODS[call.method].call(core, call.params, lambda event: link.write(encode(call.id, event)))
    except Exception as error:
        refusal = as_refusal(error)
        closing = Error(reason=refusal.reason, message=refusal.message)
    close(encode(call.id, closing))
