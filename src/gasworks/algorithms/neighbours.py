"""Each vertex's distinct neighbours: the simple undirected graph, as compressed rows."""

from typing import Any

import numpy as np

from .. import native
from ..native import Kernel, Struct
from ..partition import BOTH, Arcs, Shard
from ..partition.arcs import sort_into_rows

TASK_ARCS = 1 << 12
TASKS_A_CALL = 128  # for each thread; Ctrl-C is heard between calls


def over_rows(kernel: Kernel, start: np.ndarray, *args: Any) -> int:
    """Run `kernel(task, lane, bounds, *args)`, each task on the rows between two of the bounds."""
    cuts = start.searchsorted(np.arange(0, start[-1], TASK_ARCS))
    bounds, step = np.append(cuts, len(start) - 1), TASKS_A_CALL * native.threads()
    batches = (bounds[first : first + step + 1] for first in range(0, len(cuts), step))
    return sum(kernel.across(len(batch) - 1, batch, *args) for batch in batches)


@native.kernel
def _drop_repeats(task: int, lane: int, bounds: Any, arcs: Any, seen: Any, degree: Any) -> None:
    """`seen` has a bit for each way that a neighbour is linked."""
    seen, other, number = seen[lane], arcs.other, arcs.number
    for v in range(bounds[task], bounds[task + 1]):
        row, distinct = range(arcs.start[v], arcs.start[v + 1]), 0
        for a in row:
            seen[other[a]] |= 1 + (number[a] & 1) if len(number) else 1
        seen[v] = 0
        for a in row:
            w = other[a]
            ways, seen[w] = seen[w], 0
            other[a] = w if ways else v
            distinct += ways != 0
            if len(number):
                number[a] = 2 if ways == 3 else 1
        degree[v] = distinct


def _distinct(shard: Shard, with_ways: bool) -> Struct:
    size = shard.size
    arcs = sort_into_rows(shard.edges, size, Arcs(BOTH, size), False, False, with_ways)
    degree, seen = np.zeros(size, np.int32), np.zeros((native.threads(), size), np.uint8)
    over_rows(_drop_repeats, arcs.start, arcs, seen, degree)
    shard.broadcast(degree)
    ways = arcs.number.astype(np.uint8)
    return Struct(start=arcs.start, other=arcs.other, ways=ways, degree=degree)


def neighbours(shard: Shard, with_ways: bool = False) -> Struct:
    """Rows of `other` from `start`, and each replica's `degree`. All workers must ask at once.

    A repeat is turned into a self loop, which spares a copy; no loop counts towards the degree.
    `ways`, if asked for, is 2 where edges go both ways, else 1.
    """
    return shard.derive(("neighbours", with_ways), lambda: _distinct(shard, with_ways))
