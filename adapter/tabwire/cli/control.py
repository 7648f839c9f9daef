"""`tabwire status`, `queue`, `cancel` and `stop`. None of them starts the daemon."""

import os

from tabwire.cli.methods import call
from tabwire.cli.tables import local_time, show_rows
from tabwire.cli.terminal import Parser, complain, scope_of, show_json, tell, write_text
from tabwire.home import find_home
from tabwire.ipc.client import Connection, dial, stop_daemon
from tabwire.version import VERSION

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping
    from typing import Any

    from tabwire.cli.tables import Columns

_ACCOUNT_COLUMNS: Columns = {
    "PROFILE": "profile",
    "LOGIN": lambda row: row["login"].replace("_", " "),
    "ACCOUNT": "accountId",
    "QUEUE": "queue",
    "SENDS LEFT": "sendsLeft",
    "NEXT SEND": lambda row: local_time(row["nextSendAt"], "%H:%M:%S") if row["nextSendAt"] else "now",
    "PAUSE": lambda row: row["paused"] or (f"resting for {row['restSeconds']:g} s" if row["restSeconds"] else None),
    "PENDING DELETES": "pendingDeletes",
}
_TURN_COLUMNS: Columns = {
    "REQUEST": "sendRequestId",
    "SESSION": "sessionId",
    "PROFILE": "profile",
    "STATE": "state",
    "WAITING FOR": lambda row: (
        row["reason"] and row["reason"] + (f", {row['seconds']:.0f} s" if row["seconds"] else "")
    ),
}


def status(parser: Parser, arguments: list[str]) -> int:
    parser.add_json()
    options = parser.parse_args(arguments)
    report = _if_running("status", {}) or _from_the_store(find_home())
    if options.json:
        show_json(report)
        return 0
    state = f"running as process {report['pid']}" if report["pid"] else "not running; it starts when needed"
    write_text(f"tabwire {report['version']}: the daemon is {state}.\nState: {report['home']}\n")
    if elsewhere := report["pendingDeletes"] - sum(account["pendingDeletes"] for account in report["accounts"]):
        write_text(f"Pending deletes whose profile has gone: {elsewhere}\n")
    if report["accounts"]:
        write_text("\n")
        show_rows(options, report["accounts"], _ACCOUNT_COLUMNS, "")
    return 0


def queue(parser: Parser, arguments: list[str]) -> int:
    parser.add_scope()
    options = parser.parse_args(arguments)
    turns = (_if_running("queue", scope_of(options)) or {}).get("turns", [])
    return show_rows(options, turns, _TURN_COLUMNS, "No turn is waiting or running.")


def cancel(parser: Parser, arguments: list[str]) -> int:
    parser.add_argument("request", metavar="ID", nargs="*", help="as tabwire queue lists it")
    parser.add_argument("--all", action="store_true", help="every waiting and running turn of this user")
    parser.add_scope()
    options = parser.parse_args(arguments)
    if bool(options.request) == options.all:
        parser.error("name the turns, or else give --all")
    which = {"all": True} if options.all else {"sendRequestIds": options.request}
    cancelled = (_if_running("cancel", scope_of(options) | which) or {}).get("sendRequestIds", [])
    if options.json:
        show_json(cancelled)
    else:
        write_text("".join(f"Cancelled {name}\n" for name in cancelled) or "No turn was cancelled.\n")
    unknown = [name for name in options.request if name not in cancelled]
    return complain(f"Not waiting or running: {', '.join(unknown)}. To list them, run: tabwire queue") if unknown else 0


def stop(parser: Parser, arguments: list[str]) -> int:
    parser.parse_args(arguments)
    try:
        report = _if_running("status", {})
    except SystemExit:
        # A store that cannot be read is no reason not to stop.
        report = None
    tell("Stopped." if stop_daemon(find_home()) else "The daemon is not running.")
    if pending := report and report.get("pendingDeletes"):
        tell(
            f"Deletes still pending on the sites: {pending}. They go on when tabwire is next used, "
            "or now with: tabwire retry-deletes"
        )
    return 0


def _if_running(method: str, params: Mapping[str, object]) -> dict[str, Any] | None:
    running = dial(find_home(), "stdio", {}, start=False)
    return call(method, params, Connection(running)) if running else None


def _from_the_store(home: str) -> dict[str, Any]:
    if not os.path.exists(os.path.join(home, "tabwire.db")):
        return {"pid": None, "version": VERSION, "home": home, "accounts": [], "pendingDeletes": 0}
    import asyncio
    from pathlib import Path

    from tabwire.contract.errors import Refusal
    from tabwire.core.service import Core

    async def read() -> dict[str, Any]:
        core = Core(Path(home))
        try:
            return (await core.status()).model_dump(mode="json") | {"pid": None}
        except Refusal as refusal:
            raise SystemExit(complain(refusal.message)) from None
        finally:
            await core.close()

    return asyncio.run(read())
