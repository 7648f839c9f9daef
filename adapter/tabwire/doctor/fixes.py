"""What to do about a check that has failed. A turn's own advice often is to run doctor, which is no use here."""

from pathlib import Path

from tabwire.contract.errors import Reason, Refusal
from tabwire.contract.profile import Profile
from tabwire.core.service import short_name
from tabwire.doctor.checks import Check, Verdict, refused

_FIXES = {
    Reason.LOGIN_REQUIRED: "Run: tabwire login {profile}",
    Reason.PAGE_IDENTITY_MISMATCH: "Switch back, or confirm this account, with: tabwire login {profile}",
    Reason.VERIFICATION_REQUIRED: "Pass the check yourself. Run: tabwire login {profile}",
    Reason.ACCOUNT_RESTRICTED: "Once the site has lifted this, run: tabwire login {profile}",
    Reason.RATE_LIMITED: "Wait{how_long}.",
    Reason.WAITING_FOR_PAGE: "Finish tabwire login, then run this again.",
    Reason.BROWSER_UNAVAILABLE: "The browser's settings go in {file}. After a change, run: tabwire stop",
    Reason.INVALID_REQUEST: "Correct {file}",
    Reason.SITE_CHANGED: "Upgrade tabwire. If that does not help, report it with: {bundle}",
}
_OTHERWISE = "Check that the site works in an ordinary browser. If it does, report this with: {bundle}"
_OVERRIDE = "Set selectors.{selector} in {file}. For the page's outline, run: {bundle}"


class Fixes:
    def __init__(self, profile: Profile, directory: Path) -> None:
        short = short_name(profile.name)
        long = directory / f"{profile.name}.toml"
        file = long if long.exists() else directory / f"{short}.toml"
        self._words = {"profile": short, "file": file, "bundle": f"tabwire doctor {short} --bundle DIR"}

    def of(self, name: str, refusal: Refusal, verdict: Verdict = Verdict.FAILED) -> Check:
        how_long = f" {refusal.retry_after:.0f} seconds" if refusal.retry_after else ""
        fix = _FIXES.get(refusal.reason, _OTHERWISE).format(how_long=how_long, **self._words)
        return refused(name, refusal, fix, verdict)

    def of_selector(self, name: str, refusal: Refusal, verdict: Verdict = Verdict.FAILED) -> Check:
        return refused(name, refusal, _OVERRIDE.format(selector=refusal.step, **self._words), verdict)
