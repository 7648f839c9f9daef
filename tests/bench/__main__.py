"""Run: ./run bench --help"""

import sys
from pathlib import Path

if __name__ == "__main__":
    # Python puts this folder on the path, but `bench`, `harness` and `peers` are packages of the one above.
    sys.path[0] = str(Path(__file__).resolve().parents[1])
    from bench.command import main

    sys.exit(main())
