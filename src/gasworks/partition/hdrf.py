"""High-Degree Replicated First (Petroni and others, 2015), and PowerGraph's greedy cut.

Edges come in a seeded shuffle, and each goes to the part that scores best: one that already has
its ends, and has few edges. Every choice depends on those before it, so worker 0 makes them all,
a batch at a time. The cut is then the same however the rows are sliced.
"""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from .. import native
from ..datasets.group import Group, place
from ..graph import Graph
from ..native import prefetch
from .cut import Cut, part_type
from .rows import rows

BATCH = 1 << 16  # edges: a batch is visited out of order, so it should fit the L2 cache
SLACK = 1.02  # a part with this much of an even share is full, whatever it scores
AHEAD = 12  # edges between the prefetch of a vertex and its use
# A score is a whole number with its part in the low bits, so the best is found with no branch.
ONE, PART_BITS = 1 << 42, 16


@native.kernel
def _stream(job: Any, source: Any, target: Any, order: np.ndarray, placed: np.ndarray) -> None:
    known, width, loads, full = job.known, job.width, job.loads, job.full
    least, most = loads[0], loads[0]
    for load in loads:
        least, most = min(least, load), max(most, load)
    for i in range(len(order)):
        soon = order[min(i + AHEAD, len(order) - 1)]
        prefetch(known, source[soon] * width)
        prefetch(known, target[soon] * width)
        u, v = source[order[i]] * width, target[order[i]] * width
        known[u] += 1
        known[v] += 1
        # The end of lower degree pulls harder, so the other is the one to be replicated.
        lean = job.by_degree * known[v] / (known[u] + known[v])
        pull_u, pull_v = int(ONE * (1 + lean)), int(ONE * (1 + job.by_degree - lean))
        push = int(ONE * job.balance / (1 + most - least))
        top, least = 0, most
        for word in range(1, width):
            has_u, has_v = known[u + word], known[v + word]
            for part in range(32 * (word - 1), min(32 * word, len(loads))):
                score = 1 + (has_u & 1) * pull_u + (has_v & 1) * pull_v
                score = (score + push * (most - loads[part])) * (loads[part] < full)
                top, least = max(top, score << PART_BITS | part), min(least, loads[part])
                has_u, has_v = has_u >> 1, has_v >> 1
        best = top & (1 << PART_BITS) - 1
        placed[order[i]] = best
        known[u + 1 + (best >> 5)] |= 1 << (best & 31)
        known[v + 1 + (best >> 5)] |= 1 << (best & 31)
        loads[best] += 1
        most = max(most, loads[best])


@dataclass(frozen=True)
class Scorer:
    by_degree: float  # how much more a part is worth for holding the end of lower degree
    balance: float  # what the emptiest part gains over the fullest; holding an end is worth 1

    def __call__(self, edges: Graph, parts: int, group: Group) -> Cut:
        first, total = place(group, edges.edges)
        steps, width = -(-total // BATCH), 1 + -(-parts // 32)
        job = native.Struct(
            # For each vertex, its degree so far and then a bit for each part that has it.
            known=np.zeros(edges.n * width if group.rank == 0 else 0, np.uint32),
            width=width,
            loads=np.zeros(parts, np.int64),
            full=math.ceil(SLACK * total / parts),
            by_degree=self.by_degree,
            balance=self.balance,
        )
        shuffled = np.random.default_rng(0).permutation(min(total, BATCH))
        placed = np.empty(edges.edges, part_type(parts))
        for step in range(steps):
            ours = slice((step - first) % steps, None, steps)  # a batch spans the whole file
            ends = edges.source[ours].copy(), edges.target[ours].copy()
            asked = group.exchange([ends] + [None] * (group.size - 1))
            answers: list[Any] = [None] * group.size
            if group.rank == 0:
                source, target = map(np.concatenate, zip(*asked, strict=True))
                chosen = np.empty(len(source), placed.dtype)
                _stream(job, source, target, shuffled[shuffled < len(source)], chosen)
                answers = np.split(chosen, np.cumsum([len(each[0]) for each in asked[:-1]]))
            placed[ours] = group.exchange(answers)[0]
        return Cut(rows([], edges.n, parts, group), placed, placed)


hdrf = Scorer(by_degree=1.0, balance=1.1)
greedy = Scorer(by_degree=0.0, balance=1.0)
