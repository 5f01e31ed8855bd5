"""NetworKit, with all cores."""

import networkit as nk
import numpy as np

from benchmarks.peers import (
    DAMPING,
    Columns,
    Edges,
    Options,
    from_clustering,
    groups,
    solving,
    step_limit,
)


def _graph(edges: Edges, directed: bool) -> nk.Graph:
    ends = edges.source.astype(np.uint64), edges.target.astype(np.uint64)
    graph = nk.Graph(edges.n, weighted=edges.weight is not None, directed=directed)
    graph.addEdges(ends if edges.weight is None else (edges.weight.copy(), ends))
    return graph


def _simple(edges: Edges) -> nk.Graph:
    """Merging repeats in NumPy is faster than NetworKit's removeMultiEdges."""
    low, high = np.minimum(edges.source, edges.target), np.maximum(edges.source, edges.target)
    cells = np.sort((low.astype(np.int64) * edges.n + high)[low != high])
    low, high = np.divmod(cells[np.diff(cells, prepend=-1) > 0], edges.n)
    return _graph(Edges(edges.ids, low, high, None), directed=False)


def _run(algorithm):
    with solving():
        algorithm.run()
    return algorithm


def _reached(distances: list[float]) -> np.ndarray:
    values = np.array(distances)
    return np.where(values == np.finfo(float).max, np.inf, values)


def pagerank(edges: Edges, options: Options) -> Columns:
    graph = _graph(edges, directed=True)
    sinks = nk.centrality.SinkHandling.DistributeSinks
    solver = nk.centrality.PageRank(graph, DAMPING, step_limit(options), distributeSinks=sinks)
    solver.norm = nk.centrality.Norm.L1_NORM
    return {"rank": np.array(_run(solver).scores())}


def components(edges: Edges, options: Options) -> Columns:
    graph = _graph(edges, directed=False)  # named, as a solver does not always keep its graph alive
    solver = nk.components.ConnectedComponents(graph)
    return groups("component", _run(solver).getPartition().getVector())


def communities(edges: Edges, options: Options) -> Columns:
    graph = _graph(edges, directed=False)
    solver = nk.community.PLP(graph)
    return groups("community", _run(solver).getPartition().getVector())


def bfs(edges: Edges, options: Options) -> Columns:
    graph = _graph(edges, not options.undirected)
    solver = nk.distance.BFS(graph, edges.index(options.start), storePaths=False)
    return {"hops": _reached(_run(solver).getDistances())}


def distances(edges: Edges, options: Options) -> Columns:
    graph = _graph(edges, not options.undirected)
    solver = nk.distance.Dijkstra(graph, edges.index(options.start), storePaths=False)
    return {"distance": _reached(_run(solver).getDistances())}


def triangles(edges: Edges, options: Options) -> Columns:
    graph = _simple(edges)
    degree = np.array(nk.centrality.DegreeCentrality(graph).run().scores())
    solver = nk.centrality.LocalClusteringCoefficient(graph, turbo=True)
    return from_clustering(np.array(_run(solver).scores()), degree)


def kcore(edges: Edges, options: Options) -> Columns:
    graph = _simple(edges)
    solver = nk.centrality.CoreDecomposition(graph)
    return {"core": np.array(_run(solver).scores(), np.int64)}
