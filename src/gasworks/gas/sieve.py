"""Picking the flagged vertices out of many, on all threads and in their order."""

import numpy as np

from ..native import stretch
from .runner import Compiled, tasks_for

MANY = 1 << 15  # fewer vertices are done sooner in one pass on one thread


def _count(task: int, lane: int, flags: np.ndarray, vertices: np.ndarray, ends: np.ndarray) -> None:
    count = 0
    for i in stretch(len(vertices), task, len(ends) - 1):
        count += int(flags[vertices[i]] == 1)
    ends[task + 1] = count


def _move(
    task: int, lane: int, flags: np.ndarray, vertices: np.ndarray, ends: np.ndarray, out: np.ndarray
) -> None:
    i, at, end = len(vertices) * task // (len(ends) - 1), ends[task], ends[task + 1]
    while at < end:
        v = out[at] = vertices[i]
        i, at = i + 1, at + int(flags[v] == 1)
    for i in range(ends[task], end):  # apart, since a byte's write delays reading the next byte
        flags[out[i]] = 0


def sieve(runner: Compiled, flags: np.ndarray, vertices: np.ndarray, out: np.ndarray) -> int:
    """Move the vertices whose flag is 1 to `out`, and lower their flags; return how many."""
    tasks = tasks_for(len(vertices))
    ends = np.zeros(tasks + 1, np.int64)
    runner.across(_count, tasks, flags, vertices, ends)
    runner.across(_move, tasks, flags, vertices, np.cumsum(ends, out=ends), out)
    return int(ends[-1])
