"""A shard's edges, sorted for the loops that walk them.

An edge carries two arcs: forward, from its source (the sender) to its target (the receiver), and
backward. An undirected self loop has only the first. An arc's number is twice its edge's, plus
one if it is backward. Both layouts here come from one stable counting sort, so the order of a
vertex's arcs, and with it every sum, does not depend on the number of threads.
"""

from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from .. import native
from ..graph import Graph
from ..native import Struct

FORWARD, BACKWARD, BOTH = 1, 2, 3

# A tile's arc is one word: its receiver's offset, then its sender's.
SENDER_BITS = 15
MOST_RECEIVERS = 1 << 16  # their totals should stay in the L2 cache
GRAIN = 8  # receivers are looked up among the blocks 2**GRAIN at a time
TASK_ARCS = 1 << 14  # fewer are not worth another thread


def reverse(kinds: int) -> int:
    return {FORWARD: BACKWARD, BACKWARD: FORWARD}.get(kinds, kinds)


class Arcs(NamedTuple):
    """A choice of arcs: those of these kinds whose receiver's number is below `receivers`."""

    kinds: int
    receivers: int


class Tiles(NamedTuple):
    """Arcs by block of receivers, then by block of senders."""

    bounds: np.ndarray  # the first receiver of each block, and the end
    arcs: Struct  # as for `sort_into_rows`, by tile; also `bounds`, `columns` and `shift`


@native.kernel
def _walk(task: int, lane: int, job: Any) -> None:
    """Act on each arc of one stretch of the edges."""
    edges, tasks = len(job.source), len(job.cursor)
    for edge in range(edges * task // tasks, edges * (task + 1) // tasks):
        source, target = job.source[edge], job.target[edge]
        if job.kinds & FORWARD and target < job.receivers:
            job.act(job, task, source, target, 2 * edge)
        if job.kinds & BACKWARD and source < job.receivers and (source != target or job.directed):
            job.act(job, task, target, source, 2 * edge + 1)


def _row_of(job: Any, sender: int, receiver: int) -> tuple[int, int]:
    return (sender, receiver) if job.by_sender else (receiver, sender)


def _tile_of(job: Any, sender: int, receiver: int) -> tuple[int, int]:
    block = job.block_near[receiver >> GRAIN]
    while receiver >= job.bounds[block + 1]:
        block += 1
    column = sender >> job.shift
    packed = (receiver - job.bounds[block]) << SENDER_BITS | (sender - (column << job.shift))
    return block * job.columns + column, packed


def _count(job: Any, task: int, sender: int, receiver: int, arc: int) -> None:
    job.cursor[task, job.key(job, sender, receiver)[0]] += 1


def _weigh(job: Any, task: int, sender: int, receiver: int, arc: int) -> None:
    job.cursor[task, job.key(job, sender, receiver)[0]] += job.weight[arc >> 1]


def _place(job: Any, task: int, sender: int, receiver: int, arc: int) -> None:
    key, other = job.key(job, sender, receiver)
    at = job.cursor[task, key]
    job.cursor[task, key] = at + 1
    job.into.other[at] = other
    if len(job.into.weight):
        job.into.weight[at] = job.weight[arc >> 1]
    if len(job.into.number):
        job.into.number[at] = arc


def _counted(edges: Graph, arcs: Arcs, keys: int, weighted: bool = False, **how: Any) -> Struct:
    """A job whose `cursor` holds each task's count, or weight, of the arcs with each key."""
    tasks = min(native.threads(), 1 + edges.edges // max(2 * keys, TASK_ARCS))
    job = Struct(
        source=edges.source,
        target=edges.target,
        weight=np.zeros(0) if edges.weight is None else edges.weight,
        directed=not edges.undirected,
        kinds=arcs.kinds,
        receivers=arcs.receivers,
        # Weights are summed by one task: the last digits must not depend on the threads.
        cursor=np.zeros((1, keys)) if weighted else np.zeros((tasks, keys), np.int64),
        act=_weigh if weighted else _count,
        **how,
    )
    _walk.across(len(job.cursor), job)
    return job


def _sorted(job: Struct, weighted: bool, numbered: bool) -> Struct:
    start = np.zeros(job.cursor.shape[1] + 1, np.int64)
    np.cumsum(job.cursor.sum(axis=0), out=start[1:])
    next_free = start[:-1]
    for cursor in job.cursor:
        cursor[:], next_free = next_free, next_free + cursor
    job.into = Struct(
        start=start,
        other=np.empty(start[-1], np.uint32),
        weight=np.empty(start[-1] if weighted else 0),
        number=np.empty(start[-1] if numbered else 0, np.int64),
    )
    job.act = _place
    _walk.across(len(job.cursor), job)
    made: Struct = job.into
    return made


def count_arcs(edges: Graph, size: int, arcs: Arcs, by_sender: bool, weighted: bool) -> np.ndarray:
    """The number, or the total weight, of each vertex's arcs."""
    has_weights = weighted and edges.weight is not None
    job = _counted(edges, arcs, size, has_weights, key=_row_of, by_sender=by_sender)
    counts: np.ndarray = job.cursor.sum(axis=0, dtype=float if weighted else None)
    return counts


def sort_into_rows(
    edges: Graph, size: int, arcs: Arcs, by_sender: bool, weighted: bool, numbered: bool
) -> Struct:
    """Compressed rows. Vertex v's arcs lie from `start[v]` to `start[v + 1]`, in file order.

    Each has its `other` end and, if asked for, its `weight` and its `number`.
    """
    job = _counted(edges, arcs, size, key=_row_of, by_sender=by_sender)
    return _sorted(job, weighted, numbered)


def _blocks(edges: Graph, arcs: Arcs, cuts: tuple[int, ...]) -> np.ndarray:
    """Bounds that include the cuts, and share the arcs between two cuts evenly among threads."""
    stride = 1 + edges.edges // 2**16
    ends = [(FORWARD, edges.target), (BACKWARD, edges.source)]
    sample = np.sort(np.concatenate([end[::stride] for kind, end in ends if arcs.kinds & kind]))
    bounds = set(cuts)
    for first, last in pairwise(cuts):
        inside = sample[slice(*sample.searchsorted([first, last]))]
        each = -(-(last - first) // (MOST_RECEIVERS * native.threads()))
        count = min(each * native.threads(), len(inside) * stride // TASK_ARCS)
        bounds.update(inside[np.arange(1, count) * len(inside) // max(count, 1)].tolist())
    for first, last in pairwise(sorted(bounds)):
        bounds.update(range(first, last, 1 << (32 - SENDER_BITS)))
    return np.array(sorted(bounds), np.int64)


def sort_into_tiles(
    edges: Graph, size: int, arcs: Arcs, cuts: tuple[int, ...], weighted: bool, numbered: bool
) -> Tiles:
    """Tiles whose senders fit the L1 cache and whose receivers fit L2. No block spans a cut."""
    bounds = _blocks(edges, arcs, tuple(sorted({min(cut, arcs.receivers) for cut in cuts})))
    shift = min(max(size.bit_length() - 9, 12), SENDER_BITS)
    shape: dict[str, Any] = {"bounds": bounds, "columns": (size >> shift) + 1, "shift": shift}
    near = bounds.searchsorted(np.arange(0, arcs.receivers, 1 << GRAIN), "right") - 1
    keys = (len(bounds) - 1) * shape["columns"]
    job = _counted(edges, arcs, keys, key=_tile_of, block_near=near.astype(np.int32), **shape)
    tiles = _sorted(job, weighted, numbered)
    for name, value in shape.items():
        setattr(tiles, name, value)
    return Tiles(bounds, tiles)
