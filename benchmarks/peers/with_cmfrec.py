"""cmfrec: explicit ALS with biases, by conjugate gradient in float32, with all cores."""

import numpy as np
from cmfrec import CMF
from scipy import sparse

from benchmarks.peers import Columns, Edges, Options, read_table, solving


def explicit(edges: Edges, options: Options) -> Columns:
    ratings = sparse.coo_matrix((edges.weight.astype(np.float32), (edges.source, edges.target)))
    model = CMF(
        k=options.rank,
        niter=options.rounds,
        lambda_=0.05,
        scale_lam=True,
        finalize_chol=False,
        precompute_for_predictions=False,
        verbose=False,
    )
    with solving():
        model.fit(ratings)
    user, item = (column.to_numpy() for column in read_table(options.predict))
    score = model.predict(user, item).clip(edges.weight.min(), edges.weight.max())
    return {"user": user, "item": item, "score": score}
