"""`tabwire serve`: the daemon listens for as long as this command runs."""

import json
from typing import Any

from tabwire.cli.terminal import Parser, complain, show_json, tell, write_text
from tabwire.home import find_home
from tabwire.hosts.clients.settings import CLIENTS
from tabwire.ipc.client import Connection, await_successor
from tabwire.system.signals import interrupt_on_termination

DEFAULT_PORT = 8790


def serve(parser: Parser, arguments: list[str]) -> int:
    parser.add_argument("--port", type=int, default=DEFAULT_PORT, help="0 picks a free one (default: %(default)s)")
    parser.add_argument("--user", default="local", help="whom the token stands for (default: local)")
    parser.add_argument("--for", dest="client", choices=CLIENTS, help="print the settings for that client")
    parser.add_argument("--model", default="deepseek", help="the model in those settings (default: %(default)s)")
    parser.add_json()
    options = parser.parse_args(arguments)
    if options.port not in range(2**16):
        parser.error("--port must be from 0 to 65535")
    interrupt_on_termination()
    port, announced = options.port, False
    while True:
        daemon = Connection.open("serve", user=options.user, port=port, client=options.client, model=options.model)
        last: dict[str, Any] = {}
        try:
            for last in map(json.loads, daemon):
                if "error" in last:
                    return complain(last["error"])
                if "url" in last and not announced:
                    _announce(last, options.json)
                    port, announced = last["port"], True
        except KeyboardInterrupt:
            # The port is free once the daemon has answered.
            daemon.end_input()
            list(daemon)
            return 0
        if daemon.made_way:
            tell("A newer tabwire has taken over. Serving goes on with it.")
            await_successor(find_home())
            continue
        if "stopping" in last:
            tell("The daemon was stopped, and this server with it.")
            return 0
        if not last:
            return complain("The daemon stopped. Start this command again.")
        tell("The daemon has died. Starting it again.")


def _announce(about: dict[str, Any], as_json: bool) -> None:
    if as_json:
        show_json({name: about[name] for name in ("url", "token", "settings") if name in about})
    elif "settings" in about:
        tell(f"{about['where']}:")
        write_text(about["settings"])
        tell("Serving. Stop with Ctrl-C.")
    else:
        write_text(f"OPENAI_BASE_URL={about['url']}/v1\nOPENAI_API_KEY={about['token']}\n")
        tell(f"Serving. The WebSocket is at {about['url'].replace('http', 'ws')}/ws. Stop with Ctrl-C.")
