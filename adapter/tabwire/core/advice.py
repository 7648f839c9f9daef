"""The next step for each reason, in terms of the profile and session at hand."""

import shlex

from tabwire.contract.errors import Reason, Refusal
from tabwire.contract.profile import Profile
from tabwire.core.profiles import short_name
from tabwire.sites.catalog import SITES

_FRESH = "To go on in a fresh conversation, run: tabwire rebind {session} --new"
_NEXT_STEP = {
    Reason.LOGIN_REQUIRED: "Run: tabwire login {profile}",
    Reason.PAGE_IDENTITY_MISMATCH: "Switch back to that account with: tabwire login {profile}",
    Reason.VERIFICATION_REQUIRED: "Sending is paused until you pass the check yourself. Run: tabwire login {profile}",
    Reason.ACCOUNT_RESTRICTED: "Sending is paused. Once the site has lifted this, run: tabwire login {profile}",
    Reason.RATE_LIMITED: "Try again in {wait} seconds.",
    Reason.CONVERSATION_MISSING: _FRESH,
    Reason.CONVERSATION_FULL: _FRESH,
    Reason.PROMPT_TOO_LONG: "Shorten it, or attach it as a file.",
    Reason.SITE_CHANGED: "The site may have changed. Run: tabwire doctor {profile}",
    **dict.fromkeys(
        (Reason.SITE_ERROR, Reason.TIMEOUT, Reason.PAGE_NOT_FOUND),
        "If this keeps happening, run: tabwire doctor {profile}",
    ),
}


def explain(refusal: Refusal, profile: Profile, *, outcome: str = "", session: str = "SESSION") -> str:
    """The cause, what became of the request, and what to do. `session` is as typed on a command line."""
    title = SITES[profile.provider].title
    cause = refusal.message.replace("The site", title).replace("the site", title)
    step = _NEXT_STEP.get(refusal.reason, "").format(
        profile=short_name(profile.name), session=session, wait=round(refusal.retry_after or 0)
    )
    return " ".join(filter(None, (cause, outcome, step)))


def with_advice(refusal: Refusal, profile: Profile) -> Refusal:
    return Refusal(refusal.reason, explain(refusal, profile), retry_after=refusal.retry_after, step=refusal.step)


def as_typed(session_id: str, user_id: str) -> str:
    return shlex.join([session_id, *([] if user_id == "local" else ["--user", user_id])])
