"""State that vertices start with."""

import numpy as np
import pandas as pd
import polars as pl
import pytest

import gasworks as gw

PAIRS = [("ann", "007"), ("007", "7"), ("7", "ann")]


class Keep(gw.VertexProgram):
    class State:
        score: float = -1.0
        count: int
        flag: bool
        friend: gw.Vertex
        place: np.ndarray = gw.vector(2)

    def apply(self, v, total):
        return False


class Fill(Keep):
    def init(self, v):
        v.score, v.count, v.flag = 1 / (v.index + 3), 2**60 + v.index, v.index % 2 == 1
        v.friend, v.place = v.index - 1, (0.5, v.index / 7)


def run(program, graph=PAIRS, initial=None):
    return gw.run(program, graph, initial=initial, kernel="python")


def same(a, b):
    return all(a[name].tolist() == b[name].tolist() for name in a.columns)


@pytest.mark.parametrize("numbers", [False, True])
@pytest.mark.parametrize("form", ["result", "pandas", "arrow", "polars", "tsv", "csv", "parquet"])
def test_a_result_can_start_the_next_run(tmp_path, alone, form, numbers):
    graph = alone if numbers else PAIRS
    initial = result = run(Fill(), graph)
    if form in ("tsv", "csv", "parquet"):
        result.write(initial := tmp_path / f"state.{form}")
    elif form != "result":
        initial = getattr(result, f"to_{form}")()
    assert same(result, run(Keep(), graph, initial))


def test_it_reaches_each_worker(alone, apart):
    result = run(Fill(), alone)
    assert same(result, run(Keep(), apart, result))


@pytest.mark.parametrize(
    "initial",
    [
        pd.DataFrame({"id": ["7", "nobody", "ann"], "score": [3, 9, 1], "other": "x"}),
        pl.DataFrame({"name": ["7", "ann"], "score": [3.0, 1.0]}),
        {"7": {"score": 3}, "ann": {"score": 1}},
        {"score": [1, -1, 3]},
        pd.DataFrame({"ID": ["7", "ann"], "SCORE": [3, 1]}),
    ],
)
def test_rows_are_found_by_id_and_the_rest_keep_their_defaults(initial):
    assert run(Keep(), initial=initial).to_dict() == {"ann": 1, "007": -1, "7": 3}


@pytest.mark.parametrize(
    ("initial", "words"),
    [
        ({"ann": {"count": 0.5}}, "count do not fit"),
        ({"7": {"score": 1}, "ann": {"score": "high"}}, "score do not fit.*one is 'high'"),
        ({"ann": {"flag": "perhaps"}}, "flag do not fit"),
        ({"ann": {"flag": 2}}, "flag do not fit"),
        ({"ann": {"place": [1, 2, 3]}}, "place do not fit"),
        ({"ann": {"friend": "nobody"}}, "no vertex 'nobody'"),
        ({"ann": {"rank": 1}}, "none of the program's fields"),
        ({"score": [1, 2]}, "a value for every vertex"),
        (pd.DataFrame({"id": ["7", "7"], "score": [1, 2]}), "more than one row for '7'"),
    ],
)
def test_state_that_does_not_fit_is_refused(initial, words):
    with pytest.raises(gw.InputError, match=words):
        run(Keep(), initial=initial)


def test_files_of_vertices_have_the_encoding_of_the_edges(tmp_path):
    (edges := tmp_path / "edges.csv").write_text("source,target\nzoë,rené\n", "cp1252")
    (side := tmp_path / "side.csv").write_text("id,score\nrené,4\n", "cp1252")
    with gw.Session(edges, encoding="cp1252", kernel="python") as graph:
        assert run(Keep(), graph, side).to_dict() == {"zoë": -1, "rené": 4}
        assert run(Keep(), graph, pd.DataFrame({"id": ["zoë"], "score": 2})).to_dict()["zoë"] == 2
        assert gw.pagerank(graph, personalize_file=side).to_dict() == {"zoë": 0, "rené": 1}
        assert gw.communities(graph, labels=side).to_dict() == {"zoë": 4, "rené": 4}
