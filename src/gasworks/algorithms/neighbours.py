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


def starts(lengths: np.ndarray) -> np.ndarray:
    start = np.zeros(len(lengths) + 1, np.int64)
    np.cumsum(lengths, out=start[1:])
    return start


@native.kernel
def _drop_repeats(task: int, lane: int, bounds: Any, arcs: Any, seen: Any, degree: Any) -> None:
    """Move each row's distinct neighbours to its front. A `number` becomes the ways they link."""
    seen, other, number = seen[lane], arcs.other, arcs.number
    for v in range(bounds[task], bounds[task + 1]):
        first = end = arcs.start[v]
        seen[v] = 1
        for a in range(first, arcs.start[v + 1]):
            w = other[end] = other[a]
            end += seen[w] == 0
            seen[w] |= 1 + (number[a] & 1) if len(number) else 1
        for a in range(first, end):
            if len(number):
                number[a] = 2 if seen[other[a]] == 3 else 1
            seen[other[a]] = 0
        seen[v], degree[v] = 0, end - first


@native.kernel
def _pack(task: int, lane: int, bounds: Any, arcs: Any, into: Any) -> None:
    for v in range(bounds[task], bounds[task + 1]):
        gap = arcs.start[v] - into.start[v]
        for a in range(into.start[v], into.start[v + 1]):
            into.other[a] = arcs.other[a + gap]
            if len(into.ways):
                into.ways[a] = arcs.number[a + gap]


def _distinct(shard: Shard, with_ways: bool) -> Struct:
    size = shard.size
    arcs = sort_into_rows(shard.edges, size, Arcs(BOTH, size), False, False, with_ways)
    degree, seen = np.zeros(size, np.int32), np.zeros((native.threads(), size), np.uint8)
    over_rows(_drop_repeats, arcs.start, arcs, seen, degree)
    start = starts(degree)
    ways = np.empty(start[-1] * with_ways, np.uint8)
    rows = Struct(start=start, other=np.empty(start[-1], np.uint32), ways=ways)
    over_rows(_pack, start, arcs, rows)
    return rows


def neighbours(shard: Shard, with_ways: bool = False) -> Struct:
    """Rows of `other` from `start`. `ways`, if asked for, is 2 where edges go both ways, else 1."""
    return shard.derive(("neighbours", with_ways), lambda: _distinct(shard, with_ways))
