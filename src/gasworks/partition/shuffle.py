"""The one shuffle that turns each worker's slice of the rows into its shard."""

from dataclasses import replace
from typing import Any

import numpy as np

from .. import native
from ..graph import Graph
from .arcs import BACKWARD, BOTH, FORWARD
from .shard import Layout, Shard


@native.kernel
def _look_up(table: np.ndarray, keys: np.ndarray, found: np.ndarray) -> None:
    for i in range(len(keys)):
        found[i] = table[keys[i]]


@native.kernel
def _mark(seen: np.ndarray, keys: np.ndarray) -> None:
    for key in keys:
        seen[key] = True


@native.kernel
def _deal(first: Any, second: Any, cursor: Any, column: np.ndarray, dealt: np.ndarray) -> None:
    """Append each value to its first part, and to its second if that differs. Or only count."""
    for i in range(len(first)):
        if len(dealt):
            dealt[cursor[first[i]]] = column[i]
        cursor[first[i]] += 1
        if second[i] != first[i]:
            if len(dealt):
                dealt[cursor[second[i]]] = column[i]
            cursor[second[i]] += 1


def _homes(home: np.ndarray, vertices: np.ndarray) -> np.ndarray:
    found = np.empty(len(vertices), home.dtype)
    _look_up(home, vertices, found)
    return found


def _shuffled(edges: Graph, layout: Layout, home: np.ndarray, group: Any) -> tuple[Graph, Any]:
    """The edges that belong here, in file order, and their row numbers."""
    if layout.strategy.place:
        first = second = layout.strategy.place(edges, group.size, group).astype(
            np.int16, copy=False
        )
    else:
        first = _homes(home, edges.source if layout.home_arcs == BACKWARD else edges.target)
        second = _homes(home, edges.source) if layout.home_arcs == BOTH else first
    bounds = np.zeros(group.size + 1, np.int64)
    _deal(first, second, bounds[1:], edges.source, edges.source[:0])
    bounds = bounds.cumsum()

    def send(column: np.ndarray) -> np.ndarray:  # one column at a time, to bound memory
        dealt = np.empty(bounds[-1], column.dtype)
        _deal(first, second, bounds.copy(), np.ascontiguousarray(column), dealt)
        return np.concatenate(group.exchange(np.split(dealt, bounds[1:-1])))

    here = replace(
        edges,
        source=send(edges.source),
        target=send(edges.target),
        weight=None if edges.weight is None else send(edges.weight),
        columns={name: send(column) for name, column in edges.columns.items()},
    )
    return here, send(np.arange(edges.edges) + edges.first_row) if layout.numbered else None


def _nearest_replica(home: np.ndarray, presence: list[np.ndarray]) -> np.ndarray:
    """For each vertex, the first worker from its home on that holds one of its edges."""
    parts = len(presence)
    steps = np.full(len(home), parts, np.int16)
    for rank, bits in enumerate(presence):
        present = np.unpackbits(bits, count=len(home)).view(bool)
        np.minimum(steps, (rank - home) % parts, out=steps, where=present)
    owner: np.ndarray = (home + steps) % parts
    return owner


def build_shard(edges: Graph, layout: Layout, group: Any) -> Shard:
    """This worker's shard. Every worker must call this at once, with its slice."""
    n, nobody = edges.n, np.zeros(0, np.int32)
    if group.size == 1:
        rows = np.arange(edges.edges) if layout.numbered else None
        return Shard(edges, np.arange(n), n, [slice(n, n)], [nobody], BOTH, group, rows)

    owner = layout.strategy.home(n, group.size)
    edges, rows = _shuffled(edges, layout, owner, group)
    present = np.zeros(n, bool)
    _mark(present, edges.source)
    _mark(present, edges.target)
    presence = group.gather_all(np.packbits(present))
    if layout.strategy.place:
        owner = _nearest_replica(owner, presence)

    replicas: list[np.ndarray] = [np.flatnonzero(owner == group.rank)]
    mirrors, shared = [], []
    masters = size = len(replicas[0])
    for peer, bits in enumerate(presence):
        is_peer = peer != group.rank
        replicas.append(np.flatnonzero(present & (owner == peer)) if is_peer else nobody)
        mirrors.append(slice(size, size := size + len(replicas[-1])))
        theirs = np.unpackbits(bits, count=n)[replicas[0]] if is_peer else nobody
        shared.append(np.flatnonzero(theirs).astype(np.int32))
    index = np.concatenate(replicas)
    local = np.empty(n, np.int32)
    local[index] = np.arange(size, dtype=np.int32)
    for end in (edges.source, edges.target):
        _look_up(local, end, end)
    home_arcs = 0 if layout.strategy.place else layout.home_arcs or FORWARD
    return Shard(edges, index, masters, mirrors, shared, home_arcs, group, rows)
