"""The algorithms of the conformance suite, their independent solvers, and the graphs.

To add an algorithm, add an entry to `ALGORITHMS`.
"""

import math
from collections.abc import Callable
from functools import cache
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pytest
import scipy.sparse as sp
from scipy.sparse import csgraph

import gasworks as gw

DAMPING = 0.6  # fewer rounds than at 0.85, through the same code


class Influence(gw.VertexProgram):
    damping: float = 0.85

    class State:
        rank: float = 1.0

    def gather(self, v, edge, other):
        return other.rank / other.out_degree

    def apply(self, v, total):
        rank = 1 - self.damping + self.damping * total
        changed = abs(rank - v.rank) > 1e-9
        v.rank = rank
        return changed


class Distance(gw.VertexProgram):
    start: gw.Vertex
    combine = gw.MIN

    class State:
        distance: float = math.inf

    def init(self, v):
        if v.index == self.start:
            v.distance = 0.0
            return True

    def gather(self, v, edge, other):
        return other.distance + edge.weight

    def apply(self, v, best):
        changed = best < v.distance
        v.distance = min(best, v.distance)
        return changed

    def scatter(self, v, edge, other):
        return v.distance + edge.weight < other.distance


class Walks(gw.VertexProgram):
    """Counts the walks of up to 3 edges that end at each vertex. One lost or repeated message
    changes the count, and so does a held vertex that runs again before it has sent."""

    buckets: int = 1

    class State:
        walks: int = 0
        _none: int = 1  # new walks with no edge yet, with one, with two
        _one: int = 0
        _two: int = 0

    def init(self, v):
        return True

    def send(self, v, edge):
        return v._none, v._one, v._two

    def apply(self, v, arrived):
        v.walks += arrived[0] + arrived[1] + arrived[2]
        v._none, v._one, v._two = 0, arrived[0], arrived[1]
        return v._one + v._two > 0

    def priority(self, v):
        return v.index % self.buckets


class Edges(NamedTuple):
    """Vertex ids are 0 to n - 1."""

    n: int
    source: np.ndarray
    target: np.ndarray
    weight: np.ndarray
    undirected: bool = False

    def arcs(self):
        back = (self.source != self.target) & self.undirected
        pairs = (self.source, self.target), (self.target, self.source), (self.weight, self.weight)
        return [np.concatenate([ahead, behind[back]]) for ahead, behind in pairs]

    def matrix(self, weighted):
        """Row v holds the arcs into v."""
        source, target, weight = self.arcs()
        values = weight if weighted else np.ones(len(weight))
        return sp.csr_array((values, (target, source)), (self.n, self.n))

    def open(self, workers):
        rows = {"source": self.source, "target": self.target, "weight": self.weight}
        how = {"vertices": list(range(self.n)), "undirected": self.undirected}
        return gw.Session(gw.read(pa.table(rows), **how), workers=workers)


def _edges(n, source, target, undirected=False):
    weight = np.random.default_rng(n).integers(0, 20, len(source)) / 4  # exact sums, and zeros
    return Edges(n, np.array(source, int), np.array(target, int), weight, undirected)


def _random(n, m, undirected=False):
    """Skewed, with sinks, loops, repeated edges and vertices that no edge names."""
    rng = np.random.default_rng(m)
    ends = rng.random((2, m)) ** [[1.5], [2]] * [[n - 9], [n - 3]]
    return _edges(n, *ends.astype(int), undirected)


GRAPHS = {
    "mixed": _random(60, 220),
    "undirected": _random(40, 60, undirected=True),
    "empty": _edges(0, [], []),
    "loops": _edges(4, [0, 0, 1, 1, 2, 3], [0, 1, 1, 1, 2, 3]),
    "hub": _edges(200, [0] * 199 + list(range(1, 200, 2)), list(range(1, 200)) + [0] * 100),
    "one edge": _edges(2, [0], [1]),
    "path": _edges(90, range(89), range(1, 90)),  # long enough for rounds inside machine code
    "large": _random(70_000, 200_000),
}


@pytest.fixture(scope="session")
def sessions():
    """`sessions(name, workers)`. Those on the main graph stay open, and the latest other."""
    yield _open
    while _opened:
        _opened.popitem()[1].close()


_opened = {}


def _open(name, workers):
    if (name, workers) not in _opened:
        for key in [key for key in _opened if key[0] not in ("mixed", name)]:
            _opened.pop(key).close()
        _opened[name, workers] = GRAPHS[name].open(workers)
    return _opened[name, workers]


def _spread(edges, weighted):
    matrix = edges.matrix(weighted)
    out = matrix.sum(axis=0)
    return matrix @ sp.diags_array(1 / np.where(out > 0, out, np.inf))


def _fixed_point(matrix):
    x = np.ones(matrix.shape[0])
    for _ in range(80):
        x = 1 - DAMPING + DAMPING * (matrix @ x)
    return x


def _pagerank(edges):
    ranks = _fixed_point(_spread(edges, weighted=True))
    return ranks / ranks.sum()


def _distances(edges):
    source, target, weight = edges.arcs()
    distance, before = np.where(np.arange(edges.n) == 0, 0, np.inf), None
    while not np.array_equal(distance, before):
        before = distance.copy()
        np.minimum.at(distance, target, before[source] + weight)
    return distance


def _walks(edges):
    matrix = edges.matrix(weighted=False)
    return matrix @ (1 + matrix @ (1 + matrix @ np.ones(edges.n)))


def _components(edges):
    _, labels = csgraph.connected_components(edges.matrix(weighted=False), directed=False)
    return np.unique(labels, return_index=True)[1][labels]


class Algorithm(NamedTuple):
    run: Callable  # takes a session and the engine's options
    column: str
    solve: Callable
    error: float = 0.0  # the most that is allowed, in L1 and as a share of the total
    starts: bool = False  # at vertex 0, so not on the empty graph


def _program(program):
    return lambda graph, **options: gw.run(program, graph, **options)


ALGORITHMS = {
    "pagerank": Algorithm(
        lambda graph, **options: gw.pagerank(graph, damping=DAMPING, **options),
        "rank",
        _pagerank,
        error=1e-6,
    ),
    "Influence": Algorithm(
        _program(Influence(damping=DAMPING)),
        "rank",
        lambda edges: _fixed_point(_spread(edges, weighted=False)),
        error=1e-7,
    ),
    "Distance": Algorithm(_program(Distance(start=0)), "distance", _distances, starts=True),
    "distances": Algorithm(
        lambda graph, **options: gw.distances(graph, start=0, **options),
        "distance",
        _distances,
        starts=True,
    ),
    "Walks": Algorithm(_program(Walks()), "walks", _walks),
    "Walks in buckets": Algorithm(_program(Walks(buckets=5)), "walks", _walks),
    "components": Algorithm(gw.components, "component", _components),
}


@cache
def answer(algorithm, graph):
    return ALGORITHMS[algorithm].solve(GRAPHS[graph]) if GRAPHS[graph].n else np.zeros(0)


def verify(algorithm, graph, found):
    right, allowed = answer(algorithm, graph), ALGORITHMS[algorithm].error
    if allowed:
        assert np.abs(found - right).sum() <= allowed * right.sum()
    else:
        np.testing.assert_array_equal(found, right)


def conform(session, algorithm, graph, **options):
    """Run, check the answer, and return the result."""
    entry = ALGORITHMS[algorithm]
    result = entry.run(session, **options)
    assert result.report.converged
    assert result.ids.tolist() == list(range(GRAPHS[graph].n))
    verify(algorithm, graph, result[entry.column])
    return result
