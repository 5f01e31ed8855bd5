import datetime

import networkx as nx
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.feather
import pytest
import scipy.sparse
from loading import contents, edges

from gasworks import datasets
from gasworks.errors import InputError

TABLES = {
    "dict": dict,
    "pandas": pd.DataFrame,
    "objects": lambda columns: pd.DataFrame(columns, dtype=object),
    "categories": lambda columns: pd.DataFrame(columns).astype("category"),
    "nullable": lambda columns: pd.DataFrame(columns).convert_dtypes(),
    "Polars": pl.DataFrame,
    "lazy": pl.LazyFrame,
    "Polars categories": lambda c: pl.DataFrame(c).with_columns(
        pl.col(pl.String).cast(pl.Categorical)
    ),
    "Arrow": lambda columns: pa.concat_tables([pa.table(columns)[:1], pa.table(columns)[1:]]),
}


@pytest.mark.parametrize("make", TABLES.values(), ids=TABLES)
@pytest.mark.parametrize(
    "ids", [[1, 5, 2**40], ["9", "1", "5"], [datetime.date(2020, 1, k) for k in (3, 1, 2)]]
)
def test_tables_keep_the_type_of_their_ids(make, ids):
    a, b, c = ids
    table = make({"weight": [0.5, 2.0], "to": [b, c], "from": [a, b]})
    assert contents(datasets.read(table)) == (ids, [(a, b, 0.5), (b, c, 2.0)])


@pytest.mark.parametrize("make", TABLES.values(), ids=TABLES)
@pytest.mark.parametrize("ids", [[1, 2], ["a", "b"]])
def test_a_missing_cell_is_refused_with_its_row(make, ids):
    with pytest.raises(InputError, match="row 2: an id is missing"):
        datasets.read(make({"a": ids, "b": [ids[0], None]}))
    with pytest.raises(InputError, match=r"row 2: .*weight"):
        datasets.read(make({"a": ids, "b": ids, "weight": [1.5, None]}), nonnegative=True)


def test_rows_and_arrays():
    mixed = [((0, 1), "x"), (5, "5")]
    assert contents(datasets.read(mixed)) == ([(0, 1), "x", 5, "5"], mixed)
    assert edges([(1, 2, 0.5)]) == edges(np.array([[1, 2, 0.5]]), weight=3) == [(1, 2, 0.5)]
    assert edges(zip("ab", "bc", strict=True)) == edges(np.array([["a", "b"], ["b", "c"]]))
    assert datasets.read(np.array([[3.0, 1.0]])).ids.to_numpy().dtype == np.int64
    assert contents(datasets.read([])) == ([], [])
    for bad in (None, 5, [1, 2], [(1, 2), (1, 2, 3)], np.eye(4), [([1], [2])], {1: 2, 3: 4}):
        with pytest.raises(InputError):
            datasets.read(bad)


@pytest.mark.parametrize(
    "ids", [np.arange(10**5) * 20011, np.arange(10**5) << 44, "id{}", "long" * 5 + "{}"]
)
def test_many_ids_are_numbered_as_pandas_does(ids):
    text = isinstance(ids, str)
    ids = np.array([ids.format(k) for k in range(10**5)], object) if text else ids
    pairs = np.random.default_rng(0).choice(ids, (300_000, 2))
    codes, names = pd.factorize(pairs.ravel(), sort=not text)
    graph = datasets.read(pd.DataFrame(pairs))
    assert graph.ids.to_list() == names.tolist()
    assert np.array_equal(np.column_stack([graph.source, graph.target]).ravel(), codes)


def test_arrow_files(tmp_path):
    table = pa.table({"dst": ["b", "c"], "src": ["a", "b"]})
    pyarrow.feather.write_feather(table, tmp_path / "file", chunksize=1)
    with pa.ipc.new_stream(tmp_path / "stream", table.schema) as stream:
        stream.write(table)
    assert edges(tmp_path / "file") == edges(tmp_path / "stream") == [("a", "b"), ("b", "c")]


def test_networkx():
    graph = nx.MultiGraph([((0, 0), "a", {"weight": 2, "cost": 7}), ((0, 0), "a")])
    graph.add_node(3)
    read = datasets.read(graph)
    assert contents(read) == ([(0, 0), "a", 3], [((0, 0), "a", 2), ((0, 0), "a", 1)])
    assert read.undirected
    assert datasets.read(graph, weight="cost").weight.tolist() == [7, 1]
    assert contents(datasets.read(nx.DiGraph([(9, 2)]))) == ([2, 9], [(9, 2)])
    with pytest.raises(InputError, match="'price'"):
        datasets.read(graph, weight="price")


def test_scipy():
    matrix = scipy.sparse.csr_array(np.array([[0, 2, 0], [0, 0, 0], [0, 0, 0]]))
    assert contents(datasets.read(matrix)) == ([0, 1, 2], [(0, 1, 2)])
    ratings = datasets.read(matrix[:2], bipartite=True)
    assert (ratings.users, ratings.n, ratings.target.tolist()) == (2, 5, [3])
    with pytest.raises(InputError, match="square"):
        datasets.read(matrix[:2])


def test_users_and_items_are_numbered_apart():
    rows = [(2, 1, 5.0), (1, 1, 3.0), (1, 7, 1.0)]
    for data in (rows, datasets.read(rows)):
        graph = datasets.read(data, bipartite=True)
        assert (graph.users, contents(graph)) == (2, ([1, 2, 1, 7], rows))
    assert datasets.read([(2, "tea"), (1, "jam")], bipartite=True).ids.to_list() == [
        1,
        2,
        "tea",
        "jam",
    ]


def test_options_apply_to_a_graph():
    graph = datasets.read(
        {"a": [5, 5], "b": [9, 9], "weight": [1, -2], "km": [3, 4]}, columns=["km"]
    )
    assert datasets.read(graph, third_is_weight=True, columns=["km"]) is graph
    assert edges(graph, weight="km", simple=True) == [(5, 9, 7)]
    assert contents(datasets.read(graph, weight="none", vertices=[7, "5"])) == (
        [5, 7, 9],
        [(5, 9)] * 2,
    )
    with pytest.raises(InputError, match="the edge from 5 to 9: the weight -2 is negative"):
        datasets.read(graph, nonnegative=True)


def test_tables_of_vertices():
    frame = pd.DataFrame({"who": ["b", "a"], "value": [1, 2]})
    for data in (frame, pl.from_pandas(frame), frame.set_index("who")["value"], {"b": 1, "a": 2}):
        ids, columns = datasets.read_vertex_table(data)
        assert (ids.to_list(), columns["value"].tolist()) == (["b", "a"], [1, 2])
