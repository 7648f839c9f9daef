"""The daemon's half of `tabwire login`: the browser is lent for as long as the connection lasts."""

from pydantic_core import to_json

from tabwire.core.service import Core, as_refusal
from tabwire.hosts.link import Link


async def serve(core: Core, link: Link) -> int:
    try:
        profile = core.profile(link.options["profile"])
        async with core.lend_browser(profile, link.options["environment"]) as command:
            link.write(to_json({"command": command}))
            if not await anext(link.lines(), None):
                return 1
        link.write(to_json({"account": await core.confirm_login(profile)}))
    except Exception as error:
        link.write(to_json({"error": as_refusal(error).message}))
        return 1
    return 0
