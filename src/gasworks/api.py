"""The public names, all of which are also attributes of `gasworks`."""

from .algorithms.pagerank import pagerank
from .datasets import read
from .errors import ConvergenceWarning, GasworksError, InputError, ProgramError, WorkerLost
from .gas import (
    ALL,
    IN,
    MAX,
    MIN,
    NONE,
    OUT,
    SUM,
    TALLY,
    Aggregator,
    Combiner,
    Run,
    Vertex,
    VertexProgram,
    vector,
)
from .graph import Graph
from .runtime import Report, Result, Session, run

__all__ = [
    "ALL",
    "IN",
    "MAX",
    "MIN",
    "NONE",
    "OUT",
    "SUM",
    "TALLY",
    "Aggregator",
    "Combiner",
    "ConvergenceWarning",
    "GasworksError",
    "Graph",
    "InputError",
    "ProgramError",
    "Report",
    "Result",
    "Run",
    "Session",
    "Vertex",
    "VertexProgram",
    "WorkerLost",
    "pagerank",
    "read",
    "run",
    "vector",
]
