"""`-c`: the session that was last used."""

import re

from tabwire.cli.methods import call
from tabwire.cli.terminal import complain

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping

# A session that OpenClaw, an editor or an HTTP client keeps is that program's, however recent. None is unrecorded.
_OWN_CLIENTS = ("ask", "chat", "stdio", "python", None)
_FIRST_PAGE = 20


def plain_name(profile: str) -> str:
    """Without its mode, and for a shipped profile, the short one."""
    return re.sub(r"^openclaw-(\w+)-chat$", r"\1", profile.partition(":")[0])


def providers_by_profile() -> dict[str, str]:
    return {plain_name(account["profile"]): account["provider"] for account in call("status", {})["accounts"]}


def latest_session(scope: Mapping[str, object], profile: str | None) -> tuple[str, str]:
    """Its id, and the profile to go on with. With `profile`, the latest that has used that one."""
    providers, wanted, limit = providers_by_profile(), plain_name(profile or ""), _FIRST_PAGE
    while True:
        page = call("sessions", {**scope, "limit": limit})
        for row in page["sessions"]:
            # A session names only its first profile, and has a row for each site that it has used since.
            first = plain_name(row["profile"])
            moved_here = providers.get(first) != row["provider"] == providers.get(wanted)
            if row["client"] in _OWN_CLIENTS and (wanted in ("", first) or moved_here):
                return row["sessionId"], profile or first
        if not page.get("more"):
            raise SystemExit(complain(f"There is no session {f'on {wanted} ' * bool(wanted)}to continue.", 2))
        limit *= _FIRST_PAGE
