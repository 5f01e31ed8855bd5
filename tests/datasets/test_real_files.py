import json

import numpy as np
from scipy.sparse.csgraph import connected_components

from gasworks import datasets


def pagerank(matrix):
    out = matrix.sum(axis=1)
    rank = np.full(len(out), 1 / len(out))
    for _ in range(130):
        rank = 0.85 * (np.divide(rank, out, out=np.zeros(len(out)), where=out > 0) @ matrix)
        rank += (1 - rank.sum()) / len(out)
    return rank


def test_every_file_gives_its_published_facts_with_no_option(shared):
    for name, facts in json.loads((shared / "data/expected.json").read_text()).items():
        graph = datasets.read(shared / "data" / name)
        matrix = graph.to_scipy()
        assert (graph.n, graph.edges) == (facts["vertices"], facts["edge_rows"]), name
        assert graph.undirected == facts["undirected"], name
        assert (graph.weight is None) == (facts["weight"] is None), name
        assert connected_components(matrix)[0] == facts["weak_components"], name
        if facts["pagerank_top5"]:
            ids, ranks = zip(*facts["pagerank_top5"], strict=True)
            assert np.allclose(pagerank(matrix)[graph.ids.index(ids)], ranks, 1e-6, 0), name


def test_ratings_and_labels(shared):
    real = shared / "data/real"
    ratings = datasets.read(real / "filmtrust-ratings.txt", bipartite=True, third_is_weight=True)
    assert (ratings.users, ratings.n - ratings.users, ratings.edges) == (1508, 2071, 35497)
    assert round(ratings.weight.mean(), 6) == 3.002803
    ids, columns = datasets.read_vertex_table(real / "email-Eu-core-department-labels.txt")
    assert (len(ids), len(set(columns["2"]))) == (1005, 42)


def test_description(shared):
    facts = datasets.describe(datasets.read(shared / "data/real/chameleon_edges.csv"))
    assert (facts["loops"], facts["mutual"], facts["repeats"]) == (50, 2 * 4680, 0)
    assert sum(count for _, _, count in facts["degrees"]) == facts["vertices"] == 2277
