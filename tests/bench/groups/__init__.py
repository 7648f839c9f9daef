"""Each module is a group: its docstring is its title, `PEERS` those it runs, and `measure(stage)` yields its rows."""

from importlib import import_module

NAMES = (
    "subprocess",
    "connection",
    "lag",
    "cold",
    "tabs",
    "latency",
    "prompts",
    "answers",
    "decoding",
    "interfaces",
    "transcript",
    "commands",
    "store",
    "waiting",
    "memory",
)


def load(name):
    return import_module(f"{__name__}.{name}")
