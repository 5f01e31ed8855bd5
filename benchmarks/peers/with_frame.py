"""gasworks itself, from a data frame. All of the call counts as compute."""

import polars as pl

import gasworks as gw
from benchmarks.peers import Columns, Edges, Options, solving


def pagerank(edges: Edges, options: Options) -> Columns:
    frame = pl.DataFrame({"source": edges.source, "target": edges.target}).cast(pl.Int64)
    with solving():
        result = gw.pagerank(frame)
    return {"rank": result["rank"]}
