"""Strongly connected components.

Most real graphs have one giant component that is few steps wide. A few sweeps over the edges, on
all threads and workers, find what a busy vertex reaches and is reached by, and that becomes one
vertex. Tarjan's search, which is serial but takes linear time on any shape, does the rest.
"""

from typing import Any

import numpy as np

from .. import native
from ..native import Struct
from ..partition import BACKWARD, Arcs, Shard
from .direct import Solved, on_first_worker

REACHED, REACHES, INSIDE = 1, 2, 3  # how a vertex stands to the pivot
MOST_SWEEPS = 16
TASK_EDGES = 1 << 16
SAMPLE = 1 << 14
DONE = np.iinfo(np.int32).max


@native.kernel
def _sweep(task: int, lane: int, source: Any, target: Any, flags: np.ndarray) -> int:
    """Returns how many flags it set. One lost to another thread is set again in the next sweep."""
    news = 0
    for edge in range(task * TASK_EDGES, min((task + 1) * TASK_EDGES, len(source))):
        s, t = flags[source[edge]], flags[target[edge]]
        if (s & ~t & REACHED) | (t & ~s & REACHES):
            flags[source[edge]], flags[target[edge]] = s | t & REACHES, t | s & REACHED
            news += 1
    return news


@native.kernel
def _choose(source: Any, target: Any, flags: Any, settled: bool, chosen: np.ndarray) -> None:
    """The edges that can still matter. Once the flags are settled, no cycle joins unlike ones."""
    for edge in range(len(source)):
        s, t = flags[source[edge]], flags[target[edge]]
        chosen[edge] = (s & t != INSIDE) & ((s == t) | (not settled))


@native.kernel
def _search(arcs: Any, job: Any) -> None:
    """Tarjan's search without recursion. `low` is 0 before a vertex is met and DONE after.

    `waiting` holds the vertices of unfinished components, and a vertex's number is its place there.
    """
    low, waiting, path, place, cursor = job.low, job.waiting, job.path, job.place, job.cursor
    count = 0
    for root in range(len(low)):
        depth, w = -1, root if low[root] == 0 else -1
        while w >= 0 or depth >= 0:
            if w >= 0:
                depth += 1
                path[depth], place[depth], cursor[depth] = w, count, arcs.start[w]
                waiting[count] = w
                low[w] = count = count + 1
            v, a, w = path[depth], cursor[depth], -1
            least = low[v]
            while a < arcs.start[v + 1]:
                if low[arcs.other[a]] == 0:
                    w = int(arcs.other[a])  # this arc is read again when w is finished
                    break
                least = min(least, low[arcs.other[a]])
                a += 1
            low[v], cursor[depth] = least, a
            if w < 0:
                if least > place[depth]:
                    smallest = v
                    for i in range(place[depth], count):
                        smallest = min(smallest, waiting[i])
                    for i in range(place[depth], count):
                        low[waiting[i]], job.label[waiting[i]] = DONE, smallest
                    count = place[depth]
                depth -= 1


def _tarjan(shard: Shard) -> np.ndarray:
    n = shard.size
    arrays = {name: np.zeros(n, np.int32) for name in ("low", "waiting", "path", "place", "label")}
    arcs = shard.lists(Arcs(BACKWARD, n), False, False, False)
    _search(arcs, Struct(cursor=np.empty(n, np.int64), **arrays))
    return arrays["label"]


def _pivot(shard: Shard) -> int:
    """The index of a vertex with many edges both in and out, going by a sample."""
    edges, best = shard.edges, (0, -1)
    if edges.edges:
        stride = 1 + edges.edges // SAMPLE
        ends = (edges.source[::stride], edges.target[::stride])
        seen, place = np.unique(np.concatenate(ends), return_inverse=True)
        out, into = (np.bincount(half, minlength=len(seen)) for half in np.split(place, 2))
        score = out * into + (out > 0)
        best = int(score.max()), int(shard.index[seen[score.argmax()]])
    return int(max(shard.group.gather_all(best))[1])


def strong_labels(shard: Shard) -> Solved:
    """Each vertex's `label`: the smallest index in its component."""
    source, target, group = shard.edges.source, shard.edges.target, shard.group
    flags = np.where(shard.index == _pivot(shard), INSIDE, 0).astype(np.uint8)
    settled, sweeps = False, 0
    while not settled and sweeps < MOST_SWEEPS:
        news = _sweep.across(-(-len(source) // TASK_EDGES), source, target, flags)
        flags, sweeps = shard.combine(flags, np.bitwise_or), sweeps + 1
        settled = not any(group.gather_all(news))
    chosen, inside = np.empty(len(source), bool), flags == INSIDE
    _choose(source, target, flags, settled, chosen)
    head = min(group.gather_all(shard.index.min(where=inside, initial=DONE)))
    merged = np.where(inside, head, shard.index).astype(np.int32)
    label = on_first_worker(shard, merged[source[chosen]], merged[target[chosen]], _tarjan)
    return Solved({"label": label[merged]}, (sweeps + 1) * len(source), sweeps)
