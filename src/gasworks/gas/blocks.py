"""The block kernel: when most of a wave is awake, gather for all of it as a sparse product."""

from typing import Any

import numpy as np

from .. import native
from ..errors import ProgramError
from ..native import Struct, stretch
from ..partition import Arcs, Shard
from ..partition.arcs import SENDER_BITS
from .analysis import EdgeStep
from .loops import fold, reserve
from .runner import Compiled, tasks_for

DENSE = 3  # an arc in a tile costs about a third of one in a list


def hoist(
    task: int, lane: int, e: Any, tiles: Any, fanout: Any, vertices: np.ndarray, tasks: int
) -> None:
    """Evaluate a `gather` that reads only `other`, once for each vertex that an edge would ask."""
    for i in stretch(len(vertices), task, tasks):
        other = vertices[i]
        reserve(e.hoisted_bytes, vertices, i)
        if fanout[other]:
            e.combiner.store(e.hoisted, other, e.gather(e.data, lane, 0, other, tiles, 0))


def gather_tiles(task: int, lane: int, e: Any, tiles: Any, first_block: int) -> int:
    """The block kernel: one block of receivers, tile by tile."""
    block, columns = first_block + task, tiles.columns << tiles.halved
    base, tile = tiles.bounds[block], block * columns
    for v in range(base, tiles.bounds[block + 1]):
        e.combiner.start(e.combiner, v, lane, 0)
    for column in range(columns):
        senders = column % tiles.columns << SENDER_BITS
        for a in range(tiles.start[tile + column], tiles.start[tile + column + 1]):
            packed = int(tiles.other[a])
            v, other = base + (packed >> SENDER_BITS), senders + (packed & (1 << SENDER_BITS) - 1)
            if e.hoists:
                fold(e.combiner, v, e.combiner.load(e.hoisted, other))
            else:
                fold(e.combiner, v, e.gather(e.data, lane, v, other, tiles, a))
    return int(tiles.start[tile + columns] - tiles.start[tile])


def should_hoist(gather: EdgeStep, names: set[str]) -> bool:
    """Whether to evaluate `gather` once for each vertex: it can be, and it does more than read."""
    reads = gather.reads
    if reads["v"] or gather.weighted or gather.numbered:
        return False
    return len(reads["other"]) > 1 or bool(names - reads["other"] - reads["edge"])


class Blocks:
    def __init__(self, e: Struct, shard: Shard, gather: EdgeStep, cuts: tuple[int, ...]) -> None:
        self.e, self.shard, self.step, self.cuts = e, shard, gather, cuts
        self.runner = Compiled()
        self.usable = True
        self.stale: list[np.ndarray] = []  # replicas whose hoisted value is out of date
        self.stale_count = shard.size

    def touch(self, vertices: np.ndarray | None = None) -> None:
        """Note that these replicas, or all of them, may give another value now."""
        self.stale_count += self.shard.size if vertices is None else len(vertices)
        if self.e.hoists and vertices is not None and not self._mostly_stale():
            self.stale.append(vertices.copy())

    def _mostly_stale(self) -> bool:
        return self.stale_count * 2 >= self.shard.size

    def gather(self, arcs: Arcs, awake: int, first: int, last: int) -> int | None:
        """Gather for all from `first` to `last` and return the visits, if that would pay."""
        if not self.usable or awake * DENSE < last - first:
            return None
        tiles = self.shard.tiles(arcs, self.cuts, self.step.weighted, self.step.numbered)
        begin, end = tiles.bounds.searchsorted((first, last)).tolist()
        try:
            if self.e.hoists:
                self._hoist(tiles.arcs, self.shard.counts(arcs, by_sender=True))
            return self.runner.across(gather_tiles, end - begin, self.e, tiles.arcs, begin)
        except ProgramError:
            # The failing edge may be a sleeping vertex's. The edge loop meets only real mistakes.
            self.usable = False
            return None

    def _hoist(self, tiles: Struct, fanout: np.ndarray) -> None:
        for vertices in [self.e.frontier.members] if self._mostly_stale() else self.stale:
            tasks = min(tasks_for(len(vertices)), native.threads() * 4)
            self.runner.across(hoist, tasks, self.e, tiles, fanout, vertices, tasks)
        self.stale, self.stale_count = [], 0
