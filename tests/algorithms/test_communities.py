from collections import Counter
from itertools import combinations

import networkx as nx
import numpy as np
import pytest
from scipy.stats import contingency, entropy

import gasworks as gw


def groups(result):
    found = {}
    for vertex, label in result.to_dict().items():
        found.setdefault(label, set()).add(vertex)
    return sorted(found.values(), key=min)


def blocks(count, size):
    return [set(range(first, first + size)) for first in range(0, count * size, size)]


def cliques(count, size):
    return [pair for block in blocks(count, size) for pair in combinations(sorted(block), 2)]


def textbook(edges, rounds):
    label = {vertex: vertex for edge in edges for vertex in edge}
    for _ in range(rounds):
        votes = {vertex: Counter() for vertex in label}
        for a, b in edges:
            votes[a][label[b]] += 1
            votes[b][label[a]] += 1
        label = {v: min(count, key=lambda k: (-count[k], k)) for v, count in votes.items()}
    return label


def tangle():
    """Weighted and directed, with hubs, loops and repeated edges."""
    rng = np.random.default_rng(1)
    ends = (600 * rng.random((3000, 2)) ** 3).astype(int)
    graph = nx.MultiDiGraph()
    graph.add_weighted_edges_from((a, b, rng.integers(1, 5) / 10) for a, b in ends.tolist())
    return graph


@pytest.fixture(scope="module")
def dense():
    """Two groups so dense that a plain majority floods both, on three workers."""
    graph = nx.planted_partition_graph(2, 200, 0.5, 0.1, seed=1)
    with gw.Session(graph, workers=3) as session:
        yield session


@pytest.mark.parametrize("workers", [1, 3])
def test_graphalytics_outputs(shared, tmp_path, workers):
    folder = shared / "data" / "graphalytics"
    for kind, name in ("dir", "directed"), ("undir", "undirected"):
        lists = [line.split() for line in (folder / f"cdlp/{kind}-input").read_text().splitlines()]
        edges = [(int(row[0]), int(end)) for row in lists for end in row[1:]]
        example = np.loadtxt(folder / f"example/example-{name}.e", usecols=(0, 1), dtype=int)
        cases = (edges, 5, f"cdlp/{kind}-output"), (example, 2, f"example/example-{name}-CDLP")
        for graph, rounds, output in cases:
            result = gw.communities(graph, mode="sync", rounds=rounds, workers=workers)
            assert result.to_dict() == dict(np.loadtxt(folder / output, dtype=int).tolist())


@pytest.mark.parametrize("kernel", ["block", "python"])
def test_sync_rounds_are_the_textbook(kernel):
    edges = list(tangle().edges())
    result = gw.communities(edges, mode="sync", rounds=4, kernel=kernel)
    assert result.to_dict() == textbook(edges, 4)


@pytest.mark.parametrize("mode", [None, "waves", "ssp", "async"])
def test_dense_groups_do_not_flood(dense, mode):
    for seed in range(3):
        assert groups(gw.communities(dense, mode=mode, seed=seed)) == blocks(2, 200)


def test_cliques_stay_apart_in_a_ring_and_under_a_hub():
    ring = cliques(300, 5) + [(v, (v + 5) % 1500) for v in range(0, 1500, 5)]
    hub = cliques(4, 8) + [(32, v) for v in range(32)]
    for seed in range(3):
        assert groups(gw.communities(ring, seed=seed)) == blocks(300, 5)
        assert [group - {32} for group in groups(gw.communities(hub, seed=seed))] == blocks(4, 8)


@pytest.mark.parametrize("sides", [(1, 1), (1, 3000), (2, 9), (40, 40)])
def test_complete_bipartite_graphs_settle_as_one(sides):
    result = gw.communities(nx.complete_bipartite_graph(*sides))
    assert result.report.converged
    assert set(result["size"]) == {sum(sides)}


@pytest.mark.parametrize("graph", [nx.path_graph(5000), nx.grid_2d_graph(60, 60)])
def test_paths_and_lattices_settle_soon(graph):
    result = gw.communities(graph)
    assert result.report.rounds < 60
    assert result.report.facts["modularity"] > 0.5


def test_weights_decide_and_loops_do_not():
    square = [(0, 1, 9), (1, 2, 1), (2, 3, 90), (3, 0, 1), (4, 0, 1), (4, 4, 1)]
    assert groups(gw.communities(square, weight=3)) == [{0, 1, 4}, {2, 3}]
    assert groups(gw.communities([(0, 1, 0), (1, 2, 1)], weight=3)) == [{0}, {1, 2}]
    with pytest.raises(gw.InputError, match="negative"):
        gw.communities([(0, 1, -1)], weight=3)


def test_the_result_describes_itself():
    graph = tangle()
    result = gw.communities(graph)
    found, undirected = groups(result), nx.MultiGraph(list(graph.edges(data=True)))
    modularity = pytest.approx(nx.community.modularity(undirected, found))
    assert result.report.facts == {"communities": len(found), "modularity": modularity}
    assert result.to_dict() == {v: min(group) for group in found for v in group}
    assert result.to_dict("size") == {v: len(group) for group in found for v in group}


def test_only_the_seed_changes_the_groups():
    graph = gw.read(tangle())
    first = groups(gw.communities(graph, threads=1))
    for options in {"threads": 3}, {"workers": 3}, {"kernel": "python"}:
        assert groups(gw.communities(graph, **options)) == first
    assert groups(gw.communities(graph, seed=1)) != first


def test_graphs_without_edges():
    assert len(gw.communities([])) == 0
    assert gw.communities([], vertices=[4, 7]).to_dict() == {4: 4, 7: 7}


def test_departments_are_found_where_a_majority_floods(shared):
    folder = shared / "data" / "real"
    departments = np.loadtxt(folder / "email-Eu-core-department-labels.txt", dtype=int)[:, 1]
    found = gw.communities(folder / "email-Eu-core.txt")["community"]
    joint = contingency.crosstab(found, departments).count
    apart = entropy(joint.sum(axis=0)) + entropy(joint.sum(axis=1))
    assert 2 - 2 * entropy(joint.ravel()) / apart > 0.55  # NMI; a flood scores below 0.2


def test_known_labels_stay_and_spread(tmp_path, caplog):
    edges = [*cliques(2, 5), (0, 5), (9, 10), (10, 11), (20, 21)]
    (tmp_path / "known.csv").write_text("id,label\n1,007\n2,007\n3,odd\n6,7\n7,7\n8,\n")
    found = gw.communities(edges, labels=tmp_path / "known.csv").to_dict()
    assert list(found.values()) == ["007"] * 3 + ["odd", "007"] + ["7"] * 7 + [None] * 2
    assert "no label reached 2 vertices" in caplog.text


@pytest.mark.parametrize("mode", [None, "async"])
def test_labels_spread_on_workers(dense, mode):
    known = {v: v // 200 for v in range(0, 400, 20)}
    assert gw.communities(dense, labels=known, mode=mode).to_dict() == {
        v: v // 200 for v in range(400)
    }


@pytest.mark.parametrize(
    ("labels", "message"),
    [
        ("9,a\n", "known.csv: .* no vertex 9"),
        ("1,a\n1,b\n", "1 more than one label"),
        ("1\n", "two columns"),
        ("id,label\n", "known.csv gives no vertex a label"),
    ],
)
def test_bad_labels_are_named(tmp_path, labels, message):
    (tmp_path / "known.csv").write_text(labels)
    with pytest.raises(gw.InputError, match=message):
        gw.communities([(1, 2)], labels=tmp_path / "known.csv")


class Census(gw.VertexProgram):
    combine = gw.TALLY

    class State:
        key: int = 0
        seen: np.ndarray = gw.vector(6, int)

    def gather(self, v, edge, other):
        return other.key

    def apply(self, v, tally):
        v.seen[0], v.seen[1], v.seen[2] = tally.size, tally.best(5), tally.get(v.key)
        for key, count in tally.items():
            v.seen[3] += key % 1000 * count
        v.seen[4], v.seen[5] = tally.keys().sum(), tally.values().sum()
        return False


def test_a_tally_counts_any_integer_keys():
    rng = np.random.default_rng(2)
    keys = rng.integers(-300, 300, 2000) << 40
    edges = np.c_[rng.integers(2000, size=20_000), (2000 * rng.random(20_000) ** 6).astype(int)]
    result = gw.run(Census(), edges, {"key": keys}, vertices=range(2000))
    for v, seen in enumerate(result["seen"].tolist()):
        count = Counter(keys[edges[edges[:, 1] == v, 0]].tolist())
        best = min(count, key=lambda key: (-count[key], key), default=5)
        mixed = sum(key % 1000 * times for key, times in count.items())
        assert seen == [len(count), best, count[keys[v]], mixed, sum(count), count.total()]


def test_a_tally_refuses_keys_that_are_floats():
    class Floating(Census):
        def gather(self, v, edge, other):
            return edge.weight

    with pytest.raises(gw.ProgramError, match="integer key"):
        gw.run(Floating(), [(0, 1)])
