"""Who is let in: a program on this machine that has the token, and no web page of another origin."""

import re
import secrets

from starlette.requests import HTTPConnection
from starlette.types import ASGIApp, Receive, Scope, Send

from tabwire.hosts.web.failures import Failure

# With any port, since a tunnel has its own. A name that an attacker's DNS can point here is never one of these.
_OWN_HOST = re.compile(r"(127\.0\.0\.1|localhost|\[::1\])(:\d{1,5})?", re.IGNORECASE)


class Guard:
    def __init__(self, app: ASGIApp, token: str) -> None:
        self._app = app
        self._token = token.encode()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        failure = None if scope["type"] == "lifespan" else self._objection(HTTPConnection(scope))
        await (failure.response() if failure else self._app)(scope, receive, send)

    def _objection(self, connection: HTTPConnection) -> Failure | None:
        headers = connection.headers
        host = headers.get("host", "")
        if not _OWN_HOST.fullmatch(host):
            return Failure(403, "foreign_host", "This server answers only as 127.0.0.1 or localhost. Use that name.")
        if any(origin != f"http://{host}" for origin in headers.getlist("origin")):
            return Failure(403, "foreign_origin", "Web pages may not call this server. Call it from a program.")
        scheme, _, token = headers.get("authorization", "").partition(" ")
        if not scheme and connection.scope["type"] == "websocket":
            # The standard WebSocket client of JavaScript cannot set a header.
            scheme, token = "bearer", connection.query_params.get("token", "")
        if scheme.lower() != "bearer" or not secrets.compare_digest(token.strip().encode(), self._token):
            return Failure(
                401,
                "invalid_api_key",
                "The token is missing or wrong. Send the one that tabwire serve prints, as 'Authorization: Bearer'.",
                headers={"www-authenticate": "Bearer"},
            )
        return None
