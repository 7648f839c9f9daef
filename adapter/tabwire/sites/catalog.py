"""The sites that tabwire knows."""

from tabwire.contract.errors import Reason, Refusal
from tabwire.contract.validation import nearest
from tabwire.sites.deepseek.site import DEEPSEEK
from tabwire.sites.doubao.site import DOUBAO
from tabwire.sites.gemini.site import GEMINI
from tabwire.sites.protocol import Site

SITES: dict[str, Site] = {site.provider: site for site in (DOUBAO, DEEPSEEK, GEMINI)}


def site_named(name: str) -> Site:
    """By its short name or its provider name."""
    by_name = {site.name: site for site in SITES.values()}
    if site := by_name.get(name) or SITES.get(name):
        return site
    raise Refusal(Reason.INVALID_REQUEST, f"There is no site '{name}': {nearest(name, by_name)}")
