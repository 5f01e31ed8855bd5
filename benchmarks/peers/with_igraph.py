"""igraph, which uses one core."""

import igraph
import numpy as np

from benchmarks.peers import DAMPING, Columns, Edges, Options, from_clustering, groups, solving


def _graph(edges: Edges, directed: bool) -> igraph.Graph:
    ends = zip(edges.source.tolist(), edges.target.tolist(), strict=True)  # an array is slower
    return igraph.Graph(edges.n, ends, directed)


def _weights(edges: Edges) -> list[float] | None:
    return None if edges.weight is None else edges.weight.tolist()


def pagerank(edges: Edges, options: Options) -> Columns:
    graph, weights = _graph(edges, directed=True), _weights(edges)
    with solving():  # PRPACK has no tolerance to set: it always solves to 1e-10
        rank = graph.pagerank(damping=DAMPING, weights=weights)
    return {"rank": np.array(rank)}


def components(edges: Edges, options: Options) -> Columns:
    graph = _graph(edges, directed=False)
    with solving():
        label = igraph.GraphBase.connected_components(graph)
    return groups("component", label)


def communities(edges: Edges, options: Options) -> Columns:
    graph = _graph(edges, directed=False)
    with solving():
        label = igraph.GraphBase.community_label_propagation(graph)
    return groups("community", label)


def _search(edges: Edges, options: Options) -> np.ndarray:
    graph, start = _graph(edges, not options.undirected), edges.index(options.start)
    weights = _weights(edges)
    with solving():
        (row,) = graph.distances(start, weights=weights)
    return np.array(row, float)


def bfs(edges: Edges, options: Options) -> Columns:
    return {"hops": _search(edges, options)}


def distances(edges: Edges, options: Options) -> Columns:
    return {"distance": _search(edges, options)}


def triangles(edges: Edges, options: Options) -> Columns:
    graph = _graph(edges, directed=False).simplify()
    with solving():
        clustering = graph.transitivity_local_undirected(mode="zero")
    return from_clustering(np.array(clustering), np.array(graph.degree()))


def kcore(edges: Edges, options: Options) -> Columns:
    graph = _graph(edges, directed=False).simplify()
    with solving():
        core = graph.coreness()
    return {"core": np.array(core)}
