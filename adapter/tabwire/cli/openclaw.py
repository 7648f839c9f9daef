"""`tabwire openclaw`: the set-up for a person, and the commands that the plugin runs."""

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
    from typing import Any

_DELETE_TRIES = 3
_UNKNOWN = "session_not_found"


def openclaw(parser: Parser, arguments: list[str]) -> int:
    actions = parser.add_subparsers(dest="action", required=True, prog=parser.prog)
    actions.add_parser("install", help="add the plugin to OpenClaw; other settings are left alone").add_argument(
        "--agent",
        action="store_true",
        help="also add models with OpenClaw's tools, persona and memory; your workspace's files then go to the site",
    )
    actions.add_parser("uninstall", help="take the plugin and its models out again")
    turn = actions.add_parser("turn", help="run by the plugin: one message, from standard input")
    turn.add_argument("--model", required=True, help="the profile")
    turn.add_argument("--think", help="the level of /think")
    turn.add_argument("--system-file", help="OpenClaw's system prompt, which carries the turn's ids")
    turn.add_argument("--image", action="append", default=[], help="send an image; repeatable")
    actions.add_parser("agent", help="run by the plugin: one call of an agent model, from standard input")
    actions.add_parser("warm", help="run by the plugin: load the site ahead of a message").add_argument("model")
    actions.add_parser("delete", help="run by the plugin: a session has been deleted").add_argument("session")
    options = parser.parse_args(arguments)
    if options.action in ("turn", "agent"):
        return _relay(options)
    if options.action == "warm":
        return int(_ask("warm", profile=options.model)["event"] != "result")
    if options.action == "delete":
        return _delete(options.session)
    from tabwire.cli.openclaw_setup import install, uninstall

    return install(agent=options.agent) if options.action == "install" else uninstall()


def _relay(options: Namespace) -> int:
    try:
        text, agent = sys.stdin.buffer.read().decode(errors="replace"), options.action == "agent"
        request = text if agent else json.dumps(_turn(options, text))
        daemon = Connection.open("openclaw", agent=agent)
    except (OSError, DaemonUnavailable) as error:
        print(json.dumps({"kind": "result", "text": f"tabwire: {error} Nothing was sent."}))
        return 0
    # OpenClaw cancels with SIGTERM. It is held back so that the cancel cannot land inside the request's line.
    signal.signal(signal.SIGTERM, lambda *_: daemon.send("cancel"))
    with held_back(signal.SIGTERM):
        daemon.write(request + "\n")
    for line in daemon:
        sys.stdout.buffer.write(line)
        sys.stdout.buffer.flush()
    # OpenClaw would take any other code as leave to send the message to a fallback model.
    return 0


def _turn(options: Namespace, prompt: str) -> dict[str, object]:
    with open(options.system_file or os.devnull, encoding="utf-8", errors="replace") as file:
        return {
            "model": options.model,
            "think": options.think,
            "prompt": prompt,
            "system": file.read(),
            "seal": os.environ.get("TABWIRE_SEAL", ""),
            "images": options.image,
        }


def _delete(session: str) -> int:
    """OpenClaw reports every provider's sessions, and each only once."""
    if not os.path.exists(os.path.join(find_home(), "tabwire.db")):
        return 0
    for _ in range(_DELETE_TRIES):
        closing = _ask("sessions")
        if closing["event"] == "result":
            # Over HTTP, each epoch is a session of its own: `SESSION:0`, `SESSION:1` and so on.
            names = {row["sessionId"] for row in closing["data"]["sessions"]}
            epochs = [name for name in names if name.startswith(f"{session}:")]
            closings = [_ask("deleteSession", sessionId=name) for name in (session, *epochs)]
            if epochs:
                from tabwire.hosts.clients.openclaw import SIDE_CALLS

                closings.append(_ask("deleteSessions", sessionIds=[SIDE_CALLS], unusedForSeconds=0))
            failed = [one for one in closings if one["event"] != "result" and one["data"].get("reason") != _UNKNOWN]
            if not failed:
                return 0
            closing = failed[0]
    return complain(closing["data"].get("message", "The daemon stopped."))


def _ask(method: str, **params: object) -> dict[str, Any]:
    """The line that closes the request."""
    daemon = Connection.open("stdio")
    daemon.send({"id": "1", "method": method, "params": params})
    daemon.end_input()
    return [{"event": "error", "data": {}}, *map(json.loads, daemon)][-1]
