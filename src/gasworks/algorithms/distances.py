"""Shortest paths from one vertex, by delta-stepping (Meyer and Sanders).

A vertex whose distance falls offers it to its neighbours. Near vertices go first, a bucket at a
time, so that few offers are made twice. Any order ends at the same distances.
"""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from ..gas import MIN, Vertex, VertexProgram
from ..runtime import Result, Session, Worker
from ..runtime.session import original
from .command import START, command

SAMPLE = 4096


class Distances(VertexProgram):
    start: Vertex
    bucket: float = 1.0

    combine = MIN.so_far()

    class State:
        distance: float = math.inf

    def init(self, v: Any) -> Any:
        if v.index == self.start:
            v.distance = 0.0
        return v.index == self.start

    def send(self, v: Any, edge: Any) -> Any:
        return v.distance + edge.weight

    def apply(self, v: Any, best: float) -> Any:
        changed = best < v.distance
        v.distance = min(best, v.distance)
        return changed

    def priority(self, v: Any) -> Any:
        return v.distance / self.bucket


def _lengths(worker: Worker, step: int) -> Any:
    """The same rows on any number of workers, so that a checkpoint finds the same parameters."""
    edges: Any = worker.edges
    return edges.weight[-edges.first_row % step :: step].copy()


def _bucket(session: Session) -> float:
    """A width within which a vertex has about two edges: enough for a round, and little waste."""
    if session.graph.weight is None:
        return 1.0
    lengths = np.sort(np.concatenate(session.execute(_lengths, 1 + session.report.edges // SAMPLE)))
    lengths = lengths[lengths > 0]
    arcs = session.report.edges * (1 + session.graph.undirected)
    share = min(2 * session.graph.n / max(arcs, 1), 0.5)
    return float(lengths[int(share * len(lengths))]) if len(lengths) else 1.0


@command("lengths of the shortest paths from one vertex", "roads.csv --from Oslo", START)
def distances(graph: Any, start: Any, **options: Any) -> Result:
    """Each vertex's distance from `start`, or infinity. A third column holds the lengths.

    >>> import gasworks as gw
    >>> gw.distances([("a", "b", 5), ("a", "c", 1), ("c", "b", 2)], start="a").to_dict()
    {'a': 0.0, 'b': 3.0, 'c': 1.0}
    """
    needs = {"nonnegative": True, "third_is_weight": True, "merge": "min"}
    if options.get("partition") is None and not isinstance(original(graph), Session):
        options["partition"] = "ranges"  # on roads, a path then seldom crosses between workers
    with Session(graph, needs, **options) as session:
        # The answer is the same in every mode, and thousands of small rounds are slow in step.
        free = session.options.workers > 1 and session.options.rounds is None
        mode = session.options.mode or ("async" if free else None)
        result = session.run(Distances(start=start, bucket=_bucket(session)), mode=mode)
    return replace(result, descending=False)
