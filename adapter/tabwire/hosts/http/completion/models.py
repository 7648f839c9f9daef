"""A model is a profile, or `PROFILE:MODE`."""

import asyncio
import time
from contextlib import suppress

from tabwire.contract.errors import Refusal
from tabwire.contract.profile import Profile
from tabwire.contract.requests import ProfileRef
from tabwire.contract.results import Mode
from tabwire.core.service import Core
from tabwire.hosts.http.completion.failures import Failure, bad_request
from tabwire.hosts.http.completion.question import Question
from tabwire.sites.catalog import SITES

_KNOWN_SECONDS = 3600
_ASKING_SECONDS = 10
# By profile and account: when the site was asked for its modes, and what it said.
_asked: dict[tuple[str, str], tuple[float, list[Mode]]] = {}


def profile_of(core: Core, model: str) -> Profile:
    try:
        return core.profile(model[:400])
    except Refusal as refusal:
        raise Failure(404, "model_not_found", refusal.message) from None


async def modes_of(core: Core, profile: Profile, *, may_ask: bool) -> list[Mode]:
    """Where they differ by account, only the site can say, and asking it starts the browser."""
    site = SITES[profile.provider]
    usual = [Mode(id=mode, title=mode) for mode in site.modes or site.usual_modes]
    key = (profile.name, profile.account_key)
    if may_ask and not site.modes and (key not in _asked or time.monotonic() > _asked[key][0] + _KNOWN_SECONDS):
        with suppress(Refusal, TimeoutError):
            listed = await asyncio.wait_for(core.modes(ProfileRef(profile=profile.name)), _ASKING_SECONDS)
            _asked[key] = time.monotonic(), listed.models
    return _asked[key][1] if key in _asked else usual


async def mode_for(core: Core, question: Question, profile: Profile) -> str | None:
    """A mode in the model's name wins. None leaves it to the profile."""
    site = SITES[profile.provider]
    if question.draws and not site.media_hosts:
        raise bad_request(f"{site.title} makes no images. Use the model 'doubao' or 'gemini'.")
    if named := question.model[:400].partition(":")[2]:
        return named
    if question.thinking is None and not question.search:
        return None
    modes = await modes_of(core, profile, may_ask=question.thinking is not None)
    traits = {mode.id: ("thinking" in mode.id, "search" in mode.id) for mode in modes}
    thinks, searches = usual = traits.get(profile.mode or "", (False, False))
    wanted = (
        thinks if question.thinking is None else question.thinking,
        searches or (question.search and any(can_search for _, can_search in traits.values())),
    )
    return None if wanted == usual else next((mode for mode in traits if traits[mode] == wanted), None)
