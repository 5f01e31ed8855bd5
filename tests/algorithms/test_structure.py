"""Components, triangles, k-cores and colouring, against NetworkX and published answers."""

import itertools
import json
import logging
import os

import networkx as nx
import numpy as np
import pytest
from scipy.sparse.csgraph import connected_components

import gasworks as gw
from gasworks.gas import MODES
from gasworks.partition import STRATEGIES

SEEDS = int(os.environ.get("GASWORKS_SOAK", 40))


def graph_of(n, pairs, undirected=False):
    source, target = np.array(list(pairs), int).reshape(-1, 2).T
    return gw.Graph(ids=list(range(n)), source=source, target=target, undirected=undirected)


def pairs_of(graph):
    return list(zip(graph.source.tolist(), graph.target.tolist(), strict=True))


def random_graph(seed):
    """With loops, repeats, isolated vertices and, for some seeds, hubs."""
    rng = np.random.default_rng(seed)
    n = int(rng.integers(1, 60))
    ends = rng.random((int(n * rng.choice([0.5, 1.2, 3, 12])), 2)) ** rng.choice([1, 3])
    return graph_of(n, rng.permutation(n)[(ends * n).astype(int)], undirected=seed % 5 == 0)


def skewed(n, edges):
    """Some vertices are hubs, by the measure of triangle counting, and most are not."""
    return graph_of(n, (np.random.default_rng(n).random((edges, 2)) ** 3 * n).astype(int))


def chain(n, closed=False):
    order = np.random.default_rng(n).permutation(n)
    return graph_of(n, itertools.pairwise([*order, *order[:closed]]))


def together(graphs):
    """One graph of them all, so that one start of the workers tests every one."""
    firsts = np.cumsum([0, *(graph.n for graph in graphs)])
    shifted = (
        np.array(pairs_of(g), int).reshape(-1, 2) + f
        for g, f in zip(graphs, firsts[:-1], strict=True)
    )
    return graph_of(firsts[-1], np.concatenate(list(shifted)))


AWKWARD = {
    "empty": graph_of(0, []),
    "no edges": graph_of(3, []),
    "only loops": graph_of(2, [(0, 0), (1, 1), (1, 1)]),
    "repeats": graph_of(3, [(0, 1), (1, 0), (1, 2), (2, 0), (2, 2)] * 4),
    "star": graph_of(5000, [(7, leaf) for leaf in range(5000)]),
    "chain": chain(150),
    "ring": chain(60, closed=True),
    "complete": graph_of(70, itertools.permutations(range(70), 2)),
    "skewed": skewed(600, 9000),
    "acyclic": graph_of(40, itertools.combinations(range(40), 2)),
}


def networkx_of(graph):
    """The directed graph and the undirected one, both simple."""
    directed = nx.empty_graph(graph.n, nx.DiGraph)
    directed.add_edges_from((u, v) for u, v in pairs_of(graph) if u != v)
    plain = nx.Graph(directed)
    return plain.to_directed() if graph.undirected else directed, plain


def check_groups(result, groups):
    expected = {v: (least, len(group)) for group in groups for least in [min(group)] for v in group}
    found = zip(result["component"].tolist(), result["size"].tolist(), strict=True)
    assert dict(zip(result.ids.tolist(), found, strict=True)) == expected


def check_colours(result, plain):
    """Proper, and greedy: every lower colour is taken by a neighbour."""
    colour = result.to_dict()
    for v in plain:
        near = {colour[w] for w in plain[v]}
        assert colour[v] not in near and near >= set(range(colour[v]))


def directed_clustering(ahead, near):
    links = sum(len(ahead[w] & near) for w in near)
    return links / max(len(near) * (len(near) - 1), 1)


def check_all(graph, held=None, **options):
    (directed, plain), held = networkx_of(graph), held or graph
    check_groups(gw.components(held, **options), nx.connected_components(plain))
    strong = gw.components(held, strong=True, **options)
    check_groups(strong, nx.strongly_connected_components(directed))
    assert gw.kcore(held, **options).to_dict() == nx.core_number(plain)
    colours = gw.coloring(held, **options)
    check_colours(colours, plain)
    assert colours.to_dict() == gw.coloring(graph).to_dict()
    counts = nx.triangles(plain)
    found = gw.triangles(held, **options)
    assert found.to_dict() == counts
    shares = [2 * counts[v] / max(d * (d - 1), 1) for v, d in plain.degree]
    np.testing.assert_allclose(found["clustering"], shares)
    found = gw.triangles(held, directed_clustering=True, **options)
    assert found.to_dict() == counts
    ahead = {v: set(directed[v]) for v in directed}
    shares = [directed_clustering(ahead, set(plain[v])) for v in plain]
    np.testing.assert_allclose(found["clustering"], shares)


@pytest.fixture(scope="module")
def mixed():
    graphs = [*map(random_graph, range(12)), *(AWKWARD[k] for k in ("repeats", "chain", "ring"))]
    graphs.append(skewed(400, 6000))
    graph = together(graphs)
    with gw.Session(graph, workers=3) as session:
        yield graph, session


@pytest.mark.parametrize("seed", range(SEEDS))
def test_random_graphs(seed):
    check_all(random_graph(seed))


@pytest.mark.parametrize("name", AWKWARD)
def test_awkward_graphs(name):
    check_all(AWKWARD[name])


@pytest.mark.parametrize("partition", STRATEGIES)
def test_every_partitioner(mixed, partition):
    check_all(*mixed, partition=partition)


@pytest.mark.parametrize("mode", MODES)
def test_every_mode(mixed, mode):
    check_all(*mixed, mode=mode)


def test_programs_on_one_worker():
    check_all(random_graph(2), mode="waves")
    check_all(random_graph(3), kernel="python")
    check_all(random_graph(5), kernel="python")


@pytest.mark.parametrize("graph", [AWKWARD["empty"], graph_of(3, [(2, 0)]), AWKWARD["complete"]])
def test_workers_with_nothing_or_everything_to_share(graph):
    with gw.Session(graph, workers=3) as session:
        check_all(graph, session)


def test_rounds_stop_a_program_short():
    path = graph_of(9, itertools.pairwise(range(9)))
    result = gw.components(path, mode="sync", rounds=2)
    assert 1 < result["size"].max() <= 5  # two steps each way
    assert (result.report.rounds, result.report.converged) == (2, False)


def test_labels_do_not_change_at_every_step_of_a_numbered_path():
    result = gw.components(graph_of(2000, itertools.pairwise(range(2000))), mode="sync")
    assert set(result["component"]) == {0} and result.report.vertex_updates < 20 * 2000


def test_options_that_change_nothing_get_a_notice(caplog):
    with caplog.at_level(logging.WARNING, "gasworks"):
        assert gw.triangles(AWKWARD["repeats"]).report.facts == {"triangles": 1}
        assert not caplog.text
        assert gw.triangles(AWKWARD["repeats"], rounds=0).report.facts == {"triangles": 1}
    assert "--rounds" in caplog.text


def test_the_seed_chooses_the_colours():
    first, again, other = (
        gw.coloring(AWKWARD["ring"], seed=s).to_dict() for s in (1, 1, 2**63 + 5)
    )
    assert first == again != other


def test_a_long_chain_does_not_take_a_round_for_each_vertex():
    with gw.Session(chain(100_000), workers=2) as session:
        results = weak, strong, cores, colours = [
            gw.components(session),
            gw.components(session, strong=True),
            gw.kcore(session),
            gw.coloring(session),
        ]
    assert set(weak["size"]) == {100_000} and set(strong["size"]) == set(cores["core"]) == {1}
    assert set(colours["color"]) <= {0, 1, 2}
    assert all(result.report.rounds < 200 and result.report.bytes_sent for result in results)


def test_a_graph_large_enough_for_threads(monkeypatch):
    monkeypatch.setattr("gasworks.algorithms.triangles.MOST_HUBS", 100)
    graph = skewed(40_000, 120_000)
    matrix, plain = graph.to_scipy(), nx.empty_graph(graph.n)
    plain.add_edges_from((u, v) for u, v in pairs_of(graph) if u != v)
    cores, counts = nx.core_number(plain), nx.triangles(plain)
    check_colours(colours := gw.coloring(graph), plain)
    for threads in (1, 5):
        for kind in ("weak", "strong"):
            label = connected_components(matrix, connection=kind)[1]
            smallest = np.unique(label, return_index=True)[1][label]
            found = gw.components(graph, strong=kind == "strong", threads=threads)
            np.testing.assert_array_equal(found["component"], smallest)
        assert gw.kcore(graph, threads=threads).to_dict() == cores
        assert gw.triangles(graph, threads=threads).to_dict() == counts
        assert gw.coloring(graph, threads=threads).to_dict() == colours.to_dict()


def rows_of(path):
    return [line.split() for line in path.read_text().splitlines() if line.strip()]


@pytest.mark.parametrize("workers", [1, 3])
def test_graphalytics(shared, workers):
    folder, pairs, wanted = shared / "data/graphalytics", [], {"wcc": {}, "lcc": {}}
    cases = [
        (kind, given, answer)
        for kind in wanted
        for short, long in (("dir", "directed"), ("undir", "undirected"))
        for given, answer in (
            (f"{kind}/{short}-input", f"{kind}/{short}-output"),
            (f"example/example-{long}-input", f"example/example-{long}-{kind.upper()}"),
        )
    ]
    for case, (kind, given, answer) in enumerate(cases):  # side by side in one graph
        # An adjacency list. The loop keeps a vertex that is alone on its line.
        pairs += [
            (f"{case}:{row[0]}", f"{case}:{w}") for row in rows_of(folder / given) for w in row
        ]
        wanted[kind] |= {f"{case}:{v}": (case, float(x)) for v, x in rows_of(folder / answer)}
    with gw.Session(pairs, workers=workers) as session:
        label = gw.components(session).to_dict()
        share = gw.triangles(session, directed_clustering=True).to_dict("clustering")
    matched = {(label[v], group) for v, group in wanted["wcc"].items()}
    assert len(matched) == len(dict(matched)) == len(set(wanted["wcc"].values())) > 4
    for v, (_, expected) in wanted["lcc"].items():
        assert share[v] == pytest.approx(expected, rel=1e-4)


def test_real_files(shared):
    for name, facts in json.loads((shared / "data/expected.json").read_text()).items():
        graph = gw.read(shared / "data" / name)
        assert gw.components(graph).report.facts == {
            "components": facts["weak_components"],
            "largest": facts["largest_component"],
        }, name
        assert gw.triangles(graph)["triangles"].sum() == 3 * facts["triangles"], name
