"""A tab is lost when it closes or crashes, or when Chrome or Playwright's driver goes."""

import re

from tabwire.contract.errors import Reason, Refusal


class TabLost(Refusal):
    def __init__(self) -> None:
        super().__init__(Reason.BROWSER_UNAVAILABLE, "The tab or the browser closed. Try again: it is reopened.")


def is_loss(error: Exception) -> bool:
    return bool(re.search(r"closed|crashed", str(error), re.IGNORECASE))
