"""python-graphblas, on SuiteSparse:GraphBLAS with all cores."""

import numpy as np
from graphblas import Matrix, Vector, binary, semiring, unary

from benchmarks.peers import DAMPING, Columns, Edges, Options, solving, step_limit


def pagerank(edges: Edges, options: Options) -> Columns:
    n = edges.n
    weight = 1.0 if edges.weight is None else edges.weight
    inward = Matrix.from_coo(edges.target, edges.source, weight, nrows=n, ncols=n)
    product = semiring.plus_second if edges.weight is None else semiring.plus_times
    out = np.bincount(edges.source, edges.weight, n)
    share = Vector.from_dense(np.divide(DAMPING, out, np.zeros(n), where=out > 0))
    with solving():
        rank, new, given = Vector.from_scalar(1 / n, n), Vector(float, n), Vector(float, n)
        sinks = Vector.from_coo(np.flatnonzero(out == 0), 1.0, size=n)
        step = 1.0
        while step > step_limit(options):
            given << rank.ewise_mult(share)
            new[:] = (1 - DAMPING + DAMPING * sinks.inner(rank).new().get(0.0)) / n
            new(binary.plus) << inward.mxv(given, product)
            rank(binary.minus) << new
            rank << unary.abs(rank)
            step, rank, new = rank.reduce().new().value, new, rank
    return {"rank": rank.to_dense()}
