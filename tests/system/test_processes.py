"""Ending a program together with what it has started."""

import subprocess
import sys

import psutil

from harness.standins import eventually
from harness.world import is_gone
from tabwire.system.processes import kill_tree

CHILD = "import os, time; print(os.getpid(), flush=True); time.sleep(600)"
PARENT = f"import subprocess, sys; subprocess.run([sys.executable, '-c', {CHILD!r}])"


def test_a_tree_is_ended_whole():
    with subprocess.Popen([sys.executable, "-c", PARENT], stdout=subprocess.PIPE) as parent:
        child = psutil.Process(int(parent.stdout.readline()))

        kill_tree(psutil.Process(parent.pid))

        assert parent.wait() != 0
        eventually(lambda: is_gone(child))
