"""The routes."""

import asyncio
from collections.abc import Awaitable, Callable, Mapping
from contextlib import AsyncExitStack
from functools import partial

from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.middleware import Middleware
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response
from starlette.routing import Route, WebSocketRoute

from tabwire.contract.requests import Scope, parse
from tabwire.core.service import Core, as_refusal
from tabwire.hosts.clients.recognising import as_meant
from tabwire.hosts.http import records, websocket
from tabwire.hosts.http.auth import Guard
from tabwire.hosts.http.body import Bodies, RawBody
from tabwire.hosts.http.chat import request as chat
from tabwire.hosts.http.completion.completion import Completion
from tabwire.hosts.http.completion.failures import Failure
from tabwire.hosts.http.completion.models import profile_of
from tabwire.hosts.http.completion.question import Question
from tabwire.hosts.http.delivery import Delivery, error_response, json_response
from tabwire.hosts.http.images import request as images
from tabwire.hosts.http.messages import request as messages
from tabwire.hosts.http.output import Output
from tabwire.hosts.http.responses import request as responses
from tabwire.hosts.http.unread import UnreadBodies

type Handler = Callable[[Core, Scope, Request], Awaitable[Response]]
# All that an API is: from a body and its headers to a question, and the way to put its answer.
type Translator = Callable[[RawBody, Mapping[str, str]], tuple[Question, Output]]


async def _complete(translate: Translator, core: Core, scope: Scope, request: Request) -> Response:
    async with AsyncExitStack() as closing:
        async with request.app.state.bodies.read(request, translate, closing) as (question, output):
            question = await as_meant(core, question, scope, request.headers, profile_of(core, question.model))
            delivery = Delivery(Completion(core, question), output, stream=question.stream)
            await delivery.admit(closing)
        return delivery


async def _count_tokens(core: Core, scope: Scope, request: Request) -> Response:
    async with AsyncExitStack() as closing, request.app.state.bodies.read(request, messages.translate, closing) as read:
        question, _ = read
        profile_of(core, question.model)
        return json_response({"input_tokens": question.tokens()})


ROUTES: list[tuple[str, str, Handler]] = [
    ("POST", "/v1/chat/completions", partial(_complete, chat.translate)),
    ("POST", "/v1/responses", partial(_complete, responses.translate)),
    ("POST", "/v1/messages", partial(_complete, messages.translate)),
    ("POST", "/v1/messages/count_tokens", _count_tokens),
    ("POST", "/v1/images/generations", partial(_complete, images.generation)),
    ("POST", "/v1/images/edits", partial(_complete, images.edit)),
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
        except ClientDisconnect:
            return Response(status_code=400)
        except Exception as error:
            return error_response(
                error if isinstance(error, Failure) else Failure.of_refusal(as_refusal(error)), request
            )

    app = Starlette(
        routes=[
            *(Route(path, partial(handle, handler), methods=[method]) for method, path, handler in ROUTES),
            WebSocketRoute("/ws", partial(websocket.converse, core, user_id, closing)),
        ],
        middleware=[Middleware(UnreadBodies), Middleware(Guard, token)],
        exception_handlers={HTTPException: _no_such_route},
    )
    app.state.bodies = Bodies(core.home)
    return app


async def _no_such_route(request: Request, error: Exception) -> Response:
    assert isinstance(error, HTTPException)
    known = ", ".join(f"{method} {path.replace(':path', '')}" for method, path, _ in ROUTES)
    message = f"There is no {request.method} {request.url.path[:200]}. This server has {known}."
    return error_response(Failure(error.status_code, "unknown_url", message), request, error.headers)
