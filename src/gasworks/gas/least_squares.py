"""LEAST_SQUARES: each edge is one equation, and `apply` solves them together.

The equations of a vertex wait in a buffer, `rows`, from which they are folded into the normal
equations `gram @ x = moments`, many at a time, in tiles that stay in registers. Conjugate gradient
multiplies by the waiting rows as they are, so for most vertices it never forms `gram`. The `edge`
kernel has no buffer: it folds in each equation as it comes. All of it is in single precision.
"""

import math
from functools import cache
from typing import Any

import numpy as np

from ..errors import ProgramError
from ..native import Method, Role, Struct
from ..native.simd import (
    LANES,
    TILE,
    add_outer,
    aligned,
    dot_lanes,
    load_lanes,
    new_tile,
    padded_lanes,
    store_lanes,
    sum_lanes,
)
from .combiners import Room

MOST_UNKNOWNS = 512
BUFFER_FLOATS = 1 << 23  # the most that one thread's rows take
CACHED_FLOATS = 1 << 12  # rows that are read again are taken so many at a time, to stay in L1
ROUNDING = 1e-6  # a pivot that is a smaller part of its diagonal is noise

# A lane's `vectors`, its `sums` and its `state`.
MOMENTS, MEANS, SOLUTION, DIRECTION, DIAGONAL = range(5)
WEIGHT, TARGET, SQUARES, BIAS, EXPLAINED = range(5)
COUNT, WAITING, FOLDED, SOLVED = range(4)


@cache
def _shaped(width: int) -> dict[str, Any]:
    """The functions that compile in the number of unknowns, rounded up to whole vectors."""
    return {
        "width": lambda: width,
        "load": lambda array, row: load_lanes(array, row, width),
        "padded": lambda vector: padded_lanes(vector, width),
    }


def _start(combiner: Any, v: int, lane: int, arcs: int) -> Any:
    """A total is the scratch space, the lane, and the number of rows that are waiting."""
    space = combiner.space
    space.state[lane, COUNT], space.state[lane, FOLDED], space.state[lane, SOLVED] = arcs, 0, 0
    space.sums[lane, WEIGHT] = space.sums[lane, TARGET] = space.sums[lane, SQUARES] = 0.0
    store_lanes(space.vectors[lane], MOMENTS, space.load(space.zeros, 0))
    store_lanes(space.vectors[lane], MEANS, space.load(space.zeros, 0))
    return space, lane, np.int64(0)


def _weighted(total: Any, equation: tuple[np.ndarray, float, float]) -> Any:
    space, lane, waiting = total
    return space, lane, _take(space, lane, waiting, equation[0], equation[1], equation[2])


def _unweighted(total: Any, equation: tuple[np.ndarray, float]) -> Any:
    return _weighted(total, (equation[0], equation[1], 1.0))


def _take(space: Any, lane: int, at: int, row: np.ndarray, target: float, weight: float) -> int:
    if len(row) != space.unknowns:
        raise ProgramError("the rows that gather returns have different lengths")
    store_lanes(space.rows[lane], at, space.padded(row))
    space.weights[lane][at], space.targets[lane][at] = weight, target
    if at + 1 < space.capacity:
        return at + 1
    _add_moments(space, lane, at + 1)
    _fold(space, lane, at + 1)
    return 0


def _add_moments(space: Any, lane: int, count: int) -> None:
    rows, vectors, sums = space.rows[lane], space.vectors[lane], space.sums[lane]
    moments = means = space.load(space.zeros, 0)
    weights = targets = squares = 0.0
    for at in range(count):
        row, weight, target = space.load(rows, at), space.weights[lane][at], space.targets[lane][at]
        moments, means = moments + (weight * target) * row, means + weight * row
        weights += weight
        targets += weight * target
        squares += weight * target * target
    store_lanes(vectors, MOMENTS, space.load(vectors, MOMENTS) + moments)
    store_lanes(vectors, MEANS, space.load(vectors, MEANS) + means)
    sums[WEIGHT] += weights
    sums[TARGET] += targets
    sums[SQUARES] += squares


def _open_gram(space: Any, lane: int) -> Any:
    gram = space.gram[lane]
    if not space.state[lane, FOLDED]:
        space.state[lane, FOLDED] = 1
        for i in range(space.width()):
            store_lanes(gram, i, space.load(space.zeros, 0))
    return gram


def _fold(space: Any, lane: int, count: int) -> None:
    """Add the waiting rows to the tiles of `gram` that lie on or above its diagonal."""
    gram, rows, weights = _open_gram(space, lane), space.rows[lane], space.weights[lane]
    width, chunks = space.width(), space.width() // LANES
    step = max(CACHED_FLOATS // width, 64)
    for first in range(0, count, step):
        for top in range(0, space.unknowns, TILE):
            for chunk in range(top // LANES, chunks):
                tile = new_tile(load_lanes(space.zeros, 0, LANES))
                for at in range(first, min(first + step, count)):
                    scaled = weights[at] * load_lanes(rows, at * chunks + chunk, LANES)
                    tile = add_outer(tile, rows, at * width + top, scaled)
                for i in range(TILE):
                    place = (top + i) * chunks + chunk
                    store_lanes(gram, place, load_lanes(gram, place, LANES) + tile[i])


def _eliminate(space: Any, lane: int, ridge: float) -> float:
    """Solve exactly, by Cholesky's method without roots. Returns `moments @ x`."""
    gram, vectors, n = space.gram[lane], space.vectors[lane], space.unknowns
    width, chunks = space.width(), space.width() // LANES
    moments, x = vectors[MOMENTS], vectors[SOLUTION]
    for k in range(n):
        gram[k * width + k] += ridge
        vectors[DIAGONAL, k] = gram[k * width + k]
    explained = 0.0
    for k in range(n):
        pivot = gram[k * width + k]
        # An unknown that the equations leave open becomes 0.
        usable = pivot > max(ROUNDING * vectors[DIAGONAL, k], 1e-30)
        inverse = np.float32(1) / pivot if usable else np.float32(0)
        gram[k * width + k], x[k] = inverse, moments[k]
        explained += x[k] * inverse * x[k]
        for chunk in range(k // LANES, chunks):
            scaled = inverse * load_lanes(gram, k * chunks + chunk, LANES)
            store_lanes(moments, chunk, load_lanes(moments, chunk, LANES) - x[k] * scaled)
            for i in range(k + 1, min(n, (chunk + 1) * LANES)):
                place = i * chunks + chunk
                less = gram[k * width + i] * scaled
                store_lanes(gram, place, load_lanes(gram, place, LANES) - less)
    for back in range(n):
        k = n - 1 - back
        solved = x[k] = x[k] * gram[k * width + k]
        for i in range(k):
            x[i] -= gram[i * width + k] * solved
    return explained


def _add_rows(space: Any, total: Any, rows: Any, numbers: Any, first: int, last: int) -> Any:
    """Add these rows, each times its number: in fours, so that few additions wait for another."""
    whole = last - (last - first) % 4
    for at in range(first, whole, 4):
        four = numbers[at] * space.load(rows, at)
        for i in range(1, 4):
            four = four + numbers[at + i] * space.load(rows, at + i)
        total = total + four
    for at in range(whole, last):
        total = total + numbers[at] * space.load(rows, at)
    return total


def _times(space: Any, lane: int, waiting: int, ridge: float, vector: Any) -> Any:
    """The matrix of the normal equations, times a vector."""
    rows, gram, vectors = space.rows[lane], space.gram[lane], space.vectors[lane]
    product = ridge * vector
    if space.state[lane, FOLDED]:
        store_lanes(vectors, DIRECTION, vector)
        for i in range(space.unknowns):
            product = product + vectors[DIRECTION, i] * space.load(gram, i)
    weights, dots = space.weights[lane], space.dots[lane]
    step = max(CACHED_FLOATS // space.width() // LANES, 1) * LANES
    for first in range(0, waiting, step):
        last = min(first + step, waiting)
        for at in range(first, last, LANES):
            weighted = load_lanes(weights, at // LANES, LANES) * dot_lanes(rows, at, vector)
            store_lanes(dots, at // LANES, weighted)
        product = _add_rows(space, product, rows, dots, first, last)
    return product


def _descend(space: Any, lane: int, waiting: int, ridge: float, steps: int) -> float:
    """Improve the solution by conjugate gradient. Returns how far it lowers the loss from 0's."""
    vectors = space.vectors[lane]
    x, moments = space.load(vectors, SOLUTION), space.load(vectors, MOMENTS)
    direction = residual = moments - _times(space, lane, waiting, ridge, x)
    norm = sum_lanes(residual * residual)
    for _ in range(steps):
        image = _times(space, lane, waiting, ridge, direction)
        curvature = sum_lanes(direction * image)
        if not (curvature > 1e-30 and norm > ROUNDING**2 * sum_lanes(moments * moments)):
            break
        x, residual = x + (norm / curvature) * direction, residual - (norm / curvature) * image
        before, norm = norm, sum_lanes(residual * residual)
        direction = residual + (norm / before) * direction
    store_lanes(vectors, SOLUTION, x)
    return float(sum_lanes(x * (moments + residual)))


def _mirror(space: Any, lane: int) -> None:
    gram, width = space.gram[lane], space.width()
    for i in range(LANES, space.unknowns):
        for j in range(i - i % LANES):
            gram[i * width + j] = gram[j * width + i]


def _add_base(space: Any, lane: int, base: np.ndarray) -> None:
    if base.shape != (space.unknowns, space.unknowns):
        raise ValueError("`base` must be a square matrix, as wide as the rows")
    gram = _open_gram(space, lane)
    for i in range(space.unknowns):
        store_lanes(gram, i, space.load(gram, i) + space.padded(base[i]))


def _solve(
    fit: Any,
    ridge: float = 0.0,
    bias_ridge: float = math.inf,
    base: Any = None,
    start: Any = None,
    steps: int = 0,
) -> Any:
    space, lane = fit._data, fit._at
    vectors, sums, state = space.vectors[lane], space.sums[lane], space.state[lane]
    if state[SOLVED]:
        raise ValueError("the equations can be solved only once")
    state[SOLVED], waiting = 1, state[WAITING]
    _add_moments(space, lane, waiting)
    # With the bias solved for in terms of x, what remains is one more row, of negative weight.
    share = 1 / (sums[WEIGHT] + bias_ridge) if sums[WEIGHT] + bias_ridge > 0 else 0.0
    means, mean = space.load(vectors, MEANS), share * sums[TARGET]
    store_lanes(space.rows[lane], waiting, means)
    space.weights[lane, waiting] = -share
    store_lanes(vectors, MOMENTS, space.load(vectors, MOMENTS) - mean * means)

    if steps > 0 and state[FOLDED]:
        _mirror(space, lane)
    if base is not None:
        _add_base(space, lane, base)
    store_lanes(vectors, SOLUTION, space.load(space.zeros, 0))
    if start is not None:
        if len(start) != space.unknowns:
            raise ValueError("`start` must be as long as the rows")
        store_lanes(vectors, SOLUTION, space.padded(start))
    if steps > 0:
        explained = _descend(space, lane, waiting + 1, ridge, steps)
    else:
        _fold(space, lane, waiting + 1)
        explained = _eliminate(space, lane, ridge)
    sums[BIAS] = mean - share * sum_lanes(means * space.load(vectors, SOLUTION))
    sums[EXPLAINED] = explained + mean * sums[TARGET]
    return vectors[SOLUTION][: space.unknowns]


def _count(fit: Any) -> Any:
    return fit._data.state[fit._at, COUNT]


def _found(fit: Any, what: int) -> Any:
    if not fit._data.state[fit._at, SOLVED]:
        raise ValueError("call `solve` first")
    return fit._data.sums[fit._at, what]


_FIT = Role(
    "fit",
    {
        "solve": Method(_solve),
        "count": Method(_count, True),
        "bias": Method(lambda fit: _found(fit, BIAS), True),
        "explained": Method(lambda fit: _found(fit, EXPLAINED), True),
        "loss": Method(lambda fit: _found(fit, SQUARES) - _found(fit, EXPLAINED), True),
    },
    rule="a fit is read-only",
)


def _finish(total: Any) -> Any:
    space, lane, waiting = total
    space.state[lane, WAITING] = waiting
    return _FIT(space, lane, ())


class LeastSquares:
    """`gather` returns an equation, `(row, target)` or `(row, target, weight)`.

    `apply` gets a fit. Its `solve(ridge, bias_ridge, base, start, steps)` returns the x that
    minimises `sum(weight * (row @ x + bias - target) ** 2) + ridge * x @ x + x @ base @ x +
    bias_ridge * bias ** 2`: exactly or, with `steps`, by conjugate gradient from `start`. Then it
    has that `bias`, the `loss` that is left, and the loss `explained`. `count` is its equations.
    """

    whole = True
    idempotent = False
    example = None

    def prepare(self, room: Room) -> Struct:
        parts = room.value if isinstance(room.value, tuple) else ()
        depths = [None if isinstance(part, tuple) else np.ndim(part) for part in parts]
        if depths not in ([1, 0], [1, 0, 0]):
            raise ProgramError(
                "with LEAST_SQUARES, gather must return (row, target) or (row, target, weight):"
                " a vector, then numbers"
            )
        unknowns = len(parts[0])
        if not 1 <= unknowns <= MOST_UNKNOWNS:
            raise ProgramError(f"LEAST_SQUARES takes rows of 1 to {MOST_UNKNOWNS} numbers")
        width, lanes = -(-unknowns // LANES) * LANES, room.lanes
        # To fold a row costs more the wider it is, so wider rows wait longer.
        capacity = min(room.most_arcs + 1, 4 * width**2, BUFFER_FLOATS // width)
        padded = (capacity // LANES + 2) * LANES  # whole vectors, and a cache line between lanes
        space = Struct(
            **_shaped(width),
            unknowns=unknowns,
            capacity=1 if room.kernel == "edge" else capacity,
            zeros=aligned(width),
            rows=aligned(lanes, padded * width),
            gram=aligned(lanes, width * width),
            vectors=aligned(lanes, DIAGONAL + 1, width),
            weights=aligned(lanes, padded),
            targets=aligned(lanes, padded),
            dots=aligned(lanes, padded),
            sums=np.zeros((lanes, 16)),
            state=np.zeros((lanes, 16), np.int64),
        )
        merge = _weighted if len(parts) == 3 else _unweighted
        return Struct(start=_start, merge=merge, finish=_finish, space=space)

    def __repr__(self) -> str:
        return "gw.LEAST_SQUARES"


LEAST_SQUARES = LeastSquares()
