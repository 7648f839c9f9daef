"""Models and sessions."""

from starlette.requests import Request
from starlette.responses import Response

from tabwire.contract.requests import DeleteSession, ListSessions, ReadHistory, Scope, SessionRef, parse
from tabwire.core.service import Core
from tabwire.hosts.http.completion.models import modes_of, profile_of
from tabwire.hosts.http.delivery import json_response
from tabwire.sites.catalog import SITES


async def models(core: Core, scope: Scope, request: Request) -> Response:
    listed = []
    for account in (await core.status()).accounts:
        modes = await modes_of(core, core.profile(account.profile), may_ask=account.login == "signed_in")
        listed.append(_model(core, account.profile))
        listed += [_model(core, f"{account.profile}:{mode.id}", f"{account.profile}: {mode.title}") for mode in modes]
    ends = {"first_id": listed[0]["id"], "last_id": listed[-1]["id"]} if listed else {}
    return json_response({"object": "list", "data": listed, "has_more": False} | ends)


async def model(core: Core, scope: Scope, request: Request) -> Response:
    return json_response(_model(core, request.path_params["model"]))


async def sessions(core: Core, scope: Scope, request: Request) -> Response:
    listing = await core.sessions(ListSessions(all=_flag(request, "all"), **dict(scope)))
    return json_response({"object": "list", "data": listing.sessions})


async def history(core: Core, scope: Scope, request: Request) -> Response:
    # A network caller is never given a path.
    history = await core.history(ReadHistory(**dict(_session(scope, request))))
    return json_response(history.model_dump(mode="json", exclude={"messages": {"__all__": {"attachments", "images"}}}))


async def delete(core: Core, scope: Scope, request: Request) -> Response:
    session = _session(scope, request)
    done = await core.delete_session(
        DeleteSession(delete_adopted=_flag(request, "deleteAdopted"), **dict(session)), lambda event: None
    )
    return json_response(
        {"id": session.session_id, "object": "session", "deleted": not done.left_on_the_site, "data": done.sessions}
    )


def _model(core: Core, name: str, title: str = "") -> dict[str, object]:
    """With the fields of both OpenAI's shape and Anthropic's."""
    provider = profile_of(core, name).provider
    return {
        "id": name,
        "object": "model",
        "created": 0,
        "owned_by": provider,
        "type": "model",
        "display_name": title or name,
        "created_at": "1970-01-01T00:00:00Z",
        "context_window": SITES[provider].context_tokens,
    }


def _session(scope: Scope, request: Request) -> SessionRef:
    return parse(SessionRef, scope.model_dump() | {"sessionId": request.path_params["session"]})


def _flag(request: Request, name: str) -> bool:
    return request.query_params.get(name, "").lower() in ("1", "true")
