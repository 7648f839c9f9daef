"""The daemon's process. `ipc.launch` starts it; nobody else does."""

import gc
import sys

from tabwire.system.detaching import finish_detaching


def main() -> None:
    finish_detaching()
    gc.disable()
    # The daemon draws nothing, but structlog loads this wherever it finds it.
    sys.modules["rich"] = None  # type: ignore[assignment]
    from tabwire.daemon.starting import start

    start(sys.argv[1], int(sys.argv[2]))


main()
