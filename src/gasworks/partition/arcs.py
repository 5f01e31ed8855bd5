"""A shard's edges, sorted for the loops that walk them.

An edge carries two arcs: forward, from its source (the sender) to its target (the receiver), and
backward. An undirected self loop has only the first. An arc's number is twice its edge's, plus
one if it is backward.

Both layouts come from one stable sort in two steps: arcs are dealt into a few buckets, and then
each bucket is sorted inside the cache, which takes half the time of dealing them straight to their
places. The order of a vertex's arcs, and with it every sum, does not depend on the threads.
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
BUCKET_ARCS = 1 << 15
TASK_ARCS = 1 << 14  # fewer are not worth another thread


def reverse(kinds: int) -> int:
    return {FORWARD: BACKWARD, BACKWARD: FORWARD}.get(kinds, kinds)


class Arcs(NamedTuple):
    """A choice of arcs: those of these kinds whose receiver's number is below `receivers`."""

    kinds: int
    receivers: int


class Tiles(NamedTuple):
    """Arcs by block of receivers, then by direction if `halved`, then by sender."""

    bounds: np.ndarray  # the first receiver of each block, and the end
    arcs: Struct  # as for `sort_into_rows`, by tile; also `bounds`, `columns` and `halved`


@native.kernel
def _walk(task: int, lane: int, job: Any) -> None:
    """Act on each arc of one stretch of the edges."""
    for edge in native.stretch(len(job.source), task, len(job.cursor)):
        source, target = job.source[edge], job.target[edge]
        if job.kinds & FORWARD and target < job.receivers:
            job.act(job, task, source, target, 2 * edge)
        if job.kinds & BACKWARD and source < job.receivers and (source != target or job.directed):
            job.act(job, task, target, source, 2 * edge + 1)


def _row_of(job: Any, sender: int, receiver: int, arc: int) -> tuple[int, int]:
    """The bucket, and a word that holds the rest of the row's number above the other end's."""
    row, other = (sender, receiver) if job.by_sender else (receiver, sender)
    return row >> job.bits, (row & (1 << job.bits) - 1) << 32 - job.bits | other


def _tile_of(job: Any, sender: int, receiver: int, arc: int) -> tuple[int, int]:
    block = job.block_near[receiver >> GRAIN]
    while receiver >= job.bounds[block + 1]:
        block += 1
    packed = (receiver - job.bounds[block]) << SENDER_BITS | sender & (1 << SENDER_BITS) - 1
    return (block << job.halved | arc & job.halved) * job.columns + (sender >> SENDER_BITS), packed


def _count(job: Any, task: int, sender: int, receiver: int, arc: int) -> None:
    job.cursor[task, job.key(job, sender, receiver, arc)[0]] += 1


def _weigh(job: Any, task: int, sender: int, receiver: int, arc: int) -> None:
    job.cursor[task, job.key(job, sender, receiver, arc)[0]] += job.weight[arc >> 1]


def _place(job: Any, task: int, sender: int, receiver: int, arc: int) -> None:
    bucket, word = job.key(job, sender, receiver, arc)
    at, into = job.cursor[task, bucket], job.into
    job.cursor[task, bucket] = at + 1
    native.prefetch(into.other, at + 16)  # too many streams for the processor to follow
    into.other[at] = word
    if len(into.weight):
        native.prefetch(into.weight, at + 8)
        into.weight[at] = job.weight[arc >> 1]
    if len(into.number):
        into.number[at] = arc


def _copy(arcs: Any, at: int, into: Any, to: int, keep: int) -> None:
    into.other[to] = arcs.other[at] & keep
    if len(into.weight):
        into.weight[to] = arcs.weight[at]
    if len(into.number):
        into.number[to] = arcs.number[at]


@native.kernel
def _refine(task: int, lane: int, job: Any) -> None:
    """Sort each of a run of buckets by a digit of its words, and note where each digit starts."""
    arcs, spare, ends, mask = job.arcs, job.spare, job.ends[task], (1 << job.bits) - 1
    for bucket in range(job.runs[task], job.runs[task + 1]):
        first, last = arcs.start[bucket], arcs.start[bucket + 1]
        away = spare.start[task] - first
        for digit in range(mask + 1):
            ends[digit] = 0
        for a in range(first, last):
            ends[arcs.other[a] >> job.shift & mask] += 1
            _copy(arcs, a, spare, a + away, -1)
        at = first
        for digit in range(mask + 1):
            if len(job.starts):
                job.starts[bucket << job.bits | digit] = at
            ends[digit], at = at, at + ends[digit]
        for a in range(first + away, last + away):
            digit = spare.other[a] >> job.shift & mask
            _copy(spare, a, arcs, ends[digit], job.keep)
            ends[digit] += 1


def _counted(edges: Graph, arcs: Arcs, keys: int, weighted: bool = False, **how: Any) -> Struct:
    """A job whose `cursor` holds each task's count, or weight, of the arcs with each key."""
    tasks = min(native.threads(), 1 + edges.edges // max(2 * keys, TASK_ARCS))
    narrow = np.uint32 if edges.edges < 2**31 else np.int64
    job = Struct(
        source=edges.source,
        target=edges.target,
        weight=np.zeros(0) if edges.weight is None else edges.weight,
        directed=not edges.undirected,
        kinds=arcs.kinds,
        receivers=arcs.receivers,
        # Weights are summed by one task: the last digits must not depend on the threads.
        cursor=np.zeros((1, keys)) if weighted else np.zeros((tasks, keys), narrow),
        act=_weigh if weighted else _count,
        **how,
    )
    _walk.across(len(job.cursor), job)
    return job


def _room(sizes: np.ndarray, weighted: bool, numbered: bool) -> Struct:
    """Room for runs of arcs of these sizes."""
    start = np.zeros(len(sizes) + 1, np.int64)
    np.cumsum(sizes, out=start[1:])
    return Struct(
        start=start,
        other=np.empty(start[-1], np.uint32),
        weight=np.empty(start[-1] if weighted else 0),
        number=np.empty(start[-1] if numbered else 0, np.int64),
    )


def _sorted(job: Struct, weighted: bool, numbered: bool, **digit: Any) -> Struct:
    """Finish a counted job. `digit` says what to sort each bucket by; see `_refine`."""
    sizes, tasks = job.cursor.sum(axis=0, dtype=np.int64), len(job.cursor)
    arcs = job.into = _room(sizes, weighted, numbered)
    next_free = arcs.start[:-1]
    for cursor in job.cursor:
        cursor[:], next_free = next_free, next_free + cursor
    job.act = _place
    _walk.across(tasks, job)

    runs = arcs.start.searchsorted(np.arange(tasks + 1) * arcs.start[-1] // tasks)
    runs[-1] = len(sizes)
    largest = np.array([sizes[first:last].max(initial=0) for first, last in pairwise(runs)])
    ends = np.empty((tasks, 16 + (1 << digit["bits"])), np.int64)
    spare = _room(largest, weighted, numbered)
    _refine.across(tasks, Struct(arcs=arcs, spare=spare, runs=runs, ends=ends, **digit))
    return arcs


def count_arcs(edges: Graph, size: int, arcs: Arcs, by_sender: bool, weighted: bool) -> np.ndarray:
    """The number, or the total weight, of each vertex's arcs."""
    has_weights = weighted and edges.weight is not None
    job = _counted(edges, arcs, size, has_weights, key=_row_of, by_sender=by_sender, bits=0)
    counts: np.ndarray = job.cursor.sum(axis=0, dtype=float if weighted else np.int64)
    return counts


def sort_into_rows(
    edges: Graph, size: int, arcs: Arcs, by_sender: bool, weighted: bool, numbered: bool
) -> Struct:
    """Compressed rows. Vertex v's arcs lie from `start[v]` to `start[v + 1]`, in file order.

    Each has its `other` end and, if asked for, its `weight` and its `number`. Both ends of
    every arc must be below `size`.
    """
    rows = min(BUCKET_ARCS * size // (edges.edges + 1), BUCKET_ARCS // 4, size)
    bits = min(rows.bit_length(), 32 - size.bit_length())
    buckets = (size >> bits) + 1
    job = _counted(edges, arcs, buckets, key=_row_of, by_sender=by_sender, bits=bits)
    starts = np.empty(buckets << bits, np.int64)
    digit = {"shift": 32 - bits, "bits": bits, "keep": (1 << 32 - bits) - 1, "starts": starts}
    lists = _sorted(job, weighted, numbered, **digit)
    lists.start = starts[: size + 1]
    return lists


def _blocks(edges: Graph, arcs: Arcs, cuts: tuple[int, ...]) -> np.ndarray:
    """Bounds that include the cuts, and share the arcs between two cuts evenly among threads."""
    stride = 1 + edges.edges // 2**14
    ends = [(FORWARD, edges.target), (BACKWARD, edges.source)]
    sample = np.sort(np.concatenate([end[::stride] for kind, end in ends if arcs.kinds & kind]))
    bounds = set(cuts)
    for first, last in pairwise(cuts):
        inside = sample[slice(*sample.searchsorted(np.array([first, last], sample.dtype)))]
        each = -(-(last - first) // (MOST_RECEIVERS * native.threads()))
        count = min(each * native.threads(), len(inside) * stride // TASK_ARCS)
        bounds.update(inside[np.arange(1, count) * len(inside) // max(count, 1)].tolist())
    for first, last in pairwise(sorted(bounds)):
        bounds.update(range(first, last, 1 << (32 - SENDER_BITS)))
    return np.array(sorted(bounds), np.int64)


def sort_into_tiles(
    edges: Graph, size: int, arcs: Arcs, cuts: tuple[int, ...], weighted: bool, numbered: bool
) -> Tiles:
    """Blocks whose receivers fit the L2 cache while their senders stream by. None spans a cut."""
    bounds = _blocks(edges, arcs, tuple(sorted({min(cut, arcs.receivers) for cut in cuts})))
    shape: dict[str, Any] = {"bounds": bounds, "columns": (size >> SENDER_BITS) + 1}
    # Where a program can tell the two directions apart, a branch on them should be predictable.
    shape["halved"] = int(numbered and arcs.kinds == BOTH)
    near = bounds.searchsorted(np.arange(0, arcs.receivers, 1 << GRAIN), "right") - 1
    keys = (len(bounds) - 1) * shape["columns"] << shape["halved"]
    job = _counted(edges, arcs, keys, key=_tile_of, block_near=near.astype(np.int32), **shape)
    # Senders are sorted to within a cache line, or to the gap between those that a block has.
    gap = size * size // (MOST_RECEIVERS * (edges.edges + 1))
    shift = min(max(gap.bit_length(), 4), SENDER_BITS)
    digit = {"shift": shift, "bits": SENDER_BITS - shift, "keep": -1, "starts": bounds[:0]}
    tiles = _sorted(job, weighted, numbered, **digit)
    for name, value in shape.items():
        setattr(tiles, name, value)
    return Tiles(bounds, tiles)
