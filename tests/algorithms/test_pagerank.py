import json

import numpy as np
import pytest
import scipy.sparse as sp
from scipy.sparse.linalg import spsolve

import gasworks as gw
from gasworks.datasets import generators


def exact(matrix, damping=0.85, teleport=None):
    """A direct solve. Sinks spread as the teleport does, so they only change the scale."""
    n, out = matrix.shape[0], matrix.sum(axis=1)
    steps = sp.diags_array(1 / np.where(out > 0, out, 1)) @ matrix
    system = sp.csc_array(sp.eye_array(n) - damping * steps.T)
    ranks = spsolve(system, np.ones(n) if teleport is None else teleport)
    return ranks / ranks.sum()


def matrix_of(source, target, weight=None):
    n = max(source.max(), target.max()) + 1
    return sp.coo_array(
        (np.ones(len(source)) if weight is None else weight, (source, target)), (n, n)
    )


def shapes():
    rng, line = np.random.default_rng(1), np.arange(999)
    sparse = rng.integers(0, 2000, (2, 2400))  # many sinks, traps and short cycles
    yield "sparse", matrix_of(*sparse)
    yield "weighted", matrix_of(*sparse, rng.exponential(size=2400) ** 4 * (rng.random(2400) > 0.1))
    yield "path", matrix_of(line, line + 1)
    yield "backward path", matrix_of(line + 1, line)
    yield "cycle with a chord", matrix_of(np.r_[line, 999, 0], np.r_[line + 1, 0, 500])
    yield "star", matrix_of(np.r_[line + 1, 0 * line], np.r_[0 * line, line + 1])


@pytest.mark.parametrize("damping", [0, 0.5, 0.85, 0.99])
@pytest.mark.parametrize("matrix", [pytest.param(m, id=name) for name, m in shapes()])
def test_promised_accuracy(matrix, damping):
    expected, result = exact(matrix.tocsr(), damping), gw.pagerank(matrix, damping=damping)
    assert result.report.converged
    assert result["rank"].sum() == pytest.approx(1, abs=1e-12)
    assert np.abs(result["rank"] - expected).sum() <= 1e-6
    assert result["rank"] == pytest.approx(expected, rel=1e-4)


@pytest.mark.parametrize("tolerance", [1e-2, 1e-9, 1e-12])
def test_tolerance_bounds_the_error(tolerance):
    matrix = dict(shapes())["sparse"]
    ranks = gw.pagerank(matrix, tolerance=tolerance)["rank"]
    assert np.abs(ranks - exact(matrix.tocsr())).sum() <= tolerance


def test_personalised(tmp_path):
    matrix, teleport = dict(shapes())["sparse"], np.zeros(2000)
    teleport[[5, 70, 900]] = 1
    expected = exact(matrix.tocsr(), teleport=teleport)
    (tmp_path / "seeds.txt").write_text("70\n900\n70\n")
    ranks = gw.pagerank(matrix, personalize=5, personalize_file=tmp_path / "seeds.txt")["rank"]
    assert np.abs(ranks - expected).sum() <= 1e-6
    hops = sp.csgraph.dijkstra(matrix.tocsr(), indices=[5, 70, 900], min_only=True)
    assert np.isinf(hops).any()
    assert (ranks[np.isinf(hops)] == 0).all()


def test_acceleration_saves_rounds_and_yields_to_a_mode():
    matrix = generators.communities(vertices=5000)

    def rounds(**how):
        return gw.pagerank(matrix, **how).report.rounds

    assert rounds() == rounds(mode="sync", accelerate=True) < rounds(mode="sync")
    assert rounds(mode="waves", accelerate=True) < rounds(mode="waves")


def test_acceleration_adds_no_round_where_sweeps_are_quick():
    edges = np.random.default_rng(0).integers(2000, size=(200_000, 2))
    plain = gw.pagerank(edges, mode="sync", tolerance=1e-9)
    assert gw.pagerank(edges, tolerance=1e-9).report.rounds == plain.report.rounds > 6


def test_same_bytes_on_any_threads():
    graph = generators.communities(vertices=150_000, seed=3)
    ranks = [gw.pagerank(graph.reverse(), threads=n)["rank"].tobytes() for n in (1, 2, 5)]
    assert ranks[0] == ranks[1] == ranks[2]


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"damping": 1}, "--damping"),
        ({"tolerance": 0}, "--tolerance"),
        ({"personalize": "z"}, "no vertex 'z'"),
        ({"personalize": {"a": -1}}, "below 0"),
    ],
)
def test_refusals(options, words):
    with pytest.raises(gw.InputError, match=words):
        gw.pagerank([("a", "b")], **options)


def test_real_files(shared):
    for name, facts in json.loads((shared / "data/expected.json").read_text()).items():
        if name.endswith("west0067.mtx"):  # it has negative values
            with pytest.raises(gw.InputError, match="line"):
                gw.pagerank(shared / "data" / name)
            continue
        ranks = {str(k): v for k, v in gw.pagerank(shared / "data" / name).to_dict().items()}
        for vertex, rank in facts["pagerank_top5"]:
            assert ranks[vertex] == pytest.approx(rank, rel=1e-4), name
