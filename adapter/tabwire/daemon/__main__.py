"""The daemon's process. `launch` starts it; nobody else does."""

import gc
import os
import sys


def main() -> None:
    # The launcher's own child ends at once, so that a long-lived host is not left with a zombie.
    if os.fork():
        os._exit(0)
    gc.disable()
    from tabwire.daemon.server import run

    run(sys.argv[1], int(sys.argv[2]))


main()
