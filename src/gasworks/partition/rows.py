"""Row blocks: each vertex has a home, and its edges go with it."""

import heapq
from collections.abc import Sequence

import numpy as np

from ..datasets.group import Group
from .blocks import weighed_blocks
from .cut import part_type

HEAVY = 0.02  # of a part's load: a block above it would unbalance the parts if it came last


def rows(ends: Sequence[np.ndarray], n: int, parts: int, group: Group) -> np.ndarray:
    """Blocks of consecutive vertices, each dealt to the worker that has the least so far.

    Hubs go first, heaviest first. The rest go in order of index, in proportion to the room that
    the hubs left, so that each wave is shared out as the whole is.
    """
    sizes, weights = weighed_blocks(ends, n, parts, group)
    home, room = np.empty(len(sizes), part_type(parts)), np.full(parts, weights.sum() / parts)
    heavy = weights > HEAVY * room[0]

    def deal(blocks: np.ndarray, pace: list[float]) -> None:
        loads = [(0.0, part) for part in range(parts) if pace[part] > 0]
        for block, weight in zip(blocks.tolist(), weights[blocks].tolist(), strict=True):
            load, part = loads[0]
            home[block] = part
            heapq.heapreplace(loads, (load + weight / pace[part], part))

    deal(np.argsort(-weights, kind="stable")[: heavy.sum()], [1.0] * parts)
    deal(np.flatnonzero(~heavy), (room - np.bincount(home[heavy], weights[heavy], parts)).tolist())
    return np.repeat(home, sizes)
