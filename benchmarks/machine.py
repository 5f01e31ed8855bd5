"""What the figures were measured on."""

import os
import platform
import timeit
from concurrent.futures import ThreadPoolExecutor
from functools import cache

import numpy as np

CORES = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@cache
def bandwidth() -> float:
    """Bytes a second that all cores together read from an array far larger than the caches."""
    parts = np.ones((CORES, 2**26 // CORES), np.int64)
    with ThreadPoolExecutor(CORES) as pool:
        tries = timeit.repeat(lambda: list(pool.map(np.max, parts)), number=1, repeat=5)
    return parts.nbytes / min(tries)


def describe() -> str:
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    return (
        f"{platform.system()} on {platform.machine()}, Python {platform.python_version()}, "
        f"{CORES} cores, {memory / 2**30:.0f} GiB that read at {bandwidth() / 1e9:.0f} GB/s."
    )
