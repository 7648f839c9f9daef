"""The subprocess dialects: name the dialect, then pipe bytes both ways."""

import _thread
import os

from tabwire.cli.terminal import Parser, complain
from tabwire.daemon.client import Connection


def stdio(parser: Parser, arguments: list[str]) -> int:
    parser.parse_args(arguments)
    return pipe(Connection.open("stdio"))


def pipe(daemon: Connection) -> int:
    def forward_input() -> None:
        while data := os.read(0, 2**16):
            daemon.write(data)
        daemon.end_input()

    _thread.start_new_thread(forward_input, ())
    with open(1, "wb", closefd=False) as output:
        for line in daemon:
            output.write(line)
            output.flush()
    return complain("The daemon stopped. Start this command again.") if daemon.died else daemon.exit_code
