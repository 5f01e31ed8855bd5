"""gasworks itself, called from Python on a data frame. All of the call counts as compute."""

import polars as pl

import gasworks as gw
from benchmarks.peers import Columns, Edges, Options, solving


def _solve(edges: Edges, options: Options) -> Columns:
    frame = pl.DataFrame({"source": edges.source, "target": edges.target}).cast(pl.Int64)
    if edges.weight is not None:
        frame = frame.with_columns(weight=edges.weight)
    start = {} if options.start is None else {"start": edges.index(options.start)}
    function = getattr(gw, options.job)  # this imports it, which no tool's compute counts
    with solving():
        result = function(frame, undirected=options.undirected, **start)
    return {name: result[name] for name in result.columns[1:]}


pagerank = components = bfs = distances = triangles = kcore = communities = _solve
