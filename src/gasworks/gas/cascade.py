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
HEAD, TAIL = range(2)
TASK_VERTICES = 256
WIDE = 4 * TASK_VERTICES
FEW_THREADS = 2  # so many, with atomic counts, are no faster than one without


def _settle(job: Any, lane: int, head: int, tail: int, level: int) -> int:
    """Give the vertex at the queue's head its value, and return it."""
    queue, start = job.queue, job.start
    if head + 2 * AHEAD < tail:
        native.prefetch(start, queue[head + 2 * AHEAD])
        soon = start[queue[head + AHEAD]]
        native.prefetch(job.other, soon)
        native.prefetch(job.other, soon + 16)
    v: int = queue[head]
    if v < job.masters:
        job.value[v] = job.settle(job, lane, v, level)
    return v


@native.kernel
def _drain(job: Any, level: int, wide: int) -> None:
    """Follow the queue on one thread, until it is empty or `wide` vertices wait in it."""
    queue, count, head, tail = job.queue, job.count, job.ends[HEAD], job.ends[TAIL]
    while 0 < tail - head < wide:
        v = _settle(job, 0, head, tail, level)
        head += 1
        for a in range(job.start[v], job.start[v + 1]):
            w = job.other[a]
            count[w] -= 1
            if count[w] == level:  # a count only falls, so this happens once
                queue[tail] = w
                tail += 1
    job.ends[HEAD], job.ends[TAIL] = head, tail


def _append(job: Any, found: np.ndarray, count: int) -> None:
    at = native.atomic_add(job.ends, TAIL, count)
    for i in range(count):
        job.queue[at + i] = found[i]


@native.kernel
def _advance(task: int, lane: int, job: Any, level: int, head: int, tail: int) -> None:
    """Settle one stretch of the queue, beside other threads."""
    first, found, count = head + task * TASK_VERTICES, job.found[lane], 0
    last = min(first + TASK_VERTICES, tail)
    for at in range(first, last):
        v = _settle(job, lane, at, last, level)
        for a in range(job.start[v], job.start[v + 1]):
            w = job.other[a]
            if job.count[w] > level and native.atomic_add(job.count, w, -1) == level + 1:
                found[count] = w
                count += 1
                if count == len(found):
                    _append(job, found, count)
                    count = 0
    _append(job, found, count)


class Cascade:
    """`settle(job, lane, v, level)` gives the `value` of master v. `job` also holds the `extras`.

    The shard must hold every edge of its masters, and `arcs` must list them for every replica.
    """

    def __init__(self, shard: Shard, arcs: Any, count: np.ndarray, settle: Any, **extras: Any):
        self.shard, self.rounds = shard, 0
        self.count, self.value = count.astype(np.int32), np.full(shard.size, UNSETTLED, np.int32)
        self.count[shard.masters :] = -1  # a mirror's turn comes from its master
        self.job = Struct(
            start=arcs.start,
            other=arcs.other,
            masters=shard.masters,
            queue=np.empty(shard.size, np.int32),
            ends=np.zeros(2, np.int64),
            found=np.empty((native.threads(), 1024), np.int32),
            count=self.count,
            value=self.value,
            settle=settle,
            **extras,
        )
        self.mirror = np.full(shard.edges.n * (shard.group.size > 1), -1, np.int32)
        self.mirror[shard.index[shard.masters :]] = np.arange(shard.masters, shard.size)

    def _empty_queue(self, level: int) -> None:
        job, wide = self.job, WIDE if native.threads() > FEW_THREADS else self.shard.size + 1
        while True:
            _drain(job, level, wide)
            head, tail = job.ends.tolist()
            if head == tail:
                return
            _advance.across(-(-(tail - head) // TASK_VERTICES), job, level, head, tail)
            job.ends[HEAD] = tail

    def round(self, due: np.ndarray, level: int) -> np.ndarray | None:
        """Settle these replicas and all that follows here, then swap news with the other workers.

        Returns the mirrors that are due next, or None once no worker has any.
        """
        shard, queue, ends = self.shard, self.job.queue, self.job.ends
        first = int(ends[TAIL])
        ends[TAIL] += len(due)
        queue[first : ends[TAIL]] = due
        self._empty_queue(level)
        self.rounds += 1
        if shard.group.size == 1:
            return None
        ours = queue[first : ends[TAIL]]
        ours = ours[ours < shard.masters]
        news = shard.group.gather_all((shard.index[ours].astype(np.int32), self.value[ours]))
        index, value = map(np.concatenate, zip(*news, strict=True))
        mirrors = self.mirror[index]
        due = mirrors[here := mirrors >= 0]
        self.value[due] = value[here]
        return due if len(index) else None
