"""`tabwire standin`."""

from pathlib import Path

from tabwire.cli.terminal import Parser
from tabwire_standin.serve import main


def standin(parser: Parser, arguments: list[str]) -> int:
    parser.add_argument("--home", required=True, type=Path, help="a new or empty directory, to use as TABWIRE_HOME")
    return main(parser.parse_args(arguments).home)
