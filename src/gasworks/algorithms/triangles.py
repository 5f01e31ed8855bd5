"""Triangles and clustering.

Each edge points up, to its end of higher degree, which leaves no vertex more than about sqrt(2m)
of them. A triangle is found once, from its lowest vertex u: it is a w that is above both u and some
v above u. A worker holds the upward rows of its masters, and sees one other worker's at a time.

Most of that search goes on among the few highest vertices. The links among those hubs are kept as
a matrix of bits, where one instruction tries 64 candidates for w.
"""

import functools
from typing import Any

import numpy as np

from .. import native
from ..native import Struct, constant
from ..native.primitives import lowest_bit
from ..partition import BOTH, Shard
from ..runtime import Result, Session
from .command import Option, command
from .direct import UNWEIGHTED, Solved, note_no_rounds, solve
from .neighbours import neighbours, over_rows

SIEVE = 1 << 14  # bytes, which must stay in the L1 cache
AHEAD = 8  # arcs between fetching a row and reading it
MOST_HUBS = 1 << 13  # their matrix takes 8 MB
HUB_DEGREE = 64
FULL = 1 << 29  # a mark that holds this much must be emptied before it can overflow


def _height(job: Any, v: int) -> Any:
    """Vertices are ordered by a byte for the degree, which the cache can hold, then by index."""
    return int(job.grade[v]) << 32 | (job.index[v] if job.renumbered else v)


@native.kernel
def _point_up(task: int, lane: int, bounds: Any, job: Any) -> None:
    """Count each row's upward arcs or, once `up` has room, copy them there by index."""
    arcs, up = job.arcs, job.up
    for v in range(bounds[task], bounds[task + 1]):
        height, found = _height(job, v), 0
        for first in range(arcs.start[v], arcs.start[v + 1], 32):
            above = 0
            for i in range(min(32, arcs.start[v + 1] - first)):
                above |= int(_height(job, arcs.other[first + i]) > height) << i
            while above and len(up.other):
                a, at = first + lowest_bit(above), up.start[job.index[v]] + found
                up.other[at] = _height(job, arcs.other[a]) & 0xFFFFFFFF
                if len(up.ways):
                    up.ways[at] = arcs.ways[a]
                above, found = above & above - 1, found + 1
            found += _ones(above)
        job.length[v] = found


def _ones(word: Any) -> int:
    """The bits that are set. The compiler knows this formula, and makes it one instruction."""
    x = np.uint64(word)
    x -= (x >> np.uint64(1)) & np.uint64(0x5555555555555555)
    x = (x & np.uint64(0x3333333333333333)) + ((x >> np.uint64(2)) & np.uint64(0x3333333333333333))
    x = (x + (x >> np.uint64(4))) & np.uint64(0x0F0F0F0F0F0F0F0F)
    return int(np.int64((x * np.uint64(0x0101010101010101)) >> np.uint64(56)))


@native.kernel
def _close(task: int, lane: int, bounds: Any, job: Any) -> int:
    """Credit the corners of each triangle whose u has a row in `ours`, and whose v in `theirs`.

    A corner gets 1 or, when `weighed`, the ways of the side opposite. `mark[w]` holds the ways of
    (u, w) in its low two bits, and above them the credit that this thread has for w. It is too
    large for the cache, so the sieve first throws out nearly every w that is not above u.
    """
    ours, start, other = job.ours, job.theirs.start, job.theirs.other
    mark, sieve = job.mark[lane], job.sieve[lane]
    visits, horizon = 0, len(ours.other) - 2 * AHEAD
    for u in range(bounds[task], bounds[task + 1]):
        row, own = range(ours.start[u], ours.start[u + 1]), 0
        if ours.start[u + 1] - ours.start[u] < 2:
            continue
        for a in row:
            sieve[ours.other[a] % SIEVE] = 1
            mark[ours.other[a]] += ours.ways[a] if job.weighed else 1
        for a in row:
            if a < horizon:
                later, soon = ours.other[a + 2 * AHEAD], start[ours.other[a + AHEAD]]
                native.prefetch(start, later)
                native.prefetch(mark, later)
                native.prefetch(job.hub, later)
                native.prefetch(other, soon)
                native.prefetch(other, soon + 16)
            v, middle = ours.other[a], 0
            if job.hub[v] >= 0:
                continue
            for first in range(start[v], start[v + 1], 32):
                passed = 0
                for i in range(min(32, start[v + 1] - first)):
                    passed |= int(sieve[other[first + i] % SIEVE]) << i
                while passed:
                    b, passed = first + lowest_bit(passed), passed & passed - 1
                    ways = mark[other[b]] & 3
                    if ways:
                        mark[other[b]] += 4 * (ours.ways[a] if job.weighed else 1)
                        middle += ways
                        own += job.theirs.ways[b] if job.weighed else 1
            mark[v] += 4 * middle
            visits += start[v + 1] - start[v]
        for a in row:
            w = ours.other[a]
            sieve[w % SIEVE], mark[w] = 0, mark[w] & ~3
            if mark[w] >= FULL:
                native.atomic_add(job.credit, w, mark[w] >> 2)
                mark[w] = 0
        job.own[u] += own
    return visits


@native.kernel
def _link_hubs(rows: Any, hubs: np.ndarray, hub: np.ndarray, links: np.ndarray) -> None:
    for i in range(len(hubs)):
        for a in range(rows.start[hubs[i]], rows.start[hubs[i] + 1]):
            j = hub[rows.other[a]]
            links[i, j >> 6] |= 1 << (j & 63)
            links[j, i >> 6] |= 1 << (i & 63)


@native.kernel
def _close_hubs(task: int, lane: int, bounds: Any, job: Any) -> int:
    """Credit the triangles whose v and w are hubs. Those above u are the `bits` of some `words`."""
    ours, bits, words, visits = job.ours, job.bits[lane], job.words[lane], 0
    for u in range(bounds[task], bounds[task + 1]):
        row, used, twice = range(ours.start[u], ours.start[u + 1]), 0, 0
        for a in row:
            j = job.hub[ours.other[a]]
            if j >= 0:
                if not bits[j >> 6]:
                    words[used] = j >> 6
                    used += 1
                bits[j >> 6] |= 1 << (j & 63)
        for word in words[:used]:
            left: Any = np.uint64(bits[word])  # with a sign, `left - 1` overflows at the top bit
            while left:
                j, left, shared = 64 * word + lowest_bit(left), left & left - np.uint64(1), 0
                for k in words[:used]:
                    shared += _ones(bits[k] & job.links[j, k])
                job.credit[lane, j] += shared
                twice, visits = twice + shared, visits + used
        for word in words[:used]:
            bits[word] = 0
        job.own[u] += twice // 2
    return visits


def _rows(n: int, index: np.ndarray, length: np.ndarray, other: Any, ways: Any) -> Struct:
    """Rows for all n vertices, of which only those in `index` have arcs."""
    start = np.zeros(n + 1, np.int64)
    start[1:][index] = length
    return Struct(start=start.cumsum(out=start), other=other, ways=ways)


def _upward(shard: Shard, arcs: Struct, grade: np.ndarray) -> tuple[np.ndarray, ...]:
    """The masters' upward rows, as `_rows` takes them."""
    start, length = arcs.start[: shard.masters + 1], np.zeros(shard.masters, np.int32)
    index = shard.index.astype(np.int32)
    job = Struct(arcs=arcs, grade=grade, index=index, length=length)
    job.renumbered = constant(shard.group.size > 1)
    job.up = Struct(start=start, other=arcs.other[:0], ways=arcs.ways[:0])
    over_rows(_point_up, start, job)
    other = np.empty(length.sum(), np.uint32)
    ways = np.empty(len(other) if len(arcs.ways) else 0, np.uint8)
    rows = index[: shard.masters], length, other, ways
    job.up = _rows(shard.edges.n, *rows)
    over_rows(_point_up, start, job)
    return rows


def _grade(degree: Any) -> Any:
    """About 8 log2(degree), from a float's own bits, so that every machine gets the same."""
    bits = np.maximum(degree, 1).astype(np.float32).view(np.int32)
    return ((bits >> 20) - 8 * 127).astype(np.uint8)


def _among_hubs(shard: Shard, grade: np.ndarray, ours: Struct, credit: np.ndarray) -> Any:
    """Add the credit for triangles with two hubs on top. Returns each vertex's hub number or -1."""
    group, lanes = shard.group, native.threads()
    high = np.flatnonzero(grade[: shard.masters] >= _grade(HUB_DEGREE))
    heights = np.sort(grade[high].astype(np.int64) << 32 | shard.index[high])[-MOST_HUBS:]
    hubs = np.sort(np.concatenate(group.gather_all(heights)))[-MOST_HUBS:] & 0xFFFFFFFF
    hub, width = np.full(shard.edges.n, -1, np.int16), -(-len(hubs) // 64)
    hub[hubs] = np.arange(len(hubs))
    links = np.zeros((len(hubs), width), np.int64)
    _link_hubs(ours, hubs, hub, links)
    job = Struct(
        ours=ours,
        hub=hub,
        links=functools.reduce(np.bitwise_or, group.gather_all(links)),
        own=credit,
        # The padding keeps lanes on their own cache lines.
        credit=np.zeros((lanes, len(hubs) + 16), np.int64),
        bits=np.zeros((lanes, width + 16), np.int64),
        words=np.zeros((lanes, width + 16), np.int64),
    )
    visits = over_rows(_close_hubs, ours.start, job) if len(hubs) else 0
    credit[hubs] += job.credit.sum(axis=0)[: len(hubs)]
    return hub, visits


def _credit(shard: Shard, grade: np.ndarray, rows: Any, weighed: bool) -> tuple[np.ndarray, int]:
    """Each replica's triangles, and the arcs read to find them."""
    group, n, lanes = shard.group, shard.edges.n, native.threads()
    ours, own = _rows(n, *rows), np.zeros(n, np.int64)
    no_hubs = np.full(n, -1, np.int16), 0  # one bit cannot say how many ways a link goes
    hub, visits = no_hubs if weighed else _among_hubs(shard, grade, ours, own)
    job = Struct(
        ours=ours,
        hub=hub,
        weighed=constant(weighed),
        own=own,
        credit=np.zeros(n, np.int64),
        mark=np.zeros((lanes, n), np.int32),
        sieve=np.zeros((lanes, SIEVE), np.uint8),
    )
    for step in range(group.size):
        to = (group.rank + step) % group.size
        offers = group.exchange([rows if peer == to else None for peer in range(group.size)])
        job.theirs = _rows(n, *offers[group.rank - step]) if step else ours
        visits += over_rows(_close, ours.start, job)
    for part in (job.credit, *(mark >> 2 for mark in job.mark)):
        own += part
    return shard.combine(own[shard.index], np.add), visits


def _count(shard: Shard, directed: bool) -> Solved:
    arcs = neighbours(shard, directed)
    grade, pairs = _grade(arcs.degree), np.maximum(arcs.degree * (arcs.degree - 1.0), 1)
    rows = _upward(shard, arcs, grade)
    count, visits = _credit(shard, grade, rows, False)
    links, more_visits = _credit(shard, grade, rows, True) if directed else (2 * count, 0)
    return Solved({"triangles": count, "clustering": links / pairs}, visits + more_visits)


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
    with Session(graph, UNWEIGHTED, **options) as session:
        note_no_rounds(session, "triangles")
        directed = bool(directed_clustering) and not session.graph.undirected
        columns = solve(session, session.layout(BOTH, cut=False), _count, directed)
        session.report.facts["triangles"] = int(columns["triangles"].sum()) // 3
        return session.result(columns)
