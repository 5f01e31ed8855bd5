"""The options of reading, for a graph that came whole."""

from dataclasses import replace

import numpy as np

from gasworks.datasets import convert
from gasworks.datasets.options import ReadOptions
from gasworks.datasets.vertices import read_vertex_ids
from gasworks.errors import InputError
from gasworks.graph import Graph, Ids


def adjusted(graph: Graph, options: ReadOptions) -> Graph:
    """Apply the options to a graph that came whole. Unchanged, it stays the same object."""
    if options.source is not None or options.target is not None:
        raise InputError(f"{graph.origin.name} has no columns for --source and --target to choose")
    weight = options.weight
    if weight == "none" and graph.weight is not None:
        graph = replace(graph, weight=None, origin=replace(graph.origin, weight=None))
    elif weight in graph.columns:
        origin = replace(graph.origin, weight=repr(weight))
        graph = replace(graph, weight=graph.columns[str(weight)], origin=origin)
    elif weight not in (None, "none") and (
        graph.weight is None or repr(weight) not in (graph.origin.weight, "'weight'")
    ):
        raise InputError(f"{graph.origin.name} has no weights named {weight!r}")
    for name in options.columns:
        if str(name) not in graph.columns:
            raise InputError(f"{graph.origin.name} has no column {name!r}; read it with columns=")
    if options.undirected and not graph.undirected:
        graph = replace(graph, undirected=True)
    if options.ids == "text" and graph.ids.kind != "text":
        graph = replace(graph, ids=Ids([str(each) for each in graph.ids]))
    if options.vertices is not None:
        listed = read_vertex_ids(options.vertices, options)
        if len(new := np.flatnonzero(graph.ids.find(listed) < 0)):
            added = listed.take(new)
            added = Ids([str(each) for each in added]) if graph.ids.kind == "text" else added
            graph = convert.renumbered(graph, Ids.concat([graph.ids, added]))
    if options.bipartite and graph.users is None:
        users, source = np.unique(graph.source, return_inverse=True)
        items, target = np.unique(graph.target, return_inverse=True)
        ids = graph.ids.take(np.append(users, items))
        graph = replace(
            graph, ids=ids, n=len(ids), source=source, target=target + len(users), users=len(users)
        )
    if options.finite or options.nonnegative:
        graph.require_weights(options.nonnegative)
    return graph
