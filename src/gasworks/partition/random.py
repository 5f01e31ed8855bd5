"""PowerGraph's random vertex cut."""

from typing import Any

import numpy as np

from .. import native
from ..datasets.group import Group
from ..graph import Graph
from .cut import CHUNK, Cut, chunks, part_type
from .rows import rows


@native.kernel
def _hash(task: int, lane: int, source: Any, target: Any, parts: int, placed: Any) -> None:
    for edge in range(task * CHUNK, min((task + 1) * CHUNK, len(placed))):
        low, high = min(source[edge], target[edge]), max(source[edge], target[edge])
        # Unsigned, because Numba assumes that signed products do not overflow.
        mixed = np.uint64(low << 32 | high) * np.uint64(0x2545F4914F6CDD1D)
        mixed = (mixed ^ mixed >> np.uint64(29)) * np.uint64(0x5851F42D4C957F2D)
        placed[edge] = np.int64(mixed >> np.uint64(32)) * parts >> 32


def random(edges: Graph, parts: int, group: Group) -> Cut:
    """Each edge goes to a hash of its two ends, in either order."""
    placed = np.empty(edges.edges, part_type(parts))
    _hash.across(chunks(edges.edges), edges.source, edges.target, parts, placed)
    return Cut(rows([], edges.n, parts, group), placed, placed)
