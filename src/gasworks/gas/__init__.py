"""Vertex programs, and the engine that runs one on a shard."""

from .colouring import Colouring
from .combiners import MAX, MIN, SUM, Combiner
from .declared import Vertex
from .engine import Engine
from .fields import vector
from .least_squares import LEAST_SQUARES
from .program import ALL, IN, MODES, NONE, OUT, Aggregator, Direction, Run, VertexProgram
from .spec import Spec
from .tally import TALLY

__all__ = [
    "ALL",
    "IN",
    "LEAST_SQUARES",
    "MAX",
    "MIN",
    "MODES",
    "NONE",
    "OUT",
    "SUM",
    "TALLY",
    "Aggregator",
    "Colouring",
    "Combiner",
    "Direction",
    "Engine",
    "Run",
    "Spec",
    "Vertex",
    "VertexProgram",
    "vector",
]
