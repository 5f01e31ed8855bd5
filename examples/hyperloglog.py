"""About how many vertices each can reach in a few hops, itself included.

Each vertex keeps a HyperLogLog sketch of what it reaches. The sketch of a union is the elementwise
maximum, so a hop is one gather. The relative error is about 1.04 / sqrt(registers).

python examples/hyperloglog.py [FILE]
"""

import math
import sys
from pathlib import Path

import numpy as np

import gasworks as gw


class Reach(gw.VertexProgram):
    hops: int = 2
    registers: int = 256

    gather_edges = gw.OUT
    combine = gw.MAX
    modes = ("sync",)  # where a round is exactly one hop

    class State:
        reach: float
        _sketch: np.ndarray = gw.vector("registers", np.int8)  # `_` keeps it out of the result

    def init(self, v):
        tosses = 1
        while self.random() < 0.5:
            tosses += 1
        v._sketch[int(self.random() * self.registers)] = tosses

    def gather(self, v, edge, other):
        return other._sketch

    def apply(self, v, seen):
        grew = False
        for k in range(self.registers):
            if seen[k] > v._sketch[k]:
                v._sketch[k], grew = seen[k], True
        return grew and self.round < self.hops

    def finish(self, v):
        m, total, empty = self.registers, 0.0, 0
        for tosses in v._sketch:
            total += 0.5**tosses
            empty += tosses == 0
        v.reach = 0.7213 / (1 + 1.079 / m) * m * m / total
        if v.reach < 2.5 * m and empty:  # a small set is better judged by its empty registers
            v.reach = m * math.log(m / empty)


if __name__ == "__main__":
    file = sys.argv[1] if len(sys.argv) > 1 else Path(__file__).parent / "data" / "pages.tsv"
    print(gw.run(Reach(), file))
