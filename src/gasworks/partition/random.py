"""PowerGraph's random vertex cut."""

from typing import Any

import numpy as np

from ..graph import Graph
from .hashing import spread


def random(edges: Graph, parts: int, group: Any) -> np.ndarray:
    """Each edge goes to a hash of its two ends."""
    source, target = edges.source.view(np.uint32), edges.target.view(np.uint32)
    return spread(source * np.uint32(0x2545F491) + target, parts)
