"""SciPy and NumPy. These also give the reference answers; the tests hold them against NetworkX."""

import itertools

import numpy as np
from scipy import sparse

from benchmarks.peers import (
    DAMPING,
    Columns,
    Edges,
    Options,
    groups,
    solving,
    step_limit,
    with_clustering,
)


def matrix(edges: Edges, transposed: bool = False) -> sparse.csr_array:
    weight = np.ones(len(edges.source)) if edges.weight is None else edges.weight
    ends = (edges.target, edges.source) if transposed else (edges.source, edges.target)
    cells = sparse.coo_array((weight, ends), shape=(edges.n, edges.n))
    cells.has_canonical_format = True  # skips a sort of each row, which nothing here needs
    return cells.tocsr()


def simple(edges: Edges) -> sparse.csr_array:
    """The undirected graph without loops or repeats, as a symmetric matrix of ones."""
    ends = np.stack([edges.source, edges.target])[:, edges.source != edges.target]
    one_way = sparse.csr_array((np.ones(ends.shape[1], bool), ends), shape=(edges.n, edges.n))
    return (one_way + one_way.T).astype(np.int32)


def pull(edges: Edges) -> tuple[sparse.csr_array, np.ndarray]:
    """The matrix of in-edges, and the damped share of its rank that a vertex gives to each."""
    out = np.bincount(edges.source, edges.weight, edges.n)
    return matrix(edges, transposed=True), np.divide(DAMPING, out, np.zeros(edges.n), where=out > 0)


def pagerank(edges: Edges, options: Options) -> Columns:
    inward, share = pull(edges)
    with solving():
        rank = np.full(edges.n, 1 / edges.n)
        for _ in range(options.rounds) if options.rounds else itertools.count():
            new = inward @ (rank * share)
            new += (1 - new.sum()) / edges.n  # the teleport, and what the sinks held
            rank -= new
            step, rank = np.abs(rank, out=rank).sum(), new
            if step <= step_limit(options):
                break
    return {"rank": rank}


def influence(edges: Edges, options: Options) -> Columns:
    inward, share = pull(edges)
    with solving():
        rank = np.ones(edges.n)
        for _ in range(options.rounds):
            rank = 1 - DAMPING + inward @ (rank * share)
    return {"rank": rank}


def hits(edges: Edges, options: Options) -> Columns:
    outward, inward = matrix(edges), matrix(edges, transposed=True)
    with solving():
        hub = authority = np.ones(edges.n)
        for _ in range(options.rounds):
            hub, authority = outward @ authority / authority.sum(), inward @ hub / hub.sum()
    return {"hub": hub, "authority": authority}


def smoothing(edges: Edges, options: Options) -> Columns:
    inward, degree = matrix(edges, transposed=True), np.bincount(edges.target, minlength=edges.n)
    with solving():
        x = np.eye(8)[np.arange(edges.n) % 8]
        for _ in range(options.rounds):
            x += inward @ x
            x /= 1.0 + degree[:, None]
    return {f"x_{k}": column for k, column in enumerate(x.T)}


def least(edges: Edges, options: Options) -> Columns:
    label = components(edges, options)["component"]
    return {"least": np.unique(label, return_index=True)[1][label]}


def components(edges: Edges, options: Options) -> Columns:
    from scipy.sparse.csgraph import connected_components  # PageRank need not pay for the import

    graph = matrix(edges)
    with solving():
        _, label = connected_components(graph, connection="weak")
    return groups("component", label)


def bfs(edges: Edges, options: Options) -> Columns:
    from scipy.sparse.csgraph import breadth_first_order

    graph, start = matrix(edges), edges.index(options.start)
    with solving():
        order, parent = breadth_first_order(graph, start, directed=not options.undirected)
        # SciPy gives the tree, not the depths. A level ends after the children of the last one.
        children = np.bincount(parent[order[1:]], minlength=edges.n)
        found = 1 + np.cumsum(children[order])
        ends = [0, 1]
        while ends[-1] < len(order):
            ends.append(found[ends[-1] - 1])
        hops = np.full(edges.n, np.inf)
        hops[order] = np.repeat(np.arange(len(ends) - 1), np.diff(ends))
    return {"hops": hops}


def distances(edges: Edges, options: Options) -> Columns:
    from scipy.sparse.csgraph import dijkstra

    graph, start = matrix(edges), edges.index(options.start)
    with solving():
        distance = dijkstra(graph, directed=not options.undirected, indices=start)
    return {"distance": distance}


def triangles(edges: Edges, options: Options) -> Columns:
    graph = simple(edges)
    degree = np.diff(graph.indptr)
    with solving():
        # Edges that point to the higher degree keep the products small, and so do blocks of rows.
        order = np.argsort(degree)
        up = sparse.triu(graph[order][:, order], format="csr")
        down = up.T.tocsr()
        count = np.zeros(edges.n, np.int64)
        for first in range(0, edges.n, 1 << 14):
            rows = slice(first, first + (1 << 14))
            lowest_to_highest = (up[rows] @ up).multiply(up[rows])
            middle_to_highest = (down[rows] @ up).multiply(up[rows])
            count[order[rows]] += lowest_to_highest.sum(axis=1) + middle_to_highest.sum(axis=1)
            count[order] += lowest_to_highest.sum(axis=0)
    return with_clustering(count, degree)


def kcore(edges: Edges, options: Options) -> Columns:
    graph = simple(edges)
    with solving():
        degree, core = np.diff(graph.indptr), np.full(edges.n, -1)
        while (left := core < 0).any():
            k = degree[left].min()
            peeled = np.flatnonzero(left & (degree <= k))
            while len(peeled):
                core[peeled] = k
                near, lost = np.unique(graph[peeled].indices, return_counts=True)
                degree[near] -= lost
                peeled = near[(degree[near] <= k) & (core[near] < 0)]
    return {"core": core}
