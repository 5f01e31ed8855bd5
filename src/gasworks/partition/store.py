"""A worker's slice of the rows, and the shards that are made from it."""

from dataclasses import replace
from typing import Any

import numpy as np

from ..clock import phase
from ..graph import Graph
from .arcs import BOTH, FORWARD
from .cut import look_up
from .masters import shard_of
from .shard import Layout, Shard
from .shuffle import Shuffle
from .strategies import Strategy

KEPT = 4  # shards, so that a session that tries many partitioners does not grow without end


def _columns(edges: Graph) -> list[np.ndarray]:
    weight = [] if edges.weight is None else [edges.weight]
    return [edges.source, edges.target, *weight, *edges.columns.values()]


def _with_columns(edges: Graph, columns: list[np.ndarray]) -> Graph:
    source, target, *rest = columns
    weight = None if edges.weight is None else rest.pop(0)
    named = dict(zip(edges.columns, rest, strict=True))
    return replace(edges, source=source, target=target, weight=weight, columns=named)


class Store:
    """Once the rows are in a shard, the slice is let go: keeping both would double the memory.

    If it is wanted again, the shuffle is run backward. Every worker must make each call at once.
    """

    def __init__(self, edges: Graph, group: Any) -> None:
        self.group = group
        self.outline = edges.rows(np.zeros(0, int))  # the slice's ids and facts, without its rows
        self._slice: Graph | None = edges
        self._shards: dict[Layout, Shard] = {}

    def slice(self) -> Graph:
        """The rows that this worker started with."""
        if self._slice is None:
            shuffle, shard = self._last
            with phase("partition"):
                index, columns = shard.index.astype(np.int32), _columns(shard.edges)
                columns[:2] = [look_up(index, end) for end in columns[:2]]
                self._slice = _with_columns(self.outline, shuffle.backward(columns))
        return self._slice

    def shard(self, layout: Layout) -> Shard:
        if self.group.size == 1:  # all layouts are alike
            layout = Layout(Strategy(), BOTH, layout.numbered)
        if layout not in self._shards:
            with phase("partition"):
                self._shards[layout] = (self._dealt if self.group.size > 1 else self._whole)(layout)
            if len(self._shards) > KEPT:
                del self._shards[next(iter(self._shards))]
        return self._shards[layout]

    def _whole(self, layout: Layout) -> Shard:
        edges, n = self.slice(), self.outline.n
        rows = np.arange(edges.edges) if layout.numbered else None
        nobody = np.zeros(0, np.int32)
        return Shard(edges, np.arange(n), n, [slice(n, n)], [nobody], BOTH, self.group, rows)

    def _dealt(self, layout: Layout) -> Shard:
        edges, group = self.slice(), self.group
        home_arcs = 0 if layout.strategy.place else layout.home_arcs or FORWARD
        cut = layout.strategy.cut(edges, home_arcs, group.size, group)
        shuffle, columns = Shuffle(cut.first, cut.second, group), _columns(edges)
        if layout.numbered:
            columns.append(np.arange(edges.first_row, edges.first_row + edges.edges))
        self._slice = None
        del edges
        columns = shuffle.forward(columns)
        rows = columns.pop() if layout.numbered else None
        shard = shard_of(_with_columns(self.outline, columns), cut.home, home_arcs, rows, group)
        self._last: tuple[Shuffle, Shard] = shuffle, shard
        return shard


def build_shard(edges: Graph, layout: Layout, group: Any) -> Shard:
    """This worker's shard. Every worker must call this at once, with its slice."""
    return Store(edges, group).shard(layout)
