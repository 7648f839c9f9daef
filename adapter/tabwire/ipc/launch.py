"""Starting the daemon. It inherits the lock and the listening channel, so ten starts at once give one daemon."""

import os
import sys
from contextlib import suppress

from tabwire.ipc import lock
from tabwire.system.channel import listen
from tabwire.system.detaching import start_detached
from tabwire.system.files import open_private

LOG = "tabwire.log"
_LOG_BYTES = 8 * 2**20


def launch(home: str) -> bool:
    """False if a daemon holds the lock."""
    if not (held := lock.take(home)):
        return False
    log_path = os.path.join(home, LOG)
    with held:
        # Windows does not rename a file that somebody is reading.
        with suppress(FileNotFoundError, PermissionError):
            if os.path.getsize(log_path) > _LOG_BYTES:
                os.replace(log_path, f"{log_path}.1")
        with listen(home) as listener, open_private(log_path) as log:
            command = [sys.executable, "-P", "-m", "tabwire.daemon", home, str(listener.fileno())]
            start_detached(command, log, held, listener)
    return True
