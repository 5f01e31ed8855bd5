"""LEAST_SQUARES in a user's program, against NumPy's solver."""

import runpy
from pathlib import Path

import numpy as np
import pytest

import gasworks as gw
from gasworks.native import kernel, simd

N = 12


class Regress(gw.VertexProgram):
    size: int
    steps: int
    ridge: float
    bias_ridge: float
    base: np.ndarray

    combine = gw.LEAST_SQUARES
    always_awake = True

    class State:
        row: np.ndarray = gw.vector("size")
        x: np.ndarray = gw.vector("size")
        bias: float
        loss: float
        count: int

    def gather(self, v, edge, other):
        return other.row, edge.weight, 1 + edge.weight**2

    def apply(self, v, fit):
        v.x = fit.solve(self.ridge, self.bias_ridge, self.base, v.x, self.steps)
        v.bias, v.loss, v.count = fit.bias, fit.loss, fit.count
        return False


def problem(size, edges):
    """Vertex 0 has half the edges, which can overflow the buffer, and the last has none."""
    rng = np.random.default_rng(size)
    target = rng.integers(0, N - 1, edges) * rng.integers(0, 2, edges)
    graph = gw.Graph(np.arange(N), rng.integers(0, N, edges), target, rng.normal(size=edges))
    root = rng.normal(size=(size, size)) / size
    return (
        graph,
        {"row": rng.normal(size=(N, size)), "x": rng.normal(size=(N, size))},
        root @ root.T,
    )


@pytest.mark.parametrize("bias_ridge", [2.0, np.inf])
@pytest.mark.parametrize("steps", [0, 80])
@pytest.mark.parametrize(
    ("how", "size", "edges"),
    [("block", 17, 2500), ("block", 32, 300), ("edge", 20, 300), ("python", 17, 30)],
)
def test_solves_as_numpy_does(how, size, edges, steps, bias_ridge):
    graph, initial, base = problem(size, edges)
    program = Regress(size=size, steps=steps, ridge=5.0, bias_ridge=bias_ridge, base=base)
    result = gw.run(program, graph, initial, kernel=how)
    for v in range(N):
        mine = graph.target == v
        rows = np.c_[initial["row"][graph.source[mine]], np.ones(mine.sum())]
        target, weight = graph.weight[mine], 1 + graph.weight[mine] ** 2
        penalty = np.diag([5.0] * size + [min(bias_ridge, 1e30)])
        penalty[:size, :size] += base
        x = np.linalg.solve(rows.T * weight @ rows + penalty, rows.T @ (weight * target))
        loss = weight @ (rows @ x - target) ** 2 + x @ penalty @ x
        np.testing.assert_allclose([*result["x"][v], result["bias"][v]], x, atol=1e-3)
        assert result["loss"][v] == pytest.approx(loss, rel=1e-3, abs=1e-4)
        assert result["count"][v] == mine.sum()


@pytest.mark.parametrize("steps", [0, 30])
def test_too_few_equations_are_still_met(steps):
    rows = np.random.default_rng(0).normal(size=(4, 20))
    graph = gw.Graph(np.arange(4), [1, 2, 3, 3], [0, 0, 0, 0], [1.0, -2.0, 0.5, 0.5])
    program = Regress(size=20, steps=steps, ridge=0.0, bias_ridge=np.inf, base=np.zeros((20, 20)))
    x = gw.run(program, graph, {"row": rows})["x"]
    np.testing.assert_allclose(rows[1:] @ x[0], [1, -2, 0.5], atol=1e-3)
    assert not x[1:].any()


def test_misuse_is_refused():
    graph, initial, _ = problem(20, 30)
    with pytest.raises(gw.ProgramError, match="square matrix"):
        gw.run(Regress(size=20, steps=0, ridge=1, bias_ridge=1, base=np.eye(3)), graph, initial)

    class NoTarget(Regress):
        def gather(self, v, edge, other):
            return other.row

    with pytest.raises(gw.ProgramError, match=r"\(row, target\)"):
        gw.run(NoTarget(size=20, steps=0, ridge=1, bias_ridge=1, base=np.eye(20)), graph)


@kernel
def _pad(out, floats, integers):
    simd.store_lanes(out, 0, simd.padded_lanes(floats[::-2], 32))
    simd.store_lanes(out, 1, 2 * simd.padded_lanes(integers, 32))


def test_vectors_of_any_type_and_stride_are_padded():
    out, floats, integers = np.ones((2, 32), np.float32), np.arange(37.0), -np.arange(5)
    _pad(out, floats, integers)
    assert out.tolist() == [[*floats[::-2], *[0] * 13], [*2 * integers, *[0] * 27]]


def test_the_manual_s_program_recovers_a_matrix_of_low_rank(tmp_path, monkeypatch):
    manual = (Path(__file__).parents[2] / "docs/als.md").read_text()
    rng = np.random.default_rng(0)
    matrix = 10 * rng.normal(size=(30, 2)) @ rng.normal(size=(2, 20))
    lines = (f"{user},{item},{value}\n" for (user, item), value in np.ndenumerate(matrix))
    monkeypatch.chdir(tmp_path)
    Path("ratings.csv").write_text("".join(lines))
    code = manual.split("```python")[-1].split("```")[0].replace("gw.run(", "result = gw.run(")
    Path("manual.py").write_text(code)
    factors = runpy.run_path("manual.py", {"gw": gw, "np": np})["result"]["factors"]
    assert np.linalg.norm(factors[:30] @ factors[30:].T - matrix) < 0.1 * np.linalg.norm(matrix)
