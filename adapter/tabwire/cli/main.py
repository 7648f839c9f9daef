"""Finds the command and runs it. Only that command's module is imported, since a host pays for each start."""

import os
import sys

from tabwire.system.console import prepare_console
from tabwire.version import VERSION

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from tabwire.cli.terminal import Parser

# name: (module, summary). The function is the name with "_" for "-", and takes the parser and the arguments.
COMMANDS = {
    "ask": ("ask", "send one message and stream the answer"),
    "chat": ("chat", "hold a conversation in the terminal"),
    "sessions": ("records", "list sessions and their conversations"),
    "history": ("records", "show a session's conversation"),
    "search": ("records", "find the turns that hold some words"),
    "export": ("export", "write a session out as Markdown or JSON, with its files"),
    "rebind": ("records", "move a session to a fresh or a given conversation"),
    "delete": ("delete", "delete sessions, and their conversations on the sites"),
    "retry-deletes": ("delete", "retry the remote deletes that have failed"),
    "audit": ("records", "show the audit log"),
    "login": ("login", "open the browser so that you can sign in"),
    "models": ("records", "list the modes that the account offers"),
    "doctor": ("doctor", "check the set-up and each site, without sending a message"),
    "status": ("control", "show the daemon and each account"),
    "queue": ("control", "list the turns that are waiting or running"),
    "cancel": ("control", "withdraw waiting turns, or stop running ones"),
    "stop": ("control", "stop the daemon and its browser"),
    "decode": ("decode", "decode a saved response body"),
    "stdio": ("pipe", "speak JSON lines on standard input and output"),
    "schema": ("schema", "print the JSON Schema of those lines"),
    "openclaw": ("openclaw", "set up OpenClaw to use tabwire, or undo that"),
    "acp": ("acp", "speak the Agent Client Protocol on standard input and output"),
    "serve": ("serve", "serve OpenAI's and Anthropic's APIs, and a WebSocket, on loopback"),
    "demo": ("smoke", "run the marker flow on the stand-ins, with no account"),
    "smoke": ("smoke", "run the marker flow on one profile, and write a report"),
    "completion": ("completion", "print the code that completes these commands in a shell"),
    "standin": ("standin", "serve local stand-ins of the three sites"),
}


def overview() -> str:
    commands = "\n".join(f"  {name:<15}{summary}" for name, (_, summary) in COMMANDS.items())
    return (
        "usage: tabwire COMMAND [ARGUMENTS]\n\n"
        "Your signed-in Doubao, DeepSeek and Gemini web chats as a model provider.\n\n"
        f"commands:\n{commands}\n\n"
        "For a command's options, run: tabwire COMMAND --help\n"
        "State lives in $TABWIRE_HOME, by default the platform's user data directory."
    )


def command_named(name: str) -> Callable[[Parser, list[str]], int]:
    __import__(module := f"tabwire.cli.{COMMANDS[name][0]}")
    command: Callable[[Parser, list[str]], int] = getattr(sys.modules[module], name.replace("-", "_"))
    return command


def main() -> int:
    prepare_console()
    if "_ARGCOMPLETE" in os.environ:
        from tabwire.cli.completion import complete

        complete()
    name, *arguments = sys.argv[1:] or [""]
    if name in ("-h", "--help", "help", "--version"):
        print(f"tabwire {VERSION}" if name == "--version" else overview())
        return 0
    if name not in COMMANDS:
        print(f"tabwire: there is no command {name!r}.\n\n{overview()}" if name else overview(), file=sys.stderr)
        return 2
    from tabwire.cli.terminal import Parser, complain
    from tabwire.ipc.client import DaemonUnavailable

    command = command_named(name)
    try:
        return command(Parser(prog=f"tabwire {name}", description=COMMANDS[name][1]), arguments)
    except DaemonUnavailable as error:
        return complain(str(error))
    except KeyboardInterrupt:
        return 130
    except BrokenPipeError:
        # The reader has gone, and Python's own last flush must not fail too.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
