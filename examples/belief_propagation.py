"""Loopy belief propagation: each vertex is a yes or a no, and neighbours tend to agree.

Beliefs and messages are log odds. Each edge keeps the last message in either direction, since a
vertex must not tell a neighbour what it heard from that neighbour. On a tree the result is exact.

python examples/belief_propagation.py [FILE [PRIORS]]
"""

import math
import sys
from pathlib import Path

import gasworks as gw


class Beliefs(gw.VertexProgram):
    agreement: float = 0.6  # the chance that two neighbours agree, other things being equal
    tolerance: float = 1e-9

    gather_edges = gw.ALL

    class State:
        chance: float
        prior: float = 0.5  # above 0 and below 1; give it with `initial=`
        _belief: float

    class Edge:
        to_source: float
        to_target: float

    def gather(self, v, edge, other):
        return edge.to_source if edge.outgoing else edge.to_target

    def apply(self, v, heard):
        v._belief = math.log(v.prior / (1 - v.prior)) + heard
        v.chance = (1 + math.tanh(v._belief / 2)) / 2
        return True

    def scatter(self, v, edge, other):
        if other.index == v.index:
            return False
        own = v._belief - self.gather(v, edge, other)
        message = 2 * math.atanh((2 * self.agreement - 1) * math.tanh(own / 2))
        if edge.outgoing:
            before, edge.to_target = edge.to_target, message
        else:
            before, edge.to_source = edge.to_source, message
        return abs(message - before) > self.tolerance


if __name__ == "__main__":
    file = sys.argv[1] if len(sys.argv) > 1 else Path(__file__).parent / "data" / "pages.tsv"
    graph = gw.read(file)
    priors = sys.argv[2] if len(sys.argv) > 2 else {graph.ids.to_list()[0]: {"prior": 0.99}}
    print(gw.run(Beliefs(), graph, initial=priors))
