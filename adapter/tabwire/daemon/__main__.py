"""The daemon's process. `ipc.launch` starts it; nobody else does."""

import gc
import sys

from tabwire.system.detaching import finish_detaching


def main() -> None:
    finish_detaching()
    gc.disable()
    from tabwire.daemon.starting import start

    start(sys.argv[1], int(sys.argv[2]))


main()
