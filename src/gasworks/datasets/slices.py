"""Work on a graph whose rows and ids are spread over the workers."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np

from gasworks.datasets.group import Group, even_out, place
from gasworks.datasets.numbering import Numbered, splitters
from gasworks.graph import Graph, Ids


def with_direction(graph: Graph, both_ways: np.ndarray, group: Group) -> Graph:
    """Follow Gephi's Type column. In a mixed graph, an undirected row becomes two edges."""
    undirected, edges = place(group, int(both_ways.sum()))[1], place(group, graph.edges)[1]
    if undirected in (0, edges):
        return replace(graph, undirected=undirected > 0)
    rows = np.repeat(np.arange(graph.edges), 1 + (both_ways & (graph.source != graph.target)))
    graph = graph.rows(rows)
    back = np.flatnonzero(np.diff(rows, prepend=-1) == 0)
    graph.source[back], graph.target[back] = graph.target[back], graph.source[back]
    return replace(graph, first_row=place(group, graph.edges)[0])


def even_ids(spaces: list[Numbered], group: Group) -> Ids:
    """This worker's even share of the ids of all spaces, one after another."""
    total, before = sum(space.total for space in spaces), 0
    parts: list[Ids] = []
    for ids, first, count in spaces:
        parts += (
            [ids] if group.size == 1 else even_out(group, before + first, total, ids.__getitem__)
        )
        before += count
    return Ids.concat(parts)


def even_rows(graph: Graph, group: Group) -> Graph:
    """Deal the rows out if one worker read far more than its share, as from one gzip file."""
    counts = group.gather_all(graph.edges)
    if max(counts) <= 1.5 * sum(counts) / group.size + 1:
        return graph
    bare = replace(graph, ids=Ids([]))
    return _joined(graph, even_out(group, graph.first_row, sum(counts), bare.rows), group)


def simple(graph: Graph, merge: str, group: Group) -> Graph:
    """Repeats meet on one worker, still in the order of the file, so sums do not change."""
    if group.size == 1:
        return graph.simple(merge)
    keys = graph.pair_keys()
    owners = np.searchsorted(splitters(np.sort(keys[:: len(keys) // 4096 + 1]), group), keys)
    del keys
    bare = replace(graph, ids=Ids([]))
    parts = group.exchange([bare.rows(owners == rank) for rank in range(group.size)])
    graph = _joined(graph, parts, group).simple(merge)
    return replace(graph, first_row=place(group, graph.edges)[0])


def _joined(graph: Graph, parts: list[Graph], group: Group) -> Graph:
    def join(columns: Iterable[Any]) -> np.ndarray:
        return np.concatenate(list(columns))

    return replace(
        graph,
        source=join(part.source for part in parts),
        target=join(part.target for part in parts),
        weight=None if graph.weight is None else join(part.weight for part in parts),
        columns={name: join(part.columns[name] for part in parts) for name in graph.columns},
        first_row=place(group, sum(part.edges for part in parts))[0],
    )
