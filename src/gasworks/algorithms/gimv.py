"""GIM-V, from PEGASUS: a matrix-vector product whose three operations are the caller's."""

from collections.abc import Callable
from typing import Any

import numpy as np

from ..errors import InputError
from ..gas import IN, MAX, MIN, OUT, SUM, VertexProgram
from ..runtime import Result, Session
from ..runtime.session import original

Operation = Callable[[Any, Any], Any]


def _start(vector: Any, n: int, combine2: Operation, assign: Operation) -> np.ndarray:
    """The first vector: floats, or integers if it and the operations keep to those."""
    given = np.asarray(vector)
    if given.dtype.kind not in "biuf" or given.shape not in ((), (n,)):
        raise InputError(f"the vector must be one number, or one for each of the {n:,} rows")
    one, whole = np.int64(1), given.dtype.kind != "f"
    with np.errstate(all="ignore"):
        whole = whole and np.array([combine2(1.0, one), assign(one, one)]).dtype.kind != "f"
    return np.broadcast_to(given, n).astype(int if whole else float)


def gimv(
    matrix: Any,
    vector: Any,
    combine2: Operation,
    combine_all: Any,
    assign: Operation,
    *,
    tolerance: float = 1e-12,
    **options: Any,
) -> Result:
    """Repeat `v[i] = assign(v[i], combine_all(combine2(M[i, j], v[j]) for each stored j))`.

    `matrix` is a SciPy sparse matrix, or a graph, whose values flow from source to target.
    `combine_all` is `sum`, `min`, `max` or a combiner. It ends after `rounds`, or when no value
    moves by more than `tolerance` times its size. The result's column is `value`.

    >>> import gasworks as gw, scipy.sparse
    >>> m = scipy.sparse.csr_array([[1, 2], [0, 3]])
    >>> product = gw.gimv(m, [1, 10], lambda m, v: m * v, sum, lambda old, new: new, rounds=1)
    >>> product["value"].tolist()
    [21.0, 30.0]
    """
    if isinstance(original(matrix), np.ndarray):
        raise InputError("an array could be a matrix or edges: give csr_array(it) or gw.read(it)")
    if not (callable(combine2) and callable(assign)):
        raise InputError("combine2 and assign must be functions of two numbers")
    combiner = {sum: SUM, min: MIN, max: MAX}.get(combine_all) if callable(combine_all) else None
    if not hasattr(combiner or combine_all, "prepare"):
        raise InputError("combine_all must be sum, min, max or gw.Combiner(function, identity)")
    if not tolerance >= 0:
        raise InputError(f"the tolerance must be 0 or more; got {tolerance}")

    with Session(matrix, **options) as session:
        start = _start(vector, session.graph.n, combine2, assign)

        class Product(VertexProgram):
            slack: float = tolerance if start.dtype.kind == "f" else 0.0

            # M[i, j] is read as i -> j
            gather_edges = OUT if hasattr(original(matrix), "tocoo") else IN
            combine = combiner or combine_all

            class State:
                value = start.dtype.type(0)

            def gather(self, v: Any, edge: Any, other: Any) -> Any:
                return combine2(edge.weight, other.value)

            def apply(self, v: Any, total: Any) -> bool:
                old, v.value = v.value, assign(v.value, total)
                same = v.value == old or (v.value != v.value and old != old)
                if same or abs(v.value - old) < self.slack * abs(old):
                    return False
                v.stay_awake()  # `assign` reads the old value too
                return True

        return session.run(Product(), {"value": start})
