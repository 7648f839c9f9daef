"""Shell completion. argcomplete speaks to the shells; the commands' own parsers say what there is."""

import json
import os
from argparse import ArgumentParser, Namespace
from contextlib import suppress
from pathlib import Path
from typing import Any, NoReturn

import argcomplete
from argcomplete.completers import FilesCompleter

from tabwire.cli.main import COMMANDS, command_named
from tabwire.cli.terminal import Parser, printable, write_text
from tabwire.home import find_home
from tabwire.ipc.client import Connection, DaemonUnavailable, dial

_SESSIONS = 200


def completion(parser: Parser, arguments: list[str]) -> int:
    parser.add_argument("shell", choices=("bash", "zsh", "fish", "powershell"))
    write_text(argcomplete.shellcode(["tabwire"], use_defaults=False, shell=parser.parse_args(arguments).shell))
    return 0


class _Described(Exception):
    pass


class _Describing(Parser):
    """Stops a command as soon as it has declared its arguments."""

    def parse_args(self, *_: Any, **__: Any) -> NoReturn:
        raise _Described

    parse_intermixed_args = parse_args


def complete() -> None:
    """Answers the shell, and exits. Only the command on the line is loaded."""
    top = ArgumentParser(prog="tabwire")
    commands = top.add_subparsers(parser_class=_Describing)
    typed = os.environ.get("COMP_LINE", "").split()[1:2]
    for name, (_, summary) in COMMANDS.items():
        parser = commands.add_parser(name, help=summary)
        if [name] == typed:
            with suppress(_Described):
                command_named(name)(parser, [])
            for action in parser._actions:
                if completer := _COMPLETERS.get(action.dest):
                    action.completer = completer  # type: ignore[attr-defined]
    argcomplete.autocomplete(top, always_complete_options=False, default_completer=lambda **_: [])  # type: ignore[arg-type]


def _profiles(prefix: str, **_: object) -> list[str]:
    from tabwire.core.service import Profiles, short_name
    from tabwire.sites.catalog import SITES

    profiles = Profiles(Path(find_home(), "profiles"))
    if ":" not in prefix:
        return profiles.names()
    return [f"{short_name(one.name)}:{mode}" for one in profiles.usable() for mode in SITES[one.provider].modes or ()]


def _sessions(parsed_args: Namespace, **_: object) -> list[str]:
    """Only from a daemon that is running: a key press must not start one."""
    with suppress(DaemonUnavailable):
        if running := dial(find_home(), "stdio", {}, start=False):
            daemon, user = Connection(running), getattr(parsed_args, "user", "local")
            daemon.send({"id": 1, "method": "sessions", "params": {"userId": user, "limit": _SESSIONS}})
            rows = json.loads(next(iter(daemon), b"{}")).get("data", {}).get("sessions", [])
            return [printable(row["sessionId"]) for row in rows]
    return []


_COMPLETERS = {
    "profile": _profiles,
    "session": _sessions,
    **dict.fromkeys(("attach", "file", "out", "bundle", "report", "junit", "home"), FilesCompleter()),
}
