"""A maximal independent set: no two members are neighbours, and no vertex could be added.

Each vertex draws a ticket, and joins if no neighbour with a better ticket does. That is the greedy
algorithm in a random order, which takes few rounds. Direction and self loops are ignored.

python examples/independent_set.py [FILE]
"""

import sys
from pathlib import Path

import gasworks as gw


class IndependentSet(gw.VertexProgram):
    gather_edges = gw.ALL

    class State:
        member: bool
        ticket: float

    def init(self, v):
        v.ticket = self.random()

    def ahead(self, a, b):
        return (a.ticket, a.index) < (b.ticket, b.index)

    def gather(self, v, edge, other):
        return other.member and self.ahead(other, v)

    def apply(self, v, rivals):
        was, v.member = v.member, rivals == 0
        return v.member != was

    def scatter(self, v, edge, other):
        return self.ahead(v, other)


if __name__ == "__main__":
    file = sys.argv[1] if len(sys.argv) > 1 else Path(__file__).parent / "data" / "pages.tsv"
    print(gw.run(IndependentSet(), file))
