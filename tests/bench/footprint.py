"""Memory as PSS, which counts a shared page once."""

from contextlib import suppress

import psutil


def megabytes(processes):
    total = 0
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            total += process.memory_full_info().pss
    return total / 1e6


def family(process):
    return [process, *process.children(recursive=True)]
