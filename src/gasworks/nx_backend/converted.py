"""A NetworkX graph as the backend holds it."""

from dataclasses import replace
from typing import Any

import numpy as np

from ..datasets.convert import edge_ends
from ..graph import Graph, Ids
from ..graph.graph import unusable


def decline(unsupported: object, what: str) -> None:
    """NetworkX takes this error to mean that another backend should be tried."""
    if unsupported:
        raise NotImplementedError(f"gasworks does not support {what}")


class Converted:
    """The ids of `graph` are positions in `nodes`, so results come in NetworkX's order."""

    __networkx_backend__ = "gasworks"

    def __init__(self, original: Any) -> None:
        self.original = original
        self.nodes = list(original)
        self.index = {node: at for at, node in enumerate(self.nodes)}
        ids, ends = Ids(np.arange(len(self.nodes))), edge_ends(original, self.index)
        self.graph = Graph(ids, *ends, undirected=not original.is_directed())
        self._weighted: dict[Any, tuple[Graph, bool]] = {None: (self.graph, True)}

    def weighted(self, name: Any) -> tuple[Graph, bool]:
        """The graph with an attribute as its weights, and whether they are all integers."""
        decline(callable(name), "a function as the weight")
        if name not in self._weighted:
            values = [data.get(name, 1) for _, _, data in self.original.edges(data=True)]
            types = set(map(type, values))
            exact = int | np.integer
            plain = all(issubclass(each, exact | float | np.floating) for each in types)
            decline(not plain, "weights other than integers and floats")
            integers = all(issubclass(each, exact) for each in types)
            decline(integers and sum(map(abs, map(int, values))) >= 2**53, "sums past 2^53")
            weight = np.array(values, float)
            decline(len(unusable(weight)), "negative, infinite or NaN weights")
            graph = self.graph if (weight == 1).all() else replace(self.graph, weight=weight)
            self._weighted[name] = graph, integers
        return self._weighted[name]

    def simple(self) -> Graph:
        """The graph, for functions whose meaning is ours only without direction and repeats."""
        decline(self.original.is_directed(), "this function on a directed graph")
        decline(self.original.is_multigraph(), "this function on a multigraph")
        return self.graph

    def by_node(self, values: np.ndarray, nodes: Any = None) -> Any:
        """A dict of the values, for all nodes or some. For a single node, its value."""
        every = dict(zip(self.nodes, values.tolist(), strict=True))
        if nodes is None:
            return every
        if nodes in self.original:
            return every[nodes]
        return {node: every[node] for node in self.original.nbunch_iter(nodes)}

    def named(self, indices: np.ndarray) -> list[Any]:
        """The nodes at these positions."""
        return [self.nodes[at] for at in indices.tolist()]
