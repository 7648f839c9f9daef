"""What a run was made on."""

import os
import platform
import re
import subprocess
import time
from importlib.metadata import version
from pathlib import Path

import psutil

from harness import ROOT
from peers.install import PINS
from tabwire.browser.desktop import find_chrome


def describe():
    def output(*command):
        return subprocess.run(command, cwd=ROOT, capture_output=True, text=True).stdout.strip()

    model = re.search(r"^model name\s*: (.*)", Path("/proc/cpuinfo").read_text(), re.MULTILINE)
    cores, memory = len(os.sched_getaffinity(0)), psutil.virtual_memory().total / 2**30
    return {
        "Machine": f"{cores} cores of {model[1] if model else platform.machine()}, {memory:.0f} GiB, "
        + platform.freedesktop_os_release()["PRETTY_NAME"],
        "Load at the start": f"{psutil.cpu_percent(1):.0f}% of the processors",
        "Software": f"Python {platform.python_version()}, Playwright {version('playwright')}, "
        f"{' '.join(output(find_chrome(), '--version').partition(' built')[0].split())}, "
        f"Node {output('node', '--version').removeprefix('v')}",
        "Peers": ", ".join(f"{name} {re.split('[=@]', pins[0])[-1]}" for name, pins in PINS.items()),
        "tabwire": f"commit {output('git', 'describe', '--always', '--dirty')}, run on {time.strftime('%Y-%m-%d')}",
    }
