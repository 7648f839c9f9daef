"""`tabwire openclaw`: the set-up for a person, and the two commands that the plugin runs."""

from __future__ import annotations

import json
import os
import signal
import sys

from tabwire.cli.terminal import Parser, complain
from tabwire.home import find_home
from tabwire.ipc.client import Connection, DaemonUnavailable
from tabwire.system.signals import held_back

TYPE_CHECKING = False
if TYPE_CHECKING:
    from argparse import Namespace

_DELETE_TRIES = 3


def openclaw(parser: Parser, arguments: list[str]) -> int:
    actions = parser.add_subparsers(dest="action", required=True, prog=parser.prog)
    actions.add_parser("install", help="add the plugin to OpenClaw; other settings are left alone")
    actions.add_parser("uninstall", help="take the plugin out again")
    turn = actions.add_parser("turn", help="run by the plugin: one message, from standard input")
    turn.add_argument("--model", required=True, help="the profile")
    turn.add_argument("--system-file", help="OpenClaw's system prompt, which carries the turn's ids")
    turn.add_argument("--image", action="append", default=[], help="send an image; repeatable")
    actions.add_parser("delete", help="run by the plugin: a session has been deleted").add_argument("session")
    options = parser.parse_args(arguments)
    if options.action == "turn":
        return _turn(options)
    if options.action == "delete":
        return _delete(options.session)
    from tabwire.cli.openclaw_setup import install, uninstall

    return install() if options.action == "install" else uninstall()


def _turn(options: Namespace) -> int:
    try:
        with open(options.system_file or os.devnull, encoding="utf-8", errors="replace") as file:
            system = file.read()
        request = {
            "model": options.model,
            "prompt": sys.stdin.buffer.read().decode(errors="replace"),
            "system": system,
            "seal": os.environ.get("TABWIRE_SEAL", ""),
            "images": options.image,
        }
        daemon = Connection.open("openclaw")
    except (OSError, DaemonUnavailable) as error:
        print(json.dumps({"kind": "result", "text": f"tabwire: {error} Nothing was sent."}))
        return 0
    # OpenClaw cancels with SIGTERM. It is held back so that the cancel cannot land inside the request's line.
    signal.signal(signal.SIGTERM, lambda *_: daemon.send("cancel"))
    with held_back(signal.SIGTERM):
        daemon.send(request)
    for line in daemon:
        sys.stdout.buffer.write(line)
        sys.stdout.buffer.flush()
    # OpenClaw would take any other code as leave to send the message to a fallback model.
    return 0


def _delete(session: str) -> int:
    """OpenClaw reports every provider's sessions, and each only once."""
    if not os.path.exists(os.path.join(find_home(), "tabwire.db")):
        return 0
    why = "The daemon stopped."
    for _ in range(_DELETE_TRIES):
        daemon = Connection.open("stdio")
        daemon.send({"id": "1", "method": "deleteSession", "params": {"sessionId": session}})
        daemon.end_input()
        for message in map(json.loads, daemon):
            if message["event"] == "result" or message["data"].get("reason") == "session_not_found":
                return 0
            why = message["data"].get("message", why)
    return complain(why)
