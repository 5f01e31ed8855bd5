import operator

import numpy as np
import pytest
from scipy import sparse
from scipy.sparse import csgraph

import gasworks as gw

RNG = np.random.default_rng(0)
MATRIX = sparse.csr_array(RNG.random((60, 60)) * (RNG.random((60, 60)) < 0.04))


def newest(old, new):
    return new


@pytest.mark.parametrize("workers", [1, 2])
def test_rounds_are_powers_of_the_matrix(workers):
    vector = np.arange(60)  # integers, which the product makes floats
    result = gw.gimv(MATRIX, vector, operator.mul, sum, newest, rounds=3, workers=workers)
    assert result["value"] == pytest.approx(MATRIX @ (MATRIX @ (MATRIX @ vector)))


def test_it_ends_at_a_fixed_point_that_needs_the_old_value():
    damped = MATRIX / (2 * MATRIX.sum(axis=1).max())
    result = gw.gimv(damped, 0, operator.mul, gw.SUM, lambda old, new: (old + new + 1) / 2)
    assert result.report.converged
    assert result["value"] == pytest.approx(np.linalg.solve(np.eye(60) - damped, np.ones(60)))


def test_values_flow_along_the_edges_of_a_graph():
    start = int(np.diff(MATRIX.indptr).argmax())
    vector = np.where(np.arange(60) == start, 0, np.inf)
    result = gw.gimv(gw.read(MATRIX), vector, operator.add, min, min)
    assert result["value"] == pytest.approx(csgraph.dijkstra(MATRIX, indices=start))


def test_integers_stay_exact_with_any_combiner():
    either = gw.Combiner(lambda a, b: a | b, identity=0)
    bits = gw.gimv(MATRIX, 1 << np.arange(60), lambda m, v: v, either, operator.or_)["value"]
    reaches = np.isfinite(csgraph.shortest_path(MATRIX))
    assert (bits == reaches @ (1 << np.arange(60))).all()


@pytest.mark.parametrize(
    ("matrix", "vector", "combine_all", "message"),
    [
        (MATRIX, [1, 2], sum, "each of the 60 rows"),
        (MATRIX, "one", sum, "must be one number"),
        (MATRIX, 1, np.mean, "combine_all must be"),
        (MATRIX[:10], 1, sum, "must be square"),
        (np.eye(2), 1, sum, "a matrix or edges"),
    ],
)
def test_bad_input_is_named(matrix, vector, combine_all, message):
    with pytest.raises(gw.InputError, match=message):
        gw.gimv(matrix, vector, operator.mul, combine_all, newest)
