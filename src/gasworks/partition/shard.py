"""One worker's part of a graph."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ..clock import phase
from ..graph import Graph
from ..native import threads
from .arcs import BOTH, Arcs, Tiles, count_arcs, reverse, sort_into_rows, sort_into_tiles
from .strategies import Strategy


@dataclass(frozen=True)
class Layout:
    """How edges are dealt to workers."""

    strategy: Strategy
    # Without a vertex cut: the arcs that go to their receiver's master. With both kinds, an edge
    # between two workers is held by each.
    home_arcs: int = 0
    numbered: bool = False  # whether edges keep their row number


@dataclass(eq=False)
class Shard:
    """A worker's edges, and a replica of each vertex that they touch or that it is master of.

    Replicas have local numbers: the masters, then the mirrors of each peer in turn, each in order
    of index. `edges` uses those numbers. What is derived from the edges is built when first needed.
    """

    edges: Graph
    index: np.ndarray  # each replica's index in the whole graph
    masters: int
    mirrors: list[slice]  # for each peer, our mirrors of its masters
    shared: list[np.ndarray]  # for each peer, our masters that it mirrors, in its order
    home_arcs: int
    group: Any
    rows: np.ndarray | None = None
    _derived: dict[Any, Any] = field(default_factory=dict)
    _lists: dict[Any, Any] = field(default_factory=dict)  # by side, for their lengths

    @property
    def size(self) -> int:
        return len(self.index)

    def derive[T](self, key: Any, make: Callable[[], T]) -> T:
        """Something built from the shard, kept for as long as the shard is."""
        if key not in self._derived:
            with phase("partition"):
                self._derived[key] = make()
        made: T = self._derived[key]
        return made

    def receives_at_home(self, kinds: int) -> bool:
        """Whether every arc of these kinds is on the worker of its receiver's master."""
        return kinds & ~self.home_arcs == 0

    def sends_from_home(self, kinds: int) -> bool:
        return self.receives_at_home(reverse(kinds))

    def arcs(self, kinds: int, handled_by_sender: bool = False) -> Arcs:
        """The arcs of these kinds that are this worker's to handle."""
        kinds = BOTH if kinds and self.edges.undirected else kinds
        twice = self.home_arcs == BOTH and not handled_by_sender
        return Arcs(kinds, receivers=self.masters if twice else self.size)

    def counts(self, arcs: Arcs, by_sender: bool, weighted: bool = False) -> np.ndarray:
        """For each replica, the number or the weight of its arcs on this worker."""
        side = self._side(arcs, by_sender)

        def make() -> np.ndarray:
            if side in self._lists and not weighted:
                return np.diff(self._lists[side].start)
            return count_arcs(self.edges, self.size, *side, weighted)

        return self.derive(("counts", side, weighted), make)

    def _side(self, arcs: Arcs, by_sender: bool) -> tuple[Arcs, bool]:
        """One name for the arcs that each replica sends, and those that it receives in reverse."""
        if by_sender and arcs.receivers == self.size:
            return Arcs(reverse(arcs.kinds), self.size), False
        return arcs, by_sender

    def lists(self, arcs: Arcs, by_sender: bool, weighted: bool, numbered: bool) -> Any:
        """The arcs as compressed rows; see `sort_into_rows`."""
        how = arcs, by_sender and not self.same_lists(arcs, numbered), weighted, numbered
        if richer := self._derived.get(("lists", (*how[:2], True, numbered))):
            return richer

        def make() -> Any:
            lists = sort_into_rows(self.edges, self.size, *how)
            self._lists[self._side(arcs, by_sender)] = lists
            return lists

        return self.derive(("lists", how), make)

    def same_lists(self, arcs: Arcs, numbered: bool) -> bool:
        """Whether the arcs by sender are the arcs by receiver."""
        return arcs == Arcs(BOTH, self.size) and not numbered

    def tiles(self, arcs: Arcs, cuts: tuple[int, ...], weighted: bool, numbered: bool) -> Tiles:
        how = arcs, cuts, weighted, numbered
        key = "tiles", how, threads()  # their blocks are cut to suit the threads
        return self.derive(key, lambda: sort_into_tiles(self.edges, self.size, *how))

    def degrees(self, kinds: int, weighted: bool = False) -> np.ndarray:
        """For each replica, the number or weight of the arcs that its vertex receives anywhere.

        Every worker must ask at once.
        """
        arcs = self.arcs(kinds)
        key = "degrees", arcs, weighted
        return self.derive(key, lambda: self.combine(self.counts(arcs, False, weighted), np.add))

    def combine(self, values: np.ndarray, how: np.ufunc) -> np.ndarray:
        """Combine the rows of each vertex's replicas, and give every replica the result."""
        if self.group.size == 1:
            return values
        values = values.copy()
        parts = self.group.exchange([values[mirrors].copy() for mirrors in self.mirrors])
        for shared, part in zip(self.shared, parts, strict=True):
            values[shared] = how(values[shared], part)
        self.broadcast(values)
        return values

    def broadcast(self, values: np.ndarray) -> None:
        """Copy each master's row to its mirrors. Every worker must call this at once."""
        parts = self.group.exchange([values[shared] for shared in self.shared])
        for mirrors, part in zip(self.mirrors, parts, strict=True):
            values[mirrors] = part
