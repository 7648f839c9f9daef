"""`tabwire standin`."""

import sys
from importlib.util import find_spec
from pathlib import Path

from tabwire.cli.terminal import Parser, complain

_EXTRA_MODULES = ("cryptography", "trustme")


def standin(parser: Parser, arguments: list[str]) -> int:
    parser.add_argument("--home", required=True, type=Path, help="a new or empty directory, to use as TABWIRE_HOME")
    home = parser.parse_args(arguments).home
    require_standins()
    from tabwire_standin.serve import main

    return main(home)


def require_standins() -> None:
    if all(map(find_spec, _EXTRA_MODULES)):
        return
    # An environment that uv has made has no pip.
    how = (
        f'{sys.executable} -m pip install "tabwire[standin]"'
        if find_spec("pip")
        else 'uv tool install --reinstall "tabwire[standin] @ SOURCE", with the path or URL that you installed from'
    )
    raise SystemExit(complain(f"The stand-ins need the extra tabwire[standin]. Run: {how}", 2))
