"""The routes."""

import asyncio
from collections.abc import Awaitable, Callable
from functools import partial

from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.middleware import Middleware
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response
from starlette.routing import Route, WebSocketRoute

from tabwire.contract.requests import Scope, parse
from tabwire.core.service import Core, as_refusal
from tabwire.hosts.web import chat, records, responses, websocket
from tabwire.hosts.web.failures import Failure
from tabwire.hosts.web.guard import Guard
from tabwire.hosts.web.unread import UnreadBodies

Handler = Callable[[Core, Scope, Request], Awaitable[Response]]

ROUTES: list[tuple[str, str, Handler]] = [
    ("POST", "/v1/chat/completions", chat.create),
    ("POST", "/v1/responses", responses.create),
    ("GET", "/v1/models", records.models),
    ("GET", "/v1/models/{model:path}", records.model),
    ("GET", "/v1/sessions", records.sessions),
    ("GET", "/v1/sessions/{session:path}", records.history),
    ("DELETE", "/v1/sessions/{session:path}", records.delete),
]


def application(core: Core, user_id: str, token: str, closing: asyncio.Event) -> Starlette:
    async def handle(handler: Handler, request: Request) -> Response:
        try:
            scope = parse(Scope, {"userId": user_id, "workspaceId": request.headers.get("x-workspace-id")})
            return await handler(core, scope, request)
        except Failure as failure:
            return failure.response()
        except ClientDisconnect:
            return Response(status_code=400)
        except Exception as error:
            return Failure.of_refusal(as_refusal(error)).response()

    return Starlette(
        routes=[
            *(Route(path, partial(handle, handler), methods=[method]) for method, path, handler in ROUTES),
            WebSocketRoute("/ws", partial(websocket.converse, core, user_id, closing)),
        ],
        middleware=[Middleware(UnreadBodies), Middleware(Guard, token)],
        exception_handlers={HTTPException: _no_such_route},
    )


async def _no_such_route(request: Request, error: Exception) -> Response:
    assert isinstance(error, HTTPException)
    known = ", ".join(f"{method} {path.replace(':path', '')}" for method, path, _ in ROUTES)
    message = f"There is no {request.method} {request.url.path[:200]}. This server has {known}."
    return Failure(error.status_code, "unknown_url", message, headers=error.headers).response()
