import numpy as np
import pytest

from gasworks import native
from gasworks.graph import Graph, Ids
from gasworks.partition import BOTH, FORWARD, Arcs
from gasworks.partition.arcs import SENDER_BITS, sort_into_rows, sort_into_tiles


def graph_and_arcs(n, edges, kinds):
    """A skewed graph, and its arcs as (sender, receiver, number) in file order."""
    rng = np.random.default_rng(n)
    source, target = (n * rng.random((2, edges)) ** 3).astype(np.int32)
    graph = Graph(Ids(np.arange(n)), source, target, weight=rng.random(edges), n=n)
    both = np.c_[source, target].ravel(), np.c_[target, source].ravel(), np.arange(2 * edges)
    return graph, [column[:: 1 if kinds == BOTH else 2] for column in both]


SIZES = pytest.mark.parametrize(("n", "edges"), [(1, 0), (1, 3), (50, 90_000), (300_000, 200_000)])


@SIZES
@pytest.mark.parametrize("kinds", [FORWARD, BOTH])
def test_rows_are_a_stable_sort(n, edges, kinds):
    graph, (sender, receiver, number) = graph_and_arcs(n, edges, kinds)
    with native.use_threads(3):
        lists = sort_into_rows(graph, n, Arcs(kinds, n), False, True, True)
    order = np.argsort(receiver, stable=True)
    assert np.array_equal(np.diff(lists.start), np.bincount(receiver, minlength=n))
    assert np.array_equal(lists.other, sender[order])
    assert np.array_equal(lists.number, number[order])
    assert np.array_equal(lists.weight, graph.weight[number[order] >> 1])


@SIZES
def test_tiles_hold_each_arc_once(n, edges):
    graph, (sender, receiver, _) = graph_and_arcs(n, edges, BOTH)
    with native.use_threads(3):
        bounds, tiles = sort_into_tiles(graph, n, Arcs(BOTH, n), (0, n // 3, n), False, True)
    tile = np.repeat(np.arange(len(tiles.start) - 1), np.diff(tiles.start))
    high, low = np.divmod(tiles.other, 1 << SENDER_BITS)
    assert n // 3 in bounds
    assert np.array_equal(np.sort(tiles.number), np.arange(2 * edges))
    assert np.array_equal(bounds[tile // tiles.columns // 2] + high, receiver[tiles.number])
    assert np.array_equal(tile // tiles.columns % 2, tiles.number % 2)
    assert np.array_equal((tile % tiles.columns << SENDER_BITS) + low, sender[tiles.number])
