"""Each module is a group: its docstring is its title, `PEERS` those it runs, and `measure(stage)` yields its rows."""

from importlib import import_module
from pkgutil import iter_modules

# These run on heavy pages with a network's latency, and are the ones that docs/performance.md shows.
HEADLINES = ("subprocess", "connection", "tabs", "cold", "memory")
_ALL = (module.name for module in iter_modules(__path__))
NAMES = (*HEADLINES, *(name for name in _ALL if name not in HEADLINES))


def load(name):
    return import_module(f"{__name__}.{name}")
