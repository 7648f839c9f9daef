"""`tabwire status` and `tabwire stop`. Neither starts the daemon."""

from __future__ import annotations

import os

from tabwire.cli.methods import call
from tabwire.cli.terminal import Parser, complain, show_json, show_table, tell, write_text
from tabwire.home import find_home
from tabwire.ipc.client import Connection, dial, stop_daemon
from tabwire.version import VERSION

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


def status(parser: Parser, arguments: list[str]) -> int:
    parser.add_json()
    options, home = parser.parse_args(arguments), find_home()
    running = dial(home, "stdio", {}, start=False)
    report = call("status", {}, Connection(running)) if running else _from_the_store(home)
    if options.json:
        show_json(report)
        return 0
    state = f"running as process {report['pid']}" if report["pid"] else "not running; it starts when needed"
    write_text(f"tabwire {report['version']}: the daemon is {state}.\nState: {report['home']}\n")
    if report["accounts"]:
        write_text("\n")
        show_table(
            ["PROFILE", "LOGIN", "ACCOUNT", "QUEUE", "PAUSE", "PENDING DELETES"],
            map(_row, report["accounts"]),
        )
    return 0


def _row(account: dict[str, Any]) -> list[object]:
    pause = account["paused"] or (f"resting for {account['restSeconds']:g} s" if account["restSeconds"] else None)
    login = account["login"].replace("_", " ")
    return [
        account["profile"],
        login,
        account["accountId"],
        account["queue"],
        pause,
        account["pendingDeletes"],
    ]


def _from_the_store(home: str) -> dict[str, Any]:
    if not os.path.exists(os.path.join(home, "tabwire.db")):
        return {"pid": None, "version": VERSION, "home": home, "accounts": []}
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


def stop(parser: Parser, arguments: list[str]) -> int:
    parser.parse_args(arguments)
    tell("Stopped." if stop_daemon(find_home()) else "The daemon is not running.")
    return 0
