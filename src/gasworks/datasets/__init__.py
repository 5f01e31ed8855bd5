"""Files, tables, NetworkX and SciPy to and from `Graph`."""

from gasworks.datasets.describe import describe
from gasworks.datasets.files import splittable
from gasworks.datasets.limits import MAX_WORKERS, memory_needed, require_memory
from gasworks.datasets.loader import load, read
from gasworks.datasets.options import ReadOptions
from gasworks.datasets.output import (
    check_output,
    names_folder,
    to_arrow,
    whole_file,
    whole_folder,
    write_table,
)
from gasworks.datasets.tables import Part
from gasworks.datasets.vertices import read_vertex_table

__all__ = [
    "MAX_WORKERS",
    "Part",
    "ReadOptions",
    "check_output",
    "describe",
    "load",
    "memory_needed",
    "names_folder",
    "read",
    "read_vertex_table",
    "require_memory",
    "splittable",
    "to_arrow",
    "whole_file",
    "whole_folder",
    "write_table",
]
