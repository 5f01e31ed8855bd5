"""PageRank that sends only what changed, so that a round costs less as the ranks settle.

python examples/delta_pagerank.py [FILE]
"""

import sys
from pathlib import Path

import gasworks as gw


class DeltaPageRank(gw.VertexProgram):
    damping: float = 0.85
    threshold: float = 1e-9  # a vertex saves up smaller changes

    class State:
        rank: float  # divide by the sum of the ranks to get PageRank
        _saved: float
        _sending: float

    def init(self, v):
        v.rank = v._sending = 1 - self.damping
        return True

    def send(self, v, edge):
        if edge.weight > 0:
            return self.damping * v._sending * edge.weight / v.out_weight

    def apply(self, v, arrived):
        v.rank += arrived
        v._saved += arrived
        if v._saved < self.threshold:
            return False
        v._sending, v._saved = v._saved, 0.0
        return True


if __name__ == "__main__":
    file = sys.argv[1] if len(sys.argv) > 1 else Path(__file__).parent / "data" / "pages.tsv"
    print(gw.run(DeltaPageRank(), file))
