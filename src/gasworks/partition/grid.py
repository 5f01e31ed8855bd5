"""GIM-V's blocks: the matrix is cut into rows and columns of workers."""

import math

from ..datasets.group import Group
from ..graph import Graph
from .cut import Cut, look_up
from .rows import rows


def grid(edges: Graph, parts: int, group: Group) -> Cut:
    """An edge goes to the row of its target's home and the column of its source's.

    So a vertex has replicas only in its home's row and column. A prime number of workers makes a
    single column, which is `rows`.
    """
    width = max(w for w in range(1, math.isqrt(parts) + 1) if parts % w == 0)
    home = rows([edges.target, edges.source][: min(width, 2)], edges.n, parts, group)
    column = home % width
    placed = look_up(home - column, edges.target)
    placed += look_up(column, edges.source)
    return Cut(home, placed, placed)
