"""Who is let in: a program on this machine that has the token, and no web page of another origin."""

import re
import secrets

from starlette.requests import HTTPConnection
from starlette.types import ASGIApp, Receive, Scope, Send

from tabwire.hosts.http.completion.failures import Failure
from tabwire.hosts.http.delivery import error_response

# With any port, since a tunnel has its own. A name that an attacker's DNS can point here is never one of these.
_OWN_HOST = re.compile(r"(127\.0\.0\.1|localhost|\[::1\])(:\d{1,5})?", re.IGNORECASE)


class Guard:
    def __init__(self, app: ASGIApp, token: str) -> None:
        self._app = app
        self._token = token.encode()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        app = self._app
        if scope["type"] != "lifespan" and (failure := self._objection(connection := HTTPConnection(scope))):
            app = error_response(failure, connection, {"www-authenticate": "Bearer"} if failure.status == 401 else {})
        await app(scope, receive, send)

    def _objection(self, connection: HTTPConnection) -> Failure | None:
        headers = connection.headers
        host = headers.get("host", "")
        if not _OWN_HOST.fullmatch(host):
            return Failure(403, "foreign_host", "This server answers only as 127.0.0.1 or localhost. Use that name.")
        if any(origin != f"http://{host}" for origin in headers.getlist("origin")):
            return Failure(403, "foreign_origin", "Web pages may not call this server. Call it from a program.")
        scheme, _, token = headers.get("authorization", "").partition(" ")
        given = [token if scheme.lower() == "bearer" else "", headers.get("x-api-key", "")]
        if not scheme and connection.scope["type"] == "websocket":
            # The standard WebSocket client of JavaScript cannot set a header.
            given.append(connection.query_params.get("token", ""))
        if not any(secrets.compare_digest(one.strip().encode(), self._token) for one in given):
            advice = "Send the one that tabwire serve prints, as 'Authorization: Bearer' or 'x-api-key'."
            return Failure(401, "invalid_api_key", f"The token is missing or wrong. {advice}")
        return None
