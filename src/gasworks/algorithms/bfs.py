"""Breadth-first search.

In step, a vertex's hops are the round in which it is first woken, and the engine's switch from
pushing to pulling makes that Beamer's direction-optimising search. Out of step, a shorter way may
be found later, so the other modes run shortest paths with every length 1.
"""

import math
from dataclasses import replace
from typing import Any

from ..gas import NONE, OUT, Vertex, VertexProgram
from ..runtime import Result, Session
from .command import START, command
from .distances import Distances


class Levels(VertexProgram):
    start: Vertex

    gather_edges, scatter_edges = NONE, OUT
    modes = ("sync",)

    class State:
        distance: float = math.inf
        _seen: bool = False  # an eighth of the size, for the edges to read

    def init(self, v: Any) -> Any:
        return v.index == self.start and self.apply(v, 0.0)

    def apply(self, v: Any, total: float) -> bool:
        v.distance, v._seen = self.round, True
        return True

    def scatter(self, v: Any, edge: Any, other: Any) -> bool:
        return not other._seen


class Hops(Distances):
    def send(self, v: Any, edge: Any) -> Any:
        return v.distance + 1


@command("hops from one vertex, along the edges' direction", "edges.tsv --from 5", START)
def bfs(graph: Any, start: Any, **options: Any) -> Result:
    """The fewest edges from `start` to each vertex, or infinity. Weights are ignored.

    >>> import gasworks as gw
    >>> gw.bfs([(1, 2), (2, 3), (4, 1)], start=1).to_dict()
    {1: 0.0, 2: 1.0, 3: 2.0, 4: inf}
    """
    with Session(graph, {"weight": "none"}, **options) as session:
        program = Levels if session.options.mode in (None, "sync") else Hops
        result = session.run(program(start=start))
    table = {"id": result.table["id"], "hops": result["distance"]}
    return replace(result, table=table, descending=False)
