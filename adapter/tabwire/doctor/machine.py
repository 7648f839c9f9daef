"""The checks that must work when the daemon does not."""

import shutil
import tempfile
from pathlib import Path

from tabwire.doctor.checks import Check, failed, ok, warning
from tabwire.home import private_directory
from tabwire.store.health import trouble_with

_LITTLE_SPACE = 200 * 2**20


def check_home(home: Path) -> Check:
    name = "state directory"
    try:
        private_directory(home)
        with tempfile.TemporaryFile(dir=home, buffering=0) as probe:
            probe.write(b"probe")
        free = shutil.disk_usage(home).free
    except OSError as error:
        fix = "Make it a directory of yours with free space, or set TABWIRE_HOME to another."
        return failed(name, f"{home} cannot be used: {error.strerror or error}.", fix)
    if free < _LITTLE_SPACE:
        return warning(name, f"{home} has only {free / 2**20:.0f} MiB free.", "Free some disk space.")
    return ok(name, f"{home} is private and writable.")


def check_store(home: Path) -> Check:
    path = home / "tabwire.db"
    if not path.exists():
        return ok("store", "There is none yet; the first use makes it.")
    trouble = trouble_with(path)
    return failed("store", *trouble) if trouble else ok("store", "It passes SQLite's quick check.")
