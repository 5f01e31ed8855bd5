import gzip

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from loading import contents, load_on, saved

from gasworks import datasets


@pytest.fixture(params=["integers", "text"])
def frame(request):
    rng = np.random.default_rng(1)
    source, target = rng.integers(0, 30, (2, 900)) * 7
    names = {"source": source, "target": target}
    if request.param == "text":
        names = {name: [f"v{k}" for k in column] for name, column in names.items()}
    return pd.DataFrame(names | {"weight": rng.random(900)})


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"simple": True},
        {"simple": True, "undirected": True, "merge": "min"},
        {"bipartite": True},
        {"vertices": [5, 7, 1000]},
        {"ids": "text"},
    ],
    ids=str,
)
def test_workers_give_what_one_gives(tmp_path, frame, options):
    expected = contents(datasets.read(frame, **options))
    frame.to_csv(tmp_path / "all.csv", index=False)
    frame.to_parquet(tmp_path / "all.parquet", row_group_size=250)
    for at in range(0, 900, 200):
        text = frame[at : at + 200].to_csv(index=False).encode()
        saved(tmp_path, gzip.compress(text), f"parts/{at}.gz")
    tables = [[frame[:100], frame[100:700]], [], frame[700:]]
    inputs = [tmp_path / name for name in ("all.csv", "all.parquet", "parts")]
    for data in [*inputs, lambda rank: datasets.Part(tables[rank])]:
        assert contents(*load_on(3, data, **options)) == expected


def test_what_cannot_be_split_is_dealt_out(tmp_path):
    nx.write_gml(nx.path_graph(9), tmp_path / "path.gml")
    text = "".join(f"{k} {k + 1}\n" for k in range(8))
    for path in (tmp_path / "path.gml", saved(tmp_path, gzip.compress(text.encode()))):
        slices = load_on(4, path)
        assert [part.edges for part in slices] == [2] * 4
        assert contents(*slices) == (list(range(9)), [(k, k + 1) for k in range(8)])


def test_declared_vertices_are_shared_out(tmp_path):
    slices = load_on(3, saved(tmp_path, "p sp 6 1\na 5 2 1\n"))
    assert [part.ids.to_list() for part in slices] == [[1, 2], [3, 4], [5, 6]]
    assert contents(*slices)[1] == [(5, 2, 1.0)]


def test_every_worker_reports_the_first_bad_line(tmp_path, caplog):
    path = saved(tmp_path, "# c\n" + "1 2 3\n\n" * 300 + "4\n" + "1 2 3\n" * 200 + "5\n")
    errors = {str(error) for error in load_on(4, path)}
    assert len(errors) == 1
    assert "line 602:" in errors.pop()
    slices = load_on(4, path, bad_rows=tmp_path / "bad")
    assert sum(part.edges for part in slices) == 500
    assert (tmp_path / "bad").read_text() == "4\n5\n"
    assert caplog.text.count("--weight 3") == caplog.text.count("line 602") == 1


def test_rows_of_parts_are_counted_across_workers():
    tables = [[(1, 2), (2, 3)], [(3, 4), (4, None)]]
    errors = load_on(2, lambda rank: datasets.Part([tables[rank]]))
    assert [str(error) for error in errors] == ["the table, row 4: an id is missing"] * 2
