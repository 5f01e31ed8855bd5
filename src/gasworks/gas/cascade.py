"""Settling vertices one by one, each when enough of its neighbours have settled.

A vertex counts down once for each neighbour that settles, and its turn comes when the count reaches
a level. That is the peeling of k-cores and the order of a greedy colouring. Unlike rounds of a
program, it reads each arc once however long the chain of turns is.
"""

from typing import Any

import numpy as np

from .. import native
from ..native import Struct
from ..partition import Shard

UNSETTLED = -1
AHEAD = 8  # places in the queue between fetching a vertex's arcs and reading them


@native.kernel
def _drain(job: Any, head: int, tail: int, level: int) -> int:
    """Settle the queue, and all that follows from it on this worker. Returns its new end."""
    queue, count, start, other = job.queue, job.count, job.start, job.other
    while head < tail:
        if head + 2 * AHEAD < tail:
            native.prefetch(start, queue[head + 2 * AHEAD])
            soon = start[queue[head + AHEAD]]
            native.prefetch(other, soon)
            native.prefetch(other, soon + 16)
        v = queue[head]
        head += 1
        if v < job.masters:
            job.value[v] = job.settle(job, v, level)
        for a in range(start[v], start[v + 1]):
            w = other[a]
            count[w] -= 1
            if count[w] == level:  # a count only falls, so this happens once
                queue[tail] = w
                tail += 1
    return tail


class Cascade:
    """`settle(job, v, level)` gives the `value` of master v. `job` also holds the `extras`.

    The shard must hold every edge of its masters, and `arcs` must list them for every replica.
    """

    def __init__(self, shard: Shard, arcs: Any, count: np.ndarray, settle: Any, **extras: Any):
        self.shard, self.done, self.rounds = shard, 0, 0
        self.count, self.value = count.astype(np.int32), np.full(shard.size, UNSETTLED, np.int32)
        self.count[shard.masters :] = -1  # a mirror's turn comes from its master
        self.job = Struct(
            start=arcs.start,
            other=arcs.other,
            masters=shard.masters,
            queue=np.empty(shard.size, np.int32),
            count=self.count,
            value=self.value,
            settle=settle,
            **extras,
        )
        self.mirror = np.full(shard.edges.n * (shard.group.size > 1), -1, np.int32)
        self.mirror[shard.index[shard.masters :]] = np.arange(shard.masters, shard.size)

    def round(self, due: np.ndarray, level: int) -> np.ndarray | None:
        """Settle these replicas and all that follows here, then swap news with the other workers.

        Returns the mirrors that are due next, or None once no worker has any.
        """
        shard, queue, head = self.shard, self.job.queue, self.done
        queue[head : head + len(due)] = due
        self.done = _drain(self.job, head, head + len(due), level)
        self.rounds += 1
        if shard.group.size == 1:
            return None
        ours = queue[head : self.done]
        ours = ours[ours < shard.masters]
        news = shard.group.gather_all((shard.index[ours].astype(np.int32), self.value[ours]))
        index, value = map(np.concatenate, zip(*news, strict=True))
        mirrors = self.mirror[index]
        due = mirrors[here := mirrors >= 0]
        self.value[due] = value[here]
        return due if len(index) else None
