"""Results whose ids stay on the workers."""

import os

import numpy as np
import pyarrow.parquet as pq
import pytest
from crews import ROWS, is_running, python, write_edges

import gasworks as gw
from gasworks.graph import Ids
from gasworks.runtime import Report, Result, parts


@pytest.fixture(scope="module")
def edges(tmp_path_factory):
    rows = [(f"v{a}", f"v{b}") for a, b in ROWS[:3000] % 4000]
    return write_edges(tmp_path_factory.mktemp("parts") / "edges.tsv", rows)


def test_each_worker_writes_a_part_and_no_ids_come_here(edges, tmp_path, monkeypatch):
    whole, result = gw.components(edges), gw.components(edges, workers=3, collect=False)
    with monkeypatch.context() as patch:
        patch.delattr(parts, "_fetch")
        result.write(f"{tmp_path}/groups/")
    assert sorted(os.listdir(tmp_path / "groups")) == [f"part-0000{k}.parquet" for k in range(3)]
    assert pq.read_table(tmp_path / "groups").to_pydict() == whole.to_arrow().to_pydict()
    assert result.top(3) == whole.top(3)
    assert result.table["id"].take([5, -1]).to_list() == [whole.ids[5], None]
    result.best(1).write(f"{tmp_path}/top.csv/")
    assert os.listdir(tmp_path / "top.csv") == ["part-00000.csv"]
    with pytest.raises(gw.InputError, match="not an empty folder"):
        whole.write(f"{tmp_path}/groups/")

    # One worker's part cannot be written.
    result.table["size"] = result["size"].astype(object)
    result.table["size"][-1] = type("Odd", (), {"__str__": lambda self: 1 / 0})()
    with pytest.raises(gw.GasworksError, match="worker 2 failed"):
        result.write(f"{tmp_path}/broken/")
    assert sorted(os.listdir(tmp_path)) == ["groups", "top.csv"]


def test_the_command_writes_parts(edges, tmp_path):
    words = ["components", edges, "--workers", 2, "-o", "groups.tsv/"]
    err = python("-m", "gasworks", *words, cwd=tmp_path).communicate()[1]
    texts = [path.read_text().splitlines() for path in sorted(tmp_path.glob("groups.tsv/*"))]
    assert [lines[0] for lines in texts] == ["id\tcomponent\tsize"] * 2, err
    found = dict(line.split()[:2] for lines in texts for line in lines[1:])
    assert found == gw.components(edges).to_dict()


@pytest.mark.parametrize(("descending", "order"), [(True, "ecbda"), (False, "cebda")])
def test_values_that_are_not_finite_come_last(descending, order):
    table = {"id": Ids(list("abcde")), "x": np.array([np.nan, np.inf, 1, -np.inf, 2])}
    for k in range(6):
        best = Result(table, Report(), descending=descending).best(k)
        assert "".join(best.ids) == order[:k]


@pytest.mark.parametrize("by", ["id", "vector"])
def test_only_numbers_give_an_order(by):
    result = Result({"id": Ids(["a", "b"]), "vector": np.eye(2)}, Report())
    with pytest.raises(gw.InputError, match=f"cannot order by {by}"):
        result.top(1, by)


def test_the_workers_end_with_the_result():
    result = gw.components([(1, 2)], workers=2, collect=False)
    pids = result.table["id"].holding.execute(lambda worker: os.getpid())
    assert result.to_dict() == {1: 1, 2: 1}
    del result
    assert not any(map(is_running, pids))
