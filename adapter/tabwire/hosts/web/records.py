"""Models and sessions."""

from contextlib import suppress

from starlette.requests import Request
from starlette.responses import Response

from tabwire.contract.errors import Refusal
from tabwire.contract.profile import Profile
from tabwire.contract.requests import DeleteSession, ListSessions, ReadHistory, Scope, SessionRef, parse
from tabwire.core.service import Core
from tabwire.hosts.web.failures import Failure, json_response


def profile_and_mode(core: Core, model: str) -> tuple[Profile, str | None]:
    """A model is a profile's name, or `PROFILE:MODE`."""
    name, _, mode = model[:400].partition(":")
    try:
        return core.profile(name), mode or None
    except Refusal as refusal:
        raise Failure(404, "model_not_found", refusal.message) from None


async def models(core: Core, scope: Scope, request: Request) -> Response:
    usable = []
    for name in core.profile_names():
        with suppress(Failure):
            usable.append(_model(core, name))
    return json_response({"object": "list", "data": usable})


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


def _model(core: Core, name: str) -> dict[str, object]:
    return {"id": name, "object": "model", "created": 0, "owned_by": profile_and_mode(core, name)[0].provider}


def _session(scope: Scope, request: Request) -> SessionRef:
    return parse(SessionRef, scope.model_dump() | {"sessionId": request.path_params["session"]})


def _flag(request: Request, name: str) -> bool:
    return request.query_params.get(name, "").lower() in ("1", "true")
