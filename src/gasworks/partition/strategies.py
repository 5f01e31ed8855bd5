"""The table of partitioners."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..datasets.group import Group
from ..errors import InputError
from ..graph import Graph
from .arcs import BACKWARD, FORWARD
from .custom import Custom
from .cut import Cut, look_up
from .grid import grid
from .hdrf import greedy, hdrf
from .hybrid import hybrid
from .random import random
from .ranges import ranges
from .rows import rows


@dataclass(frozen=True)
class Strategy:
    """A partitioner, which has one of two functions. It is called on every slice at once.

    `home(ends, n, parts, group)` gives each vertex a worker, and its edges go there; `ends` holds
    the columns that name the vertices with which edges go. `place(edges, parts, group)` makes a
    vertex cut.
    """

    home: Callable[[Sequence[np.ndarray], int, int, Group], np.ndarray] = rows
    place: Callable[[Graph, int, Group], Cut] | None = None

    def cut(self, edges: Graph, home_arcs: int, parts: int, group: Group) -> Cut:
        """Without `place`, arcs of the kinds `home_arcs` go to their receiver's home."""
        if self.place:
            return self.place(edges, parts, group)
        receivers = {FORWARD: edges.target, BACKWARD: edges.source}
        ends = [end for kind, end in receivers.items() if home_arcs & kind]
        home = self.home(ends, edges.n, parts, group)
        placed = [look_up(home, end) for end in ends]
        return Cut(home, placed[0], placed[-1])


STRATEGIES = {
    "rows": Strategy(home=rows),
    "ranges": Strategy(home=ranges),
    "random": Strategy(place=random),
    "grid": Strategy(place=grid),
    "hybrid": Strategy(place=hybrid),
    "greedy": Strategy(place=greedy),
    "hdrf": Strategy(place=hdrf),
}
DEFAULT = "rows"  # the least total time; see docs/partitioning.md


def strategy_for(partition: Any) -> Strategy:
    """The strategy that an option names, or the one made of a user's function."""
    if callable(partition):
        return Strategy(place=Custom(partition))
    if not isinstance(partition, str) or partition not in STRATEGIES:
        raise InputError(
            f"--partition must be one of {', '.join(STRATEGIES)}, or a function; got {partition!r}"
        )
    return STRATEGIES[partition]
