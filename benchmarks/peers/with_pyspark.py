"""Spark GraphX, on every core and on loopback only. It is optional: it needs pyspark and Java.

GraphX has no Python interface, so this calls it through pyspark's gateway to the JVM.
"""

import os
import tempfile

import numpy as np
import polars as pl
from pyspark import SparkConf, SparkContext

from benchmarks.peers import DAMPING, Columns, Edges, Options, solving


def pagerank(edges: Edges, options: Options) -> Columns:
    """GraphX cannot stop at an L1 error, so it is told the fewest sweeps that reach it."""
    os.environ["SPARK_LOCAL_IP"] = "127.0.0.1"
    cores = len(os.sched_getaffinity(0))
    memory = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")
    with tempfile.TemporaryDirectory() as scratch:
        settings = {
            "spark.driver.host": "127.0.0.1",
            "spark.driver.bindAddress": "127.0.0.1",
            "spark.driver.memory": f"{memory // 2 >> 20}m",
            "spark.ui.enabled": "false",
            "spark.ui.showConsoleProgress": "false",
            "spark.local.dir": scratch,
            "spark.serializer": "org.apache.spark.serializer.KryoSerializer",
        }
        conf = SparkConf().setAll(list(settings.items()))
        with SparkContext(f"local[{cores}]", "pagerank", conf=conf) as context:
            spark = context._jvm.org.apache.spark
            kept = spark.storage.StorageLevel.MEMORY_ONLY()
            where = context._jsc.sc(), options.file.resolve().as_uri()
            graph = spark.graphx.GraphLoader.edgeListFile(*where, False, cores, kept, kept).cache()
            graph.vertices().count()
            with solving():
                ranks = graph.ops().staticPageRank(options.sweeps, 1 - DAMPING).vertices()
                ranks.count()
            ranks.saveAsTextFile(f"file://{scratch}/ranks")
        rows = pl.read_csv(f"{scratch}/ranks/part-*", has_header=False)  # each is "(id,rank)"
    ids, values = (column.str.strip_chars("()") for column in rows)
    rank = np.zeros(edges.n)
    rank[ids.cast(pl.Int64).to_numpy()] = values.cast(pl.Float64).to_numpy()
    return {"rank": rank / rank.sum()}
