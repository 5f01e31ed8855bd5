"""Shortest paths from one vertex, with each vertex's predecessor on its path.

python examples/shortest_paths.py [FILE [ID]]
"""

import math
import sys
from pathlib import Path

import gasworks as gw


class ShortestPaths(gw.VertexProgram):
    """Weights must not be negative."""

    start: gw.Vertex
    combine = gw.MIN  # of (distance, sender) pairs, so the sender comes with the least distance

    class State:
        distance: float = math.inf
        predecessor: gw.Vertex  # an index here, and an id in the result

    def init(self, v):
        if v.index == self.start:
            v.distance = 0.0
            return True

    def send(self, v, edge):
        return v.distance + edge.weight, v.index

    def apply(self, v, offer):
        if offer[0] >= v.distance:
            return False
        v.distance, v.predecessor = offer
        return True

    def priority(self, v):  # near vertices send first, which spares most corrections
        return v.distance


if __name__ == "__main__":
    file = sys.argv[1] if len(sys.argv) > 1 else Path(__file__).parent / "data" / "pages.tsv"
    graph = gw.read(file)
    start = sys.argv[2] if len(sys.argv) > 2 else graph.ids.to_list()[0]
    print(gw.run(ShortestPaths(start=start), graph))
