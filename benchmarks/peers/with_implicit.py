"""The `implicit` package: conjugate gradient in float32, with all cores."""

import numpy as np
from implicit.cpu.als import AlternatingLeastSquares
from scipy import sparse
from threadpoolctl import threadpool_limits

from benchmarks.peers import Columns, Edges, Options, solving


def implicit(edges: Edges, options: Options) -> Columns:
    seen = sparse.csr_matrix((edges.weight.astype(np.float32), (edges.source, edges.target)))
    with threadpool_limits(1, "blas"), solving():  # as its manual asks: it has threads of its own
        model = AlternatingLeastSquares(options.rank, iterations=options.rounds, random_state=0)
        model.fit(seen, show_progress=False)
    users = np.flatnonzero(np.diff(seen.indptr))
    items, scores = model.recommend(users, seen[users], N=10)
    return {"user": np.repeat(users, 10), "item": items.ravel(), "score": scores.ravel()}
