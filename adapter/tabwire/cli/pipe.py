"""The subprocess dialects: name the dialect, then pipe lines both ways."""

import _thread

from tabwire.cli.terminal import Parser, complain
from tabwire.contract.text import decode_stream
from tabwire.ipc.client import Connection

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator


def stdio(parser: Parser, arguments: list[str]) -> int:
    parser.parse_args(arguments)
    return pipe(Connection.open("stdio"))


def input_as_it_comes() -> Iterator[str]:
    # Not sys.stdin, whose lock a reading thread would hold when the interpreter exits.
    with open(0, "rb", buffering=0, closefd=False) as raw:
        yield from decode_stream(iter(lambda: raw.read(2**16), b""))


def pipe(daemon: Connection) -> int:
    def forward_input() -> None:
        try:
            for text in input_as_it_comes():
                daemon.write(text)
        finally:
            daemon.end_input()

    _thread.start_new_thread(forward_input, ())
    with open(1, "wb", closefd=False) as output:
        for line in daemon:
            output.write(line)
            output.flush()
    if daemon.died:
        cause = "A newer tabwire has taken over" if daemon.made_way else "The daemon stopped"
        return complain(f"{cause}. Start this command again.")
    return daemon.exit_code
