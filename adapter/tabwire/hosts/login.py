"""The daemon's half of `tabwire login`: the browser is lent for as long as the connection lasts."""

from pydantic_core import to_json

from tabwire.core.faults import as_refusal
from tabwire.core.service import Core
from tabwire.hosts.link import Link


async def serve(core: Core, link: Link) -> int:
    try:
        profile = core.profiles.get(link.options["profile"])
        async with core.signin.browser_lent(profile, link.options["environment"]) as command:
            link.write(to_json({"command": command}))
            if not await anext(link.lines(), None):
                return 1
        link.write(to_json({"account": await core.signin.confirm(profile)}))
    except Exception as error:
        link.write(to_json({"error": as_refusal(error).message}))
        return 1
    core.upkeep.retry_everything()
    return 0
