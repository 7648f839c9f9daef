"""The daemon's half of `tabwire doctor`, and of the smoke flow's look at the site."""

from base64 import b64encode

from pydantic_core import to_json

from tabwire.contract.errors import Refusal
from tabwire.contract.profile import Profile
from tabwire.core.service import Core, as_refusal, explain
from tabwire.doctor.examination import Examination
from tabwire.doctor.looking import look
from tabwire.hosts.link import Link


async def serve(core: Core, link: Link) -> int:
    profile = None
    try:
        profile = core.profile(link.options["profile"])
        await _TASKS[link.options["task"]](core, link, profile)
    except Exception as error:
        refusal = as_refusal(error)
        link.write(to_json({"error": explain(refusal, profile) if profile else refusal.message}))
        return 1
    return 0


async def _examine(core: Core, link: Link, profile: Profile) -> None:
    account = await core.account(profile)
    examination = Examination(core, profile, account, lambda check: link.write(to_json({"check": check})))
    findings = await examination.run(named=link.options["named"])
    link.write(to_json({"findings": findings}))


async def _look(core: Core, link: Link, profile: Profile) -> None:
    sight = await look(core, profile, link.options["conversation"], picture=link.options["screenshot"])
    transcript, picture = sight.transcript, sight.picture
    answer = {
        "messages": transcript and [{"role": message.role, "text": message.text} for message in transcript.messages],
        "screenshot": b64encode(picture).decode() if isinstance(picture, bytes) else None,
        "noScreenshot": picture.message if isinstance(picture, Refusal) else None,
    }
    link.write(to_json(answer))


_TASKS = {"examine": _examine, "look": _look}
