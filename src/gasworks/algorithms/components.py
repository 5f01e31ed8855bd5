"""Connected components.

Weak ones come from union-find, in one pass over the edges as they lie. A root is only ever hung
under a smaller one, so whatever the threads do, each tree ends with its smallest vertex on top.
"""

from typing import Any

import numpy as np

from .. import native
from ..gas import ALL, MIN, VertexProgram
from ..partition import Shard
from ..runtime import Result, Session
from .command import Option, command
from .direct import UNWEIGHTED, Solved, note_no_rounds, solve, wants_rounds
from .strong import strong_labels

TASK_EDGES = 1 << 15
AHEAD = 16  # edges between fetching their ends' parents, their grandparents, and reading them


class Components(VertexProgram):
    """The least label spreads through each component.

    Labels are in a random order, so each vertex changes about log n times. In order of index, the
    vertices of a numbered path would change n / 2 times each.
    """

    gather_edges = ALL
    combine = MIN
    modes = ("waves", "sync", "ssp", "async")

    class State:
        label: int = 0  # random bits, above the index of the vertex that it came from

    def init(self, v: Any) -> None:
        v.label = self.hash(v.index) >> 31 << 31 | v.index

    def gather(self, v: Any, edge: Any, other: Any) -> Any:
        return other.label

    def apply(self, v: Any, least: Any) -> Any:
        changed = least < v.label
        v.label = min(least, v.label)
        return changed

    def scatter(self, v: Any, edge: Any, other: Any) -> Any:
        return v.label < other.label


def _root(parent: np.ndarray, v: Any) -> Any:
    """Halves the path as it goes. Any ancestor is a right parent, so a race does no harm."""
    while True:
        above = parent[v]
        top = parent[above]
        if above == top:
            return top
        parent[v] = top
        v = top


@native.kernel
def _join(task: int, lane: int, parent: np.ndarray, source: Any, target: Any) -> None:
    for edge in range(task * TASK_EDGES, min((task + 1) * TASK_EDGES, len(source))):
        if edge + 2 * AHEAD < len(source):
            native.prefetch(parent, source[edge + 2 * AHEAD])
            native.prefetch(parent, target[edge + 2 * AHEAD])
            native.prefetch(parent, parent[source[edge + AHEAD]])
            native.prefetch(parent, parent[target[edge + AHEAD]])
        a, b = source[edge], target[edge]
        while parent[a] != parent[b]:
            a, b = _root(parent, a), _root(parent, b)
            if a == b or native.atomic_swap(parent, max(a, b), max(a, b), min(a, b)):
                break


@native.kernel
def _flatten(parent: np.ndarray) -> None:
    for v in range(len(parent)):
        parent[v] = parent[parent[v]]


def _roots(size: int, edges: list[tuple[np.ndarray, np.ndarray]]) -> np.ndarray:
    """The smallest vertex that these edges connect each vertex to."""
    parent = np.arange(size, dtype=np.int32)
    for source, target in edges:
        _join.across(-(-len(source) // TASK_EDGES), parent, source, target)
    _flatten(parent)
    return parent


def _weak_labels(shard: Shard) -> Solved:
    edges, group = shard.edges, shard.group
    label = _roots(shard.size, [(edges.source, edges.target)])
    if group.size > 1:
        # Replicas of one vertex join their trees. Masters come first and in order, so the smallest
        # vertex of a component is a root on its own worker. Only a forest of the joins is sent on.
        label = shard.index.astype(np.int32)[label]
        theirs = group.exchange([label[mirrors] for mirrors in shard.mirrors])
        root = _roots(edges.n, [(label[v], t) for v, t in zip(shard.shared, theirs, strict=True)])
        joined = np.flatnonzero(root != np.arange(edges.n)).astype(np.int32)
        label = _roots(edges.n, group.gather_all((joined, root[joined])))[label]
    return Solved({"label": label}, edges.edges)


def smallest_alike(group: np.ndarray) -> np.ndarray:
    """For each vertex, the smallest one in its group. Groups are numbered below `len(group)`."""
    smallest = np.full(len(group), len(group), np.int32)
    np.minimum.at(smallest, group, np.arange(len(group), dtype=np.int32))
    label: np.ndarray = smallest.take(group)
    return label


@native.kernel
def _measure(label: np.ndarray, size: np.ndarray) -> int:
    """Give each vertex the size of its group, whose label is never above it. Counts the groups."""
    groups = 0
    for v in range(len(label)):
        groups += size[label[v]] == 0
        size[label[v]] += 1
    for v in range(len(label) - 1, -1, -1):
        size[v] = size[label[v]]
    return groups


@command(
    "find the groups of vertices that paths connect",
    "edges.tsv -o components.tsv",
    Option("--strong", None, "follow direction: each member must reach every other"),
)
def components(graph: Any, *, strong: bool = False, **options: Any) -> Result:
    """Each vertex's `component`, named by its smallest id, and that component's `size`.

    >>> import gasworks as gw
    >>> gw.components([(1, 2), (2, 1), (2, 3), (8, 9)]).to_dict()
    {1: 1, 2: 1, 3: 1, 8: 8, 9: 8}
    >>> gw.components([(1, 2), (2, 1), (2, 3)], strong=True).to_dict("size")
    {1: 2, 2: 2, 3: 1}
    """
    with Session(graph, UNWEIGHTED, **options) as session:
        if strong and not session.graph.undirected:
            note_no_rounds(session, "strong components")
            label = solve(session, session.layout(), strong_labels)["label"]
        elif wants_rounds(session):
            label = smallest_alike(session.run(Components())["label"] % 2**31)
        else:
            label = solve(session, session.layout(), _weak_labels)["label"]
        size = np.zeros(len(label), np.int64)
        with session.working():
            session.report.facts["components"] = _measure(label, size)
            session.report.facts["largest"] = int(size.max(initial=0))
        return session.result({"component": session.holding.ids.take(label), "size": size})
