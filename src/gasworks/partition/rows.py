"""Row blocks: each vertex has a home, and its edges go with it."""

import numpy as np

from .hashing import spread

# Enough blocks that each worker has an even share of every wave, few enough to keep locality.
BLOCKS_PER_PART = 512


def rows(n: int, parts: int) -> np.ndarray:
    """Blocks of consecutive vertices, dealt out in turn from a hashed start."""
    size = max(1, n // (parts * BLOCKS_PER_PART))
    block = np.arange(-(-n // size))
    home = (block + spread(block // parts, parts)) % parts
    return np.repeat(home.astype(np.int16), size)[:n]


def ranges(n: int, parts: int) -> np.ndarray:
    """One range of ids for each worker: few edges are cut where neighbours have near ids."""
    bounds = np.arange(parts + 1) * n // parts
    return np.repeat(np.arange(parts, dtype=np.int16), np.diff(bounds))
