"""`tabwire login`: the person signs in, in an ordinary Chrome on tabwire's own directory."""

import json
import os
import signal
import subprocess
import sys

from tabwire.cli.terminal import Parser, complain, tell, write_text
from tabwire.ipc.client import Connection

_CLOSE_SECONDS = 30


def login(parser: Parser, arguments: list[str]) -> int:
    parser.add_argument("profile")
    profile = parser.parse_args(arguments).profile
    daemon = Connection.open("login", profile=profile, environment=_desktop_environment())
    tell("Waiting for running turns to finish...")
    for message in map(json.loads, daemon):
        if "error" in message:
            return complain(message["error"])
        if "account" in message:
            write_text(f"Signed in to {profile} as account {message['account']}.\n")
            return 0
        _let_the_person_sign_in(message["command"])
        daemon.send({"done": True})
    return complain("The daemon stopped. Run this again.")


def _desktop_environment() -> dict[str, str]:
    from tabwire.browser.desktop import DESKTOP_VARIABLES

    return {name: os.environ[name] for name in DESKTOP_VARIABLES if name in os.environ}


def _let_the_person_sign_in(command: list[str]) -> None:
    if not command:
        tell("Sign in, and pass any check, in the browser at the profile's cdp_url. Then press Enter here.")
        sys.stdin.readline()
        return
    quiet = subprocess.DEVNULL
    # A background job ignores this signal, and a Chrome that is still starting would inherit that.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    with subprocess.Popen(command, stdin=quiet, stdout=quiet, stderr=quiet, umask=0o077) as chrome:
        try:
            tell("Sign in, and pass any check, in the browser window. Then press Enter here.")
            sys.stdin.readline()
        finally:
            # Chrome takes this as "quit", and saves its cookies; a kill would lose fresh ones.
            chrome.send_signal(signal.SIGINT)
            try:
                chrome.wait(_CLOSE_SECONDS)
            except subprocess.TimeoutExpired:
                chrome.kill()
