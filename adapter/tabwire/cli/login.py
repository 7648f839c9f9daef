"""`tabwire login`: the person signs in, in an ordinary Chrome on tabwire's own directory."""

import json
import os
import signal

from tabwire.browser.desktop import DESKTOP_VARIABLES, DISPLAY_VARIABLES, Desktop
from tabwire.cli.login_window import Remote, sign_in_attached, sign_in_window
from tabwire.cli.terminal import Parser, complain, tell, write_text
from tabwire.contract.errors import Refusal
from tabwire.ipc.client import Connection
from tabwire.system.signals import interrupt_on_termination
from tabwire.system.virtual_display import NoDisplay

_LONGEST_SECONDS = 86_400


def login(parser: Parser, arguments: list[str]) -> int:
    parser.add_argument("profile")
    parser.add_argument(
        "--remote", action="store_true", help="show the browser in a web page (default with no display)"
    )
    parser.add_argument("--port", type=int, default=0, help="that page's port on loopback (default: a free one)")
    parser.add_argument("--timeout", type=float, default=900, metavar="SECONDS", help="that page's life (default: 900)")
    options = parser.parse_args(arguments)
    if options.port not in range(2**16):
        parser.error("--port must be from 0 to 65535")
    if not 0 < options.timeout <= _LONGEST_SECONDS:
        parser.error(f"--timeout must be above 0, and at most {_LONGEST_SECONDS}")
    remote = options.remote or not Desktop.here("", os.environ).display
    names = set(DESKTOP_VARIABLES) - set(DISPLAY_VARIABLES if remote else ())
    environment = {name: os.environ[name] for name in names if name in os.environ}
    interrupt_on_termination()
    signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        return _converse(options.profile, environment, Remote(options.port, options.timeout) if remote else None)
    except (Refusal, NoDisplay) as error:
        return complain(str(error))


def _converse(profile: str, environment: dict[str, str], remote: Remote | None) -> int:
    daemon = Connection.open("login", profile=profile, environment=environment)
    tell("Waiting for running turns to finish...")
    for message in map(json.loads, daemon):
        if "error" in message:
            return complain(message["error"])
        if "account" in message:
            write_text(f"Signed in to {profile} as account {message['account']}.\n")
            return 0
        if message["command"]:
            sign_in_window(message["command"], remote)
        else:
            sign_in_attached()
        daemon.send({"done": True})
    return complain("The daemon stopped. Run this again.")
