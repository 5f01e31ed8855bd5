"""What a partitioner decides, and the loops over edges that all of them use."""

from typing import NamedTuple

import numpy as np

from .. import native

CHUNK = 1 << 16  # edges in one task of a loop


class Cut(NamedTuple):
    """A part for each vertex of the graph, and for each edge of this worker's slice."""

    home: np.ndarray  # a master is at home, or else on the next worker that has one of its edges
    first: np.ndarray
    second: np.ndarray  # where it differs from `first`, that part holds the edge as well


def part_type(parts: int) -> np.dtype:
    return np.min_scalar_type(parts - 1)


def chunks(count: int) -> int:
    return -(-count // CHUNK)


@native.kernel
def _look_up(task: int, lane: int, table: np.ndarray, keys: np.ndarray, found: np.ndarray) -> None:
    keys, found = keys[task * CHUNK : (task + 1) * CHUNK], found[task * CHUNK :]
    for i in range(len(keys)):
        found[i] = table[keys[i]]


def look_up(table: np.ndarray, keys: np.ndarray, out: np.ndarray | None = None) -> np.ndarray:
    """`table[keys]` on all threads, and without NumPy's 64-bit copy of the keys."""
    out = np.empty(len(keys), table.dtype) if out is None else out
    _look_up.across(chunks(len(keys)), table, keys, out)
    return out
