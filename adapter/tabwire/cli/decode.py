"""`tabwire decode`: a saved response body, through the same decoder as a live one."""

import sys

from tabwire.cli.terminal import Parser, complain, show_json
from tabwire.contract.errors import Refusal
from tabwire.sites.catalog import site_named
from tabwire.sites.saved import decode_saved


def decode(parser: Parser, arguments: list[str]) -> int:
    parser.add_argument("site", help="doubao, deepseek or gemini")
    parser.add_argument("file", help="the response body; - reads standard input")
    options = parser.parse_args(arguments)
    try:
        site = site_named(options.site)
        with sys.stdin.buffer if options.file == "-" else open(options.file, "rb") as file:
            show_json(decode_saved(site, iter(lambda: file.read(2**16), b"")))
    except Refusal as refusal:
        return complain(refusal.message, 2)
    except OSError as error:
        return complain(f"{options.file} cannot be read: {error.strerror}.", 2)
    return 0
