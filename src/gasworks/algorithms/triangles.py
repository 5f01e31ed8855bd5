"""Triangles and clustering.

Each edge points up, to its end of higher degree, which leaves no vertex more than sqrt(2m) of them.
A triangle is found once, from its lowest vertex u: it is a w that is above both u and some v above
u. A worker holds the upward rows of its masters, and sees those of one other worker at a time.
"""

from typing import Any

import numpy as np

from .. import native
from ..native import Struct, constant
from ..partition import BOTH, Shard
from ..runtime import Result, Session
from .command import Option, command
from .direct import Solved, note_no_rounds, solve
from .neighbours import neighbours, over_rows, starts

SIEVE = 1 << 14  # bytes, which must stay in the L1 cache
AHEAD = 8  # arcs between fetching a row and reading it


@native.kernel
def _point_up(task: int, lane: int, bounds: Any, job: Any) -> None:
    """Count each row's upward arcs or, once `up` has room, copy them there by global index."""
    arcs, up, degree, index = job.arcs, job.up, job.degree, job.index
    for v in range(bounds[task], bounds[task + 1]):
        at, found = up.start[index[v]], 0
        for a in range(arcs.start[v], arcs.start[v + 1]):
            w = arcs.other[a]
            above = degree[w] > degree[v]
            if degree[w] == degree[v]:
                above = index[w] > index[v]
            if len(up.other) and found < job.length[v]:
                up.other[at + found] = index[w] if job.renumber else w
                if len(up.ways):
                    up.ways[at + found] = arcs.ways[a]
            found += above
        job.length[v] = found


@native.kernel
def _close(task: int, lane: int, bounds: Any, job: Any) -> int:
    """Credit the corners of each triangle whose u has a row in `ours`, and whose v in `theirs`.

    A corner gets 1 or, when `weighed`, the ways of the side opposite. `mark[w]` holds the ways of
    (u, w) in its low two bits and w's credit above them. It is too large for the cache, so the
    sieve first throws out nearly every w that is not above u.
    """
    ours, start, other = job.ours, job.theirs.start, job.theirs.other
    mark, sieve, passed = job.mark[lane], job.sieve[lane], job.passed[lane]
    visits, horizon = 0, len(ours.other) - 2 * AHEAD
    for u in range(bounds[task], bounds[task + 1]):
        first, last, own = ours.start[u], ours.start[u + 1], 0
        for a in range(first, last):
            w = ours.other[a]
            sieve[w % SIEVE], mark[w] = 1, ours.ways[a] if job.weighed else 1
        for a in range(first, last):
            if a < horizon:
                native.prefetch(start, ours.other[a + 2 * AHEAD])
                soon = start[ours.other[a + AHEAD]]
                native.prefetch(other, soon)
                native.prefetch(other, soon + 16)
            if last - first == 1:
                break
            v, count, middle = ours.other[a], 0, 0
            for b in range(start[v], start[v + 1]):
                passed[count] = b
                count += sieve[other[b] % SIEVE]
            for i in range(count):
                b = passed[i]
                marked = mark[other[b]]
                hit = int(marked != 0)
                mark[other[b]] = marked + 4 * hit * (ours.ways[a] if job.weighed else 1)
                middle += marked & 3
                own += hit * job.theirs.ways[b] if job.weighed else hit
            mark[v] += 4 * middle
            visits += start[v + 1] - start[v]
        for a in range(first, last):
            w = ours.other[a]
            if mark[w] > 3:
                native.atomic_add(job.credit, w, mark[w] >> 2)
            sieve[w % SIEVE], mark[w] = 0, 0
        if own:
            native.atomic_add(job.credit, u, own)
    return visits


def _rows(n: int, index: np.ndarray, length: np.ndarray, other: Any, ways: Any) -> Struct:
    """Rows for all n vertices, of which only those in `index` have arcs."""
    lengths = np.zeros(n, np.int32)
    lengths[index] = length
    return Struct(start=starts(lengths), other=other, ways=ways)


def _upward(shard: Shard, arcs: Struct, degree: np.ndarray) -> tuple[np.ndarray, ...]:
    """The masters' upward rows, as `_rows` takes them."""
    n, start = shard.edges.n, arcs.start[: shard.masters + 1]
    index, length = shard.index.astype(np.int32), np.zeros(shard.masters, np.int32)
    job = Struct(arcs=arcs, degree=degree, index=index, length=length)
    job.renumber = shard.group.size > 1
    job.up = Struct(start=np.zeros(n + 1, np.int64), other=arcs.other[:0], ways=arcs.ways[:0])
    over_rows(_point_up, start, job)
    other = np.empty(length.sum(), np.uint32)
    ways = np.empty(len(other) if len(arcs.ways) else 0, np.uint8)
    rows = index[: shard.masters], length, other, ways
    job.up = _rows(n, *rows)
    over_rows(_point_up, start, job)
    return rows


def _count(shard: Shard, directed: bool) -> Solved:
    arcs, group, n, lanes = (
        neighbours(shard, directed),
        shard.group,
        shard.edges.n,
        native.threads(),
    )
    degree = np.diff(arcs.start).astype(np.int32)
    shard.broadcast(degree)
    rows = _upward(shard, arcs, degree)
    longest = max(group.gather_all(int(rows[1].max(initial=0))))
    job = Struct(
        ours=_rows(n, *rows),
        mark=np.zeros((lanes, n), np.int32),
        sieve=np.zeros((lanes, SIEVE), np.uint8),
        passed=np.empty((lanes, longest + 16), np.int64),  # padded, so lanes share no cache line
    )
    credits, visits = np.zeros((1 + directed, n), np.int64), 0
    for step in range(group.size):
        offers = [
            rows if p == (group.rank + step) % group.size else None for p in range(group.size)
        ]
        job.theirs = _rows(n, *group.exchange(offers)[group.rank - step]) if step else job.ours
        for weighed, credit in enumerate(credits):
            job.credit, job.weighed = credit, constant(weighed)
            visits += over_rows(_close, job.ours.start, job)
    count, *weighed_count = (shard.combine(credit[shard.index], np.add) for credit in credits)
    links, pairs = weighed_count[0] if directed else 2 * count, degree * (degree - 1.0)
    return Solved({"triangles": count, "clustering": links / np.maximum(pairs, 1)}, visits)


@command(
    "count each vertex's triangles, and its clustering coefficient",
    "edges.tsv --top 20",
    Option("--directed-clustering", None, "count links among neighbours by direction (LDBC's LCC)"),
)
def triangles(graph: Any, *, directed_clustering: bool = False, **options: Any) -> Result:
    """Triangles at each vertex of the simple undirected graph, and its clustering coefficient.

    That is the share of its pairs of neighbours that are linked, and 0 below degree 2. With
    `directed_clustering` the pairs are ordered, as in Graphalytics: a one-way link counts half.

    >>> import gasworks as gw
    >>> result = gw.triangles([("a", "b"), ("b", "c"), ("c", "a"), ("c", "d")])
    >>> result["triangles"].tolist(), result["clustering"].round(2).tolist()
    ([1, 1, 1, 0], [1.0, 1.0, 0.33, 0.0])
    """
    with Session(graph, **options) as session:
        note_no_rounds(session, "triangles")
        directed = bool(directed_clustering) and not session.graph.undirected
        columns = solve(session, session.layout(BOTH, cut=False), _count, directed)
        session.report.facts["triangles"] = int(columns["triangles"].sum()) // 3
        return session.result(columns)
