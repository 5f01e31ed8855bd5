"""The table of partitioners."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..errors import InputError
from ..graph import Graph
from .grid import grid
from .random import random
from .rows import ranges, rows


@dataclass(frozen=True)
class Strategy:
    """A partitioner.

    `home(n, parts)` gives each vertex a worker. Without `place`, that is its master, and its edges
    go there. `place(edges, parts, group)` makes a vertex cut: it is called on every worker's slice
    at once and gives each edge a worker, and a master moves from its home to one of its replicas.
    """

    home: Callable[[int, int], np.ndarray] = rows
    place: Callable[[Graph, int, Any], np.ndarray] | None = None


STRATEGIES = {
    "rows": Strategy(),
    "ranges": Strategy(home=ranges),
    "random": Strategy(place=random),
    "grid": Strategy(place=grid),
}
DEFAULT = "rows"


def strategy_for(partition: Any) -> Strategy:
    """The strategy that an option names."""
    if partition not in STRATEGIES:
        raise InputError(f"--partition must be one of {', '.join(STRATEGIES)}; got {partition!r}")
    return STRATEGIES[partition]
