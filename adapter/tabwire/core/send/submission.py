"""A request, checked and made ready to wait."""

from dataclasses import dataclass
from typing import NamedTuple

from tabwire.contract.errors import Reason, Refusal
from tabwire.contract.ids import RequestId
from tabwire.contract.profile import Profile
from tabwire.contract.requests import Send
from tabwire.core import prompt
from tabwire.core.profiles import require_known
from tabwire.core.send.spool import Spool, Spooled
from tabwire.sites.catalog import SITES


class Terms(NamedTuple):
    """What the core itself can ask of a send."""

    # It is refused if the owner has written in the conversation since its last turn.
    untouched: bool = False
    # It is known to repeat the request that has this fingerprint.
    fingerprint: str | None = None


@dataclass(frozen=True)
class Submission:
    """`request` has lost its attachments to `files`."""

    request: Send
    request_id: RequestId
    profile: Profile
    files: Spooled
    fingerprint: str
    untouched: bool


async def submit(request: Send, request_id: RequestId, profile: Profile, spool: Spool, terms: Terms) -> Submission:
    site, injected = SITES[profile.provider], request.provider_conversation
    named = request.profile.partition(":")[2]
    if named and request.mode not in (None, named):
        raise Refusal(Reason.INVALID_REQUEST, f"Two modes are given, '{named}' and '{request.mode}'. Keep one.")
    if (mode := named or request.mode) and site.modes:
        require_known(site.title, "mode", [mode], site.modes)
    prompt.require_within_limit(prompt.with_line_feeds(request.text), site)
    if injected and injected.provider not in (None, site.provider):
        message = f"'providerConversation' names {injected.provider}, but the profile's provider is {site.provider}."
        raise Refusal(Reason.INVALID_REQUEST, message)
    files = await spool.take(request.attachments, site)
    request = request.model_copy(update={"mode": mode, "attachments": []})
    fingerprint = terms.fingerprint or prompt.fingerprint(request, profile.name, files.digests)
    return Submission(request, request_id, profile, files, fingerprint, terms.untouched)
