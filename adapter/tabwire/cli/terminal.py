"""What the commands share: options, and output that is safe for a terminal."""

import argparse
import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Sequence
    from typing import Any

_CONTROLS = dict.fromkeys({*range(0x20), *range(0x7F, 0xA0)} - {ord("\n"), ord("\t")})
_JSON_CONTROLS = {code: f"\\u{code:04x}" for code in range(0x7F, 0xA0)}


class Parser(argparse.ArgumentParser):
    def __init__(self, **options: Any) -> None:
        # With a fixed width, argparse does not import shutil to measure the terminal.
        options.setdefault("formatter_class", lambda prog: argparse.HelpFormatter(prog, width=100))
        super().__init__(allow_abbrev=False, **options)

    def add_scope(self) -> None:
        self.add_argument("--user", default="local", help="whose sessions these are (default: local)")
        self.add_argument("--workspace", help="only sessions of this workspace")
        self.add_json()

    def add_session_options(self) -> None:
        which = self.add_mutually_exclusive_group()
        which.add_argument("--session", help="the session to continue, or a name for a new one")
        which.add_argument("-c", "--continue", dest="latest", action="store_true", help="continue the latest session")
        self.add_argument("--mode", help="one of those that tabwire models lists")
        self.add_argument("-s", "--system", metavar="TEXT", help="instructions, sent once before the message")
        self.add_argument("--temporary", action="store_true", help="delete the session, on the site too, once idle")

    def add_json(self) -> None:
        self.add_argument("--json", action="store_true", help="print JSON, for programs")


def scope_of(options: argparse.Namespace) -> dict[str, str | None]:
    return {"userId": options.user, "workspaceId": options.workspace}


def printable(text: str) -> str:
    """A site's text must not drive the terminal."""
    return text.translate(_CONTROLS)


def write_text(text: str) -> None:
    """Exact, and in UTF-8, into a pipe or a file."""
    sys.stdout.buffer.write((printable(text) if os.isatty(1) else text).encode())
    sys.stdout.buffer.flush()


def write_json(line: str) -> None:
    write_text(line.translate(_JSON_CONTROLS) if os.isatty(1) else line)


def show_json(value: object) -> None:
    import json

    write_json(json.dumps(value, ensure_ascii=False) + "\n")


def tell(message: str) -> None:
    print(printable(message), file=sys.stderr, flush=True)


def complain(message: str, code: int = 1) -> int:
    tell(f"tabwire: {message}")
    return code


def show_table(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    from rich.cells import cell_len, set_cell_size

    cells = [headings, *(["-" if cell is None else printable(str(cell)) for cell in row] for row in rows)]
    widths = [max(map(cell_len, column)) for column in zip(*cells, strict=True)]
    write_text("".join("  ".join(map(set_cell_size, row, widths, strict=False)).rstrip() + "\n" for row in cells))
