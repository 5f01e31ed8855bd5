import pickle

import networkx as nx
import numpy as np
import pytest

from gasworks.errors import InputError
from gasworks.graph import Graph, Ids


def rows(graph):
    return [tuple(row.values()) for row in graph.to_arrow().to_pylist()]


@pytest.fixture
def graph():
    return Graph(Ids(list("abcd")), [1, 0, 0, 2, 1], [0, 1, 1, 2, 2], [1, 2, 4, 8, 16])


@pytest.mark.parametrize("values", [[7, 5, -1], ["7", "5", "-1"], [7, "5", (1, 2)], [2**63, 5, 7]])
def test_ids_are_found_taken_and_pickled(values):
    ids = pickle.loads(pickle.dumps(Ids(values)))
    assert ids.to_numpy().tolist() == values
    assert ids.index(values).tolist() == [0, 1, 2]
    assert ids.find([5, "5", "05", "x", 10**30, 5.5]).tolist() == [1, 1, -1, -1, -1, -1]
    taken = ids.take([2, -1])
    assert (taken.to_list(), taken.to_arrow().null_count) == ([values[2], None], 1)
    assert Ids.concat([taken, Ids([]), ids]).to_list() == [values[2], None, *values]
    with pytest.raises(InputError, match="4711"):
        ids.index([5, 4711])


def test_simple(graph):
    assert rows(graph.simple()) == [("a", "b", 6), ("b", "a", 1), ("b", "c", 16)]
    both = Graph(graph.ids, graph.source, graph.target, graph.weight, undirected=True)
    assert rows(both.simple("min")) == [("a", "b", 1), ("b", "c", 16)]
    assert rows(Graph(graph.ids, [2, 1, 2], [2, 0, 2]).simple()) == [("b", "a")]
    assert Graph(graph.ids, [2], [2], [1]).simple().n == 4


def test_operations(graph):
    assert rows(graph.reverse())[-1] == ("c", "b", 16)
    part = graph.subgraph(vertices=[False, True, True, True], edges=graph.weight != 8)
    assert (part.ids.to_list(), rows(part)) == (["b", "c", "d"], [("b", "c", 16)])
    for labels in (np.array([9, 9, 3, 3]), ["x", "x", "y", "y"]):
        assert rows(graph.contract(labels).simple()) == [(labels[0], labels[2], 16)]
    slices = [graph.slice(rank, 2) for rank in range(2)]
    assert [(s.n, s.first_row, s.edges, s.first_id, s.ids.to_list()) for s in slices] == [
        (4, 0, 2, 0, ["a", "b"]),
        (4, 2, 3, 2, ["c", "d"]),
    ]


def test_mistakes_are_refused(graph):
    for mistake in (
        lambda: graph.subgraph(vertices=[0, 1, 2, 3]),
        lambda: graph.contract([1]),
        lambda: Graph(graph.ids, [0], [4]),
        lambda: Graph(graph.ids, [-1], [0]),
        lambda: Graph(graph.ids, np.array([2**32]), [0]),
        lambda: Graph(graph.ids, [0], [1.9]),
        lambda: Graph(graph.ids, [0], [1, 2]),
        lambda: Graph(graph.ids, [0], [1], [np.nan]).require_weights(nonnegative=False),
    ):
        with pytest.raises(InputError):
            mistake()


@pytest.mark.parametrize("undirected", [False, True])
def test_conversions_agree(graph, undirected):
    graph = Graph(graph.ids, graph.source, graph.target, graph.weight, undirected)
    assert np.array_equal(graph.to_scipy().toarray(), nx.to_numpy_array(graph.to_networkx()))
    assert graph.to_scipy()[0, 1] == 6 + undirected
    assert list(graph.to_pandas().itertuples(index=False, name=None)) == rows(graph)


def test_ids_stay_text_in_a_notebook():
    page = Graph(Ids(["<script>", "\x1b[2J"]), [0], [1])._repr_html_()
    assert "&lt;script&gt;" in page
    assert "<script>" not in page and "\x1b" not in page
