"""Calling one method of the `stdio` dialect from a command."""

import json

from tabwire.cli.progress import Progress
from tabwire.cli.terminal import complain
from tabwire.ipc.client import Connection

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Mapping
    from typing import Any


def call(
    method: str,
    params: Mapping[str, object],
    daemon: Connection | None = None,
    describe: Callable[[str, dict[str, Any]], str | None] = lambda event, data: None,
) -> dict[str, Any]:
    """The method's result. An error ends the command. `describe` gives an event's line of progress."""
    progress = Progress("Working")
    daemon = daemon or Connection.open("stdio")
    daemon.send({"id": "1", "method": method, "params": params})
    daemon.end_input()
    message = {"event": "error", "data": {"message": "The daemon stopped. Try again."}}
    for line in daemon:
        heard = json.loads(line)
        if heard["event"] == "run.waiting":
            progress.waiting(heard["data"])
        elif heard["event"] in ("result", "error"):
            message = heard
        elif step := describe(heard["event"], heard["data"]):
            progress.report(step)
    progress.end()
    data: Any = message["data"]
    if message["event"] == "error":
        raise SystemExit(complain(data["message"]))
    return dict(data)
