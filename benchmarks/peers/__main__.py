"""One peer, from file to result file: `python -m benchmarks.peers LIBRARY JOB FILE -o OUT ...`."""

import json
import sys
from importlib import import_module

from benchmarks.peers import parse, read_edges, seconds, solving, table

library, *words = sys.argv[1:]
options = parse(words)
if library in ("networkit", "igraph"):  # spare them the extras that they import if installed
    sys.modules.update(dict.fromkeys(["matplotlib", "pandas", "networkx"]))
solve = getattr(import_module(f"benchmarks.peers.with_{library}"), options.job)
edges = read_edges(options)
columns = solve(edges, options)
if options.again:  # as in a notebook: the imports are done, and building the graph counts
    with solving():
        columns = solve(edges, options)
table(edges, columns).write_csv(options.o, separator="\t")
options.report.write_text(json.dumps({"edges": len(edges.source), "seconds": seconds}))
