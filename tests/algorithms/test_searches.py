import networkx as nx
import numpy as np
import pytest
from scipy.sparse import csgraph

import gasworks as gw
from gasworks.datasets import generators


@pytest.mark.parametrize("seed", range(30))
def test_against_networkx(seed):
    rng = np.random.default_rng(seed)
    n, undirected = rng.integers(1, 300), seed % 3 == 0
    ends = rng.integers(0, n, (rng.integers(1, 6 * n), 2)).tolist()
    # Zeros, and lengths over many orders of magnitude.
    rows = [(a, b, float(rng.integers(0, 4) * 10.0 ** rng.integers(seed % 8 + 1))) for a, b in ends]
    reference, start = nx.MultiGraph() if undirected else nx.MultiDiGraph(), rows[0][0]
    reference.add_weighted_edges_from(rows)
    options = {"undirected": undirected, "mode": (None, "waves")[seed % 2]}
    for ours, theirs in (
        (gw.bfs, nx.single_source_shortest_path_length),
        (gw.distances, nx.single_source_dijkstra_path_length),
    ):
        expected = dict.fromkeys(reference, np.inf) | theirs(reference, start)
        assert ours(rows, start, **options).to_dict() == expected


@pytest.mark.parametrize("undirected", [False, True])
@pytest.mark.parametrize("kind", ["lattice", "kronecker"])
def test_wide_and_deep_frontiers(kind, undirected):
    """Large enough for every loop: pushing on many threads, pulling, and sprinting."""
    made = generators.lattice(side=200) if kind == "lattice" else generators.kronecker(scale=14)
    graph = gw.read(made, undirected=undirected, simple=True, merge="min")
    start, matrix = int(graph.source[0]), graph.to_scipy()
    for search, unweighted in ((gw.bfs, True), (gw.distances, False)):
        result = search(graph, graph.ids.to_list()[start], threads=3)
        expected = csgraph.dijkstra(matrix, indices=start, unweighted=unweighted)
        assert np.array_equal(result[result.columns[1]], expected)


def test_the_nearest_come_first():
    assert gw.bfs([(1, 2), (2, 3), (4, 1)], 1).top(3) == [(1, 0), (2, 1), (3, 2)]


def test_distances_keep_near_ids_on_one_worker():
    result = gw.distances([(v, v + 1, 2) for v in range(999)], start=0, workers=2)
    assert result["distance"].tolist() == list(range(0, 2000, 2))
    assert result.report.replication == 1.001
