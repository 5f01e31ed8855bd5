"""GIM-V's blocks: the matrix is cut into rows and columns of workers."""

import math
from typing import Any

import numpy as np

from ..graph import Graph
from .rows import rows


def grid(edges: Graph, parts: int, group: Any) -> np.ndarray:
    """An edge goes to the row of its target's home and the column of its source's.

    So a vertex has replicas only in its home's row and column. A prime number of workers makes a
    single column, which is `rows`.
    """
    width = max(w for w in range(1, math.isqrt(parts) + 1) if parts % w == 0)
    home = rows(edges.n, parts)
    column = home % width
    placed: np.ndarray = (home - column)[edges.target] + column[edges.source]
    return placed
