"""Who is let in: the one browser that first brings the token, from this machine's own loopback names."""

import re
import secrets

from starlette.requests import HTTPConnection
from starlette.responses import PlainTextResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Receive, Scope, Send

# Any port, since a tunnel's near end need not have ours.
_LOOPBACK_HOST = re.compile(r"(127\.0\.0\.1|localhost|\[::1\])(:\d+)?")
_COOKIE = "tabwire-sign-in"


class Door:
    """The token buys a secret path and a cookie, and both are needed from then on.

    A cookie alone would also go to whoever listens on another loopback port, and a path alone stays in the history.
    """

    def __init__(self, app: ASGIApp, path: str) -> None:
        self.token = secrets.token_urlsafe(24)
        self._app = app
        self._path = path
        self._cookie: str | None = None

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan" or self._admits(caller := HTTPConnection(scope)):
            await self._app(scope, receive, send)
        elif scope["type"] == "websocket":
            await send({"type": "websocket.close"})
        else:
            refusal = PlainTextResponse("This needs the link that tabwire login printed, which opens once.", 403)
            await (self._exchange(caller) or refusal)(scope, receive, send)

    def _admits(self, caller: HTTPConnection) -> bool:
        inside = _same(caller.scope["path"][: len(self._path)], self._path)
        return inside and _same(caller.cookies.get(_COOKIE), self._cookie) and _is_our_own(caller)

    def _exchange(self, caller: HTTPConnection) -> Response | None:
        opens = caller.scope["method"] == "GET" and _same(caller.query_params.get("token"), self.token)
        if self._cookie or not opens or not _is_our_own(caller):
            return None
        self._cookie = secrets.token_urlsafe(24)
        response = RedirectResponse(f"{self._path}/", 303, {"cache-control": "no-store"})
        response.set_cookie(_COOKIE, self._cookie, path=self._path, httponly=True)
        return response


def _is_our_own(caller: HTTPConnection) -> bool:
    host = caller.headers.get("host", "")
    # A browser names no origin when it only fetches a page, and always names one otherwise.
    unnamed = f"http://{host}" if caller.scope.get("method") == "GET" else None
    return bool(_LOOPBACK_HOST.fullmatch(host)) and caller.headers.get("origin", unnamed) == f"http://{host}"


def _same(given: str | None, secret: str | None) -> bool:
    return given is not None and secret is not None and secrets.compare_digest(given.encode(), secret.encode())
