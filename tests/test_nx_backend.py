import random
import subprocess
import sys
from collections.abc import Iterator
from fractions import Fraction

import networkx as nx
import pytest

from gasworks.nx_backend import FUNCTIONS, functions

pytestmark = pytest.mark.skipif(
    "gasworks" not in nx.config.backends, reason="the package's entry points are not installed"
)
NODES = [(0, 1), "5", 5, -3, 2.5, frozenset("a"), *range(30, 10, -1)]


@pytest.fixture(autouse=True)
def quiet_cache():
    with nx.config(warnings_to_ignore={"cache"}):
        yield


def awkward(kind, loops=True):
    """Nodes of many types, some of them isolated, and some edges without a weight."""
    rng, graph = random.Random(1), kind()
    graph.add_nodes_from(NODES)
    for _ in range(55):
        u, v = rng.choices(NODES[:-3], k=2)
        if loops or u != v:
            weights = {"weight": rng.randrange(9), "cost": rng.randrange(16) / 4}
            graph.add_edge(u, v, **(weights if rng.random() < 0.8 else {}))
    graph.add_edges_from([(5, 5)] * loops)
    return graph


ALL = [nx.Graph, nx.DiGraph, nx.MultiGraph, nx.MultiDiGraph]
UNDIRECTED, DIRECTED, SIMPLE = ALL[::2], ALL[1::2], ALL[:1]
CALLS = [
    *((name, UNDIRECTED, {}) for name in FUNCTIONS if "connected" in name and "ly_" not in name
      and "node" not in name),
    *((name, DIRECTED, {}) for name in FUNCTIONS if "ly_connected" in name),
    ("node_connected_component", UNDIRECTED, {"n": "5"}),
    *((name, SIMPLE, {"nodes": nodes}) for name in ("triangles", "clustering")
      for nodes in (None, (0, 1), [5, "5", "unknown"])),
    ("average_clustering", SIMPLE, {"count_zeros": False}),
    ("transitivity", SIMPLE, {}),
    ("ancestors", ALL, {"source": 5}),
    ("descendants", ALL, {"source": "5"}),
    ("single_source_shortest_path_length", ALL, {"source": 5, "cutoff": 1.5}),
    ("single_target_shortest_path_length", ALL, {"target": 5}),
    ("single_source_dijkstra_path_length", ALL, {"source": 5, "cutoff": 7}),
    ("single_source_bellman_ford_path_length", ALL, {"source": 5, "weight": "cost"}),
    ("shortest_path_length", ALL, {"target": "5", "weight": "cost"}),
]  # fmt: skip


@pytest.mark.parametrize("name, kinds, keywords", CALLS)
def test_answers_are_networkxs(name, kinds, keywords):
    for graph in map(awkward, kinds):
        ours, theirs = (
            getattr(nx, name)(graph, **keywords, backend=each) for each in ("gasworks", "networkx")
        )
        if name == "strongly_connected_components":
            ours = list(ours)
            assert set(map(frozenset, ours)) == set(map(frozenset, theirs))
            assert all(u > v for u, v in nx.condensation(graph, ours).edges)
        elif isinstance(theirs, Iterator):
            assert list(ours) == list(theirs)
        else:
            assert ours == (theirs if isinstance(theirs, set) else pytest.approx(theirs))


@pytest.mark.parametrize("kind", ALL)
@pytest.mark.parametrize(
    "keywords", [{}, {"weight": None, "personalization": {5: 1, "5": 3, 0: 9}}]
)
def test_pagerank(kind, keywords):
    graph = awkward(kind)
    exact = nx.pagerank(graph, tol=1e-13, max_iter=1000, **keywords)
    ours = nx.pagerank(graph, backend="gasworks", **keywords)
    assert list(ours) == NODES
    assert sum(abs(ours[node] - exact[node]) for node in graph) < 1e-6


def test_cores():
    graph = awkward(nx.Graph, loops=False)
    assert nx.core_number(graph, backend="gasworks") == nx.core_number(graph)


def test_integer_weights_give_integer_lengths_nearest_first():
    lengths = nx.single_source_dijkstra_path_length(awkward(nx.Graph), 5, backend="gasworks")
    assert set(map(type, lengths.values())) == {int}
    assert list(lengths.values()) == sorted(lengths.values())


def test_empty_graphs():
    assert nx.pagerank(nx.Graph(), backend="gasworks") == {}
    assert nx.triangles(nx.empty_graph(2), backend="gasworks") == {0: 0, 1: 0}
    assert list(nx.connected_components(nx.Graph(), backend="gasworks")) == []
    with pytest.raises(nx.NetworkXPointlessConcept):
        nx.is_connected(nx.Graph(), backend="gasworks")


@pytest.mark.parametrize(
    "name, graph, keywords",
    [
        ("pagerank", awkward(nx.Graph), {"dangling": {5: 1}}),
        ("pagerank", awkward(nx.Graph), {"max_iter": 3}),
        ("clustering", awkward(nx.Graph), {"weight": "weight"}),
        ("clustering", awkward(nx.DiGraph), {}),
        ("core_number", awkward(nx.DiGraph, loops=False), {}),
        ("shortest_path_length", awkward(nx.Graph), {"source": 5, "weight": lambda *_: 1}),
        *(
            ("shortest_path_length", nx.DiGraph([(0, 1, {"w": w})]), {"source": 0, "weight": "w"})
            for w in (-1, None, Fraction(1, 3), 2**53 + 1)
        ),
    ],
)
def test_what_cannot_be_honoured_is_declined(name, graph, keywords):
    with pytest.raises(NotImplementedError):
        getattr(nx, name)(graph, **keywords, backend="gasworks")


def test_priority_takes_large_graphs_and_falls_back():
    small, large = nx.path_graph(5), nx.path_graph(functions.SMALL)
    with nx.config.backend_priority(algos=["gasworks"]):
        assert nx.is_connected(small) and nx.is_connected(large)
        assert nx.shortest_path_length(large, 0, 7) == 7
    assert not small.__networkx_cache__ and "gasworks" in large.__networkx_cache__["backends"]


def test_the_list_of_functions_is_complete():
    served = {name for name in vars(functions) if hasattr(getattr(nx, name, None), "orig_func")}
    assert served == set(FUNCTIONS)


def test_importing_networkx_loads_nothing_else_of_ours():
    code = "import sys, networkx; print(sorted(m for m in sys.modules if m.startswith('gasworks')))"
    done = subprocess.run([sys.executable, "-W", "error", "-c", code], capture_output=True)
    assert (done.stdout, done.stderr) == (b"['gasworks', 'gasworks.nx_backend']\n", b"")
