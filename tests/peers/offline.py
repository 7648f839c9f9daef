"""A network namespace that holds only loopback, so that a peer can reach nothing but what is started beside it."""

import os
from collections.abc import Sequence

import psutil


def offline(command: Sequence[str]) -> list[str]:
    """The command line that runs `command` in a new such namespace. It needs Linux, `unshare` and `ip`."""
    as_root = ["--map-root-user"] if os.geteuid() else []
    return ["unshare", *as_root, "--net", "sh", "-c", 'ip link set lo up && exec "$@"', "sh", *command]


def require_offline() -> None:
    if up := [name for name, stats in psutil.net_if_stats().items() if stats.isup and name != "lo"]:
        raise RuntimeError(f"This must run with loopback alone, but {', '.join(up)} is up. Run: ./run bench")
