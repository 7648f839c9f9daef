"""Running things as a user other than the one who owns the tests' files."""

import os
import subprocess

from harness import require

NOBODY = 65534


def as_nobody(*command, **options):
    require(os.geteuid() == 0, "root, to act as another user")
    user = {"user": NOBODY, "group": NOBODY, "extra_groups": []}
    return subprocess.run(list(map(str, command)), capture_output=True, text=True, **user, **{"cwd": "/"} | options)
