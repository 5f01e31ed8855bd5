"""The lists by which a master and its mirrors name a vertex to each other."""

from functools import cached_property

import numpy as np

from .shard import Shard


class Links:
    """For each peer, our `mirrors` of its masters, and our masters that are `shared` with it.

    Both sides list their vertices in the same order, so a message can name them by place.
    """

    def __init__(self, shard: Shard, wanted: np.ndarray | None = None) -> None:
        """Of all mirrors, or of those that `wanted` marks: then all workers call this at once."""
        self.masters, self.shared = shard.masters, shard.shared
        self.mirrors = [np.arange(span.start, span.stop, dtype=np.int32) for span in shard.mirrors]
        if wanted is not None:
            ours = [wanted[span] for span in shard.mirrors]
            theirs = shard.group.exchange(ours)
            self.mirrors = [each[kept] for each, kept in zip(self.mirrors, ours, strict=True)]
            self.shared = [each[kept] for each, kept in zip(self.shared, theirs, strict=True)]
        self._waves: dict[int, list[np.ndarray | slice | None]] = {}

    @cached_property
    def _places(self) -> list[np.ndarray]:
        """As large as the whole graph, so a run of whole waves does without it."""
        tables = [np.full(self.masters * bool(len(each)), -1, np.int32) for each in self.shared]
        for table, shared in zip(tables, self.shared, strict=True):
            table[shared] = np.arange(len(shared), dtype=np.int32)
        return tables

    def route(self, vertices: np.ndarray) -> list[np.ndarray | None]:
        """For each peer, the places of those of these masters that it mirrors, if any."""
        if not len(vertices):
            return [None] * len(self.shared)
        found = (table.take(vertices) if len(table) else table for table in self._places)
        mirrored = (places[places >= 0] for places in found)
        return [places if len(places) else None for places in mirrored]

    def route_wave(self, vertices: np.ndarray, wave: int) -> list[np.ndarray | slice | None]:
        """The same for all the masters of a wave: it is kept, and a run of places is a slice."""
        if wave not in self._waves:
            span = np.array([vertices.min(), vertices.max() + 1], np.int32)
            near = [slice(*shared.searchsorted(span).tolist()) for shared in self.shared]
            if span[1] - span[0] == len(vertices):
                self._waves[wave] = [run if run.start < run.stop else None for run in near]
            else:
                due = np.zeros(self.masters, bool)
                due[vertices] = True
                self._waves[wave] = [
                    _short(run.start + due[shared[run]].nonzero()[0])
                    for shared, run in zip(self.shared, near, strict=True)
                ]
        return self._waves[wave]


def _short(places: np.ndarray) -> np.ndarray | slice | None:
    if not len(places):
        return None
    first, end = int(places[0]), int(places[-1]) + 1
    return slice(first, end) if end - first == len(places) else places.astype(np.int32)
