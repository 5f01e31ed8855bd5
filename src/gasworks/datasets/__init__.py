"""Files, tables, NetworkX and SciPy to and from `Graph`."""

from typing import Any

import numpy as np

from gasworks.datasets.limits import memory_needed, require_memory
from gasworks.datasets.options import ReadOptions
from gasworks.datasets.output import check_output, to_arrow, whole_file, write_table
from gasworks.graph import Graph, Ids

__all__ = [
    "ReadOptions",
    "check_output",
    "memory_needed",
    "read",
    "require_memory",
    "to_arrow",
    "whole_file",
    "write_table",
]


def read(data: Any, **options: Any) -> Graph:
    """Read integer pairs, from a list or a plain file."""
    if isinstance(data, Graph):
        return data
    pairs = np.array(data) if isinstance(data, list) else np.loadtxt(data, np.int64, ndmin=2)
    ids, ends = np.unique(pairs[:, :2], return_inverse=True)
    return Graph(ids=Ids(ids), source=ends[:, 0], target=ends[:, 1])
