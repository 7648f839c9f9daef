"""`tabwire schema`."""

import json

from tabwire.cli.terminal import Parser, write_text
from tabwire.hosts.schema import stdio_schema


def schema(parser: Parser, arguments: list[str]) -> int:
    parser.parse_args(arguments)
    write_text(json.dumps(stdio_schema(), indent=2) + "\n")
    return 0
