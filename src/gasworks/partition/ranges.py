"""One range of indices for each worker: few edges are cut where neighbours have near ids."""

from collections.abc import Sequence

import numpy as np

from ..datasets.group import Group
from .blocks import weighed_blocks
from .cut import part_type


def ranges(ends: Sequence[np.ndarray], n: int, parts: int, group: Group) -> np.ndarray:
    """Ranges of about the same weight."""
    sizes, weights = weighed_blocks(ends, n, parts, group)
    middles = weights.cumsum() - (weights + 1) // 2
    return np.repeat((middles * parts // max(weights.sum(), 1)).astype(part_type(parts)), sizes)
