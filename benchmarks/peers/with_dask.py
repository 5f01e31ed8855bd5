"""gasworks itself, on a Dask cluster of two workers, which talk over TCP on loopback."""

from dask.distributed import LocalCluster

import gasworks as gw
from benchmarks.peers import Columns, Edges, Options, seconds


def pagerank(edges: Edges, options: Options) -> Columns:
    where = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with LocalCluster(n_workers=2, processes=True, **where) as cluster:
        result = gw.pagerank(options.file, client=cluster)
    seconds.update(result.report.seconds)
    return {"rank": result["rank"]}
