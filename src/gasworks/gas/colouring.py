"""A proper colouring, which also gives `exclusive` programs their waves.

Each vertex takes the least colour that no neighbour ahead of it has, and a larger degree is ahead
(Jones and Plassmann). That has one fixed point, so the kernel and the program, in every mode and on
any number of workers, end at the same colours.
"""

from typing import Any

import numpy as np

from .. import native
from ..partition import BOTH, Arcs, Shard
from .cascade import Cascade
from .program import ALL, VertexProgram
from .tally import TALLY

TASK_VERTICES = 1 << 12


def _turn(index: Any, degree: Any, shuffle: int) -> Any:
    """Higher goes first. The index is mixed by a bijection on 31 bits, so no two vertices tie."""
    mixed = (index + shuffle) * 0x5BD1E995 & 0x7FFFFFFF
    return degree << 31 | (mixed ^ mixed >> 15) * 0x2C1B3C6D & 0x7FFFFFFF


class Colouring(VertexProgram):
    shuffle: int = 0  # below 2**31; chooses the order among equal degrees

    gather_edges = ALL
    combine = TALLY
    modes = ("waves", "sync", "ssp", "async")

    class State:
        color: int = 0
        _turn: int = 0

    def init(self, v: Any) -> None:
        v._turn = _turn(v.index, v.degree, self.shuffle)

    def gather(self, v: Any, edge: Any, other: Any) -> Any:
        return other.color if other._turn > v._turn else -1

    def apply(self, v: Any, taken: Any) -> Any:
        before, color = v.color, 0
        while taken.get(color) > 0:
            color += 1
        v.color = color
        return color != before

    def scatter(self, v: Any, edge: Any, other: Any) -> Any:
        return other._turn < v._turn


@native.kernel
def _count_ahead(task: int, lane: int, arcs: Any, turn: np.ndarray, ahead: np.ndarray) -> None:
    for v in range(task * TASK_VERTICES, min((task + 1) * TASK_VERTICES, len(turn))):
        count = 0
        for a in range(arcs.start[v], arcs.start[v + 1]):
            count += turn[arcs.other[a]] > turn[v]
        ahead[v] = count


def _least_free(job: Any, lane: int, v: int, level: int) -> int:
    """`taken[c + 1] == v` says that a neighbour has colour c; those behind v still have -1."""
    for a in range(job.start[v], job.start[v + 1]):
        job.taken[lane, job.value[job.other[a]] + 1] = v
    colour = 0
    while job.taken[lane, colour + 1] == v:
        colour += 1
    return colour


def colour(shard: Shard, shuffle: int = 0) -> Cascade:
    """The colours of `Colouring`, as the cascade's `value`. Masters need all their edges here."""
    arcs = shard.lists(Arcs(BOTH, shard.size), False, False, False)
    degree = np.diff(arcs.start)
    shard.broadcast(degree)
    turn, ahead = _turn(shard.index.astype(np.int64), degree, shuffle), np.empty_like(degree)
    _count_ahead.across(-(-shard.size // TASK_VERTICES), arcs, turn, ahead)
    most = max(shard.group.gather_all(int(ahead.max(initial=0))))
    taken = np.full((native.threads(), most + 16), -1, np.int32)
    cascade = Cascade(shard, arcs, ahead, _least_free, taken=taken)
    due: np.ndarray | None = np.flatnonzero(cascade.count == 0)
    while due is not None:
        due = cascade.round(due, 0)
    return cascade
