"""NetworkX's functions, with its names, arguments and errors, on our algorithms.

>>> import networkx as nx
>>> single_source_shortest_path_length(convert_from_nx(nx.path_graph("abc")), "b")
{'b': 0, 'a': 1, 'c': 1}
"""

from collections import defaultdict
from collections.abc import Iterator
from functools import partial
from graphlib import TopologicalSorter
from typing import Any

import networkx as nx
import numpy as np

from .. import api
from ..graph.graph import unusable
from .converted import Converted, decline

SMALL = 1000  # nodes; below this NetworkX has finished before our code is loaded


def convert_from_nx(graph: Any, **needs: Any) -> Converted:
    return Converted(graph)  # attributes are read when a function asks for them


def convert_to_nx(value: Any, *, name: str | None = None) -> Any:
    return value.original if isinstance(value, Converted) else value


def should_run(name: str, args: Any, keywords: Any) -> bool | str:
    """Asked only where `backend_priority` chooses the backend, and not the call."""
    graph = convert_to_nx(args[0] if args else keywords["G"])
    return len(graph) >= SMALL or "the graph is small"


def pagerank(
    G: Converted,
    alpha: float = 0.85,
    personalization: Any = None,
    max_iter: int = 100,
    tol: float = 1e-6,
    nstart: Any = None,  # the answer does not depend on it
    weight: Any = "weight",
    dangling: Any = None,
) -> dict[Any, float]:
    decline(dangling is not None, "dangling")
    decline(max_iter < 100, "max_iter below its default")
    decline(not (0 <= alpha < 1 and tol >= 1e-12), "alpha outside [0, 1) or tol below 1e-12")
    if not G.nodes:
        return {}
    teleport = None
    if personalization is not None:
        shares = np.array([personalization.get(node, 0) for node in G.nodes], float)
        decline(len(unusable(shares)), "negative, infinite or NaN personalization")
        if not shares.any():
            raise ZeroDivisionError("the personalization of the graph's nodes sums to 0")
        teleport = dict(enumerate(shares.tolist()))
    graph = G.weighted(weight)[0]
    result = api.pagerank(graph, damping=alpha, tolerance=tol, personalize=teleport)
    if not result.report.converged:
        raise nx.PowerIterationFailedConvergence(result.report.rounds)
    return G.by_node(result["rank"])


def _labels(G: Converted, strong: bool) -> np.ndarray:
    """For each node, the position of the first one in its component."""
    return api.components(G.graph, strong=strong)["component"]


def _groups(G: Converted, labels: np.ndarray) -> dict[int, set[Any]]:
    groups = defaultdict(set)
    for node, label in zip(G.nodes, labels.tolist(), strict=True):
        groups[label].add(node)
    return groups


def connected_components(G: Converted) -> Iterator[set[Any]]:
    return iter(_groups(G, _labels(G, False)).values())


def strongly_connected_components(G: Converted) -> Iterator[set[Any]]:
    """Each comes after all that it leads to, as from Tarjan's search: callers rely on that."""
    labels = _labels(G, True)
    groups = _groups(G, labels)
    order = TopologicalSorter(dict.fromkeys(groups, ()))
    between = G.graph.contract(labels).simple()
    for ends in between.ids.values[np.stack([between.source, between.target], axis=1)].tolist():
        order.add(*ends)
    return (groups[label] for label in order.static_order())


def number_connected_components(G: Converted, *, strong: bool = False) -> int:
    return int(np.count_nonzero(_labels(G, strong) == np.arange(len(G.nodes))))


def is_connected(G: Converted, *, strong: bool = False) -> bool:
    if not G.nodes:
        raise nx.NetworkXPointlessConcept("Connectivity is undefined for the null graph.")
    return not _labels(G, strong).any()


def node_connected_component(G: Converted, n: Any) -> set[Any]:
    labels = _labels(G, False)
    return set(G.named(np.flatnonzero(labels == labels[G.index[n]])))


weakly_connected_components = connected_components
number_weakly_connected_components = number_connected_components
is_weakly_connected = is_connected
number_strongly_connected_components = partial(number_connected_components, strong=True)
is_strongly_connected = partial(is_connected, strong=True)


def triangles(G: Converted, nodes: Any = None) -> Any:
    return G.by_node(api.triangles(G.simple())["triangles"], nodes)


def clustering(G: Converted, nodes: Any = None, weight: Any = None) -> Any:
    decline(weight is not None, "weighted clustering")
    return G.by_node(api.triangles(G.simple())["clustering"], nodes)


def average_clustering(
    G: Converted, nodes: Any = None, weight: Any = None, count_zeros: bool = True
) -> float:
    values = [each for each in clustering(G, nodes, weight).values() if each or count_zeros]
    return sum(values) / len(values)


def transitivity(G: Converted) -> float:
    graph = G.simple()
    closed = int(api.triangles(graph)["triangles"].sum())
    ends = np.stack([graph.source, graph.target])[:, graph.source != graph.target]
    degree = np.bincount(ends.ravel())
    return closed and 2 * closed / int(degree @ (degree - 1))


def core_number(G: Converted) -> dict[Any, int]:
    if nx.number_of_selfloops(G.original):
        raise nx.NetworkXNotImplemented("Input graph has self loops which is not permitted")
    return G.by_node(api.kcore(G.simple())["core"])


def _lengths(
    G: Converted, start: Any, weight: Any = None, cutoff: Any = None, backward: bool = False
) -> dict[Any, Any]:
    """The nodes within `cutoff` of `start`, nearest first, with their distances."""
    if start not in G.original:
        raise nx.NodeNotFound(f"{'Target' if backward else 'Source'} {start} is not in G")
    graph, integers = G.weighted(weight)
    search = api.bfs if graph.weight is None else api.distances
    result = search(graph.reverse() if backward else graph, start=G.index[start])
    lengths = result[result.columns[1]]
    within = np.isfinite(lengths) if cutoff is None else np.isfinite(lengths) & (lengths <= cutoff)
    reached = np.flatnonzero(within)
    reached = reached[np.argsort(lengths[reached], kind="stable")]
    values = lengths[reached].astype(int if integers else float).tolist()
    return {start: 0} | dict(zip(G.named(reached), values, strict=True))


def _levels(cutoff: float | None) -> float | None:
    return None if cutoff is None else float(np.ceil(cutoff))  # NetworkX finishes a level begun


def single_source_shortest_path_length(
    G: Converted, source: Any, cutoff: float | None = None
) -> dict[Any, int]:
    return _lengths(G, source, cutoff=_levels(cutoff))


def single_target_shortest_path_length(
    G: Converted, target: Any, cutoff: float | None = None
) -> dict[Any, int]:
    return _lengths(G, target, cutoff=_levels(cutoff), backward=True)


def single_source_dijkstra_path_length(
    G: Converted, source: Any, cutoff: float | None = None, weight: Any = "weight"
) -> dict[Any, float]:
    return _lengths(G, source, weight, cutoff)


def single_source_bellman_ford_path_length(
    G: Converted, source: Any, weight: Any = "weight"
) -> dict[Any, float]:
    return _lengths(G, source, weight)


def shortest_path_length(
    G: Converted,
    source: Any = None,
    target: Any = None,
    weight: Any = None,
    method: str = "dijkstra",
) -> dict[Any, float]:
    if method not in ("dijkstra", "bellman-ford"):
        raise ValueError(f"method not supported: {method}")
    decline((source is None) == (target is None), "all pairs or one pair; give source or target")
    return _lengths(G, target if source is None else source, weight, backward=source is None)


def descendants(G: Converted, source: Any, *, backward: bool = False) -> set[Any]:
    if source not in G.original:
        raise nx.NetworkXError(f"The node {source} is not in the graph.")
    return _lengths(G, source, backward=backward).keys() - {source}


ancestors = partial(descendants, backward=True)
