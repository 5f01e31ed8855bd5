"""Blocks of consecutive vertices, weighed by a sample of the edges."""

from collections.abc import Sequence

import numpy as np

from ..datasets.group import Group, place

BLOCKS_PER_PART = 256  # enough to share every wave evenly, and few enough to keep locality
MOST_BLOCKS = 1 << 15
SAMPLE_PER_BLOCK = 128  # so a part's load is known to about 0.5%
MOST_SAMPLED = 1 << 21


def _sample(ends: Sequence[np.ndarray], size: int, group: Group) -> tuple[np.ndarray, int]:
    """The ends of one row in each stride, sorted, and the stride. Slicing does not change them."""
    if not ends:
        return np.zeros(0, np.int32), 1
    first, total = place(group, len(ends[0]))
    stride = max(1, total // size)
    rows = np.arange(0, total, stride)
    rows += np.random.default_rng(0).integers(stride, size=len(rows))  # a file may be periodic
    rows = rows[slice(*rows.searchsorted([first, first + len(ends[0])]))] - first
    ours = np.concatenate([end[rows] for end in ends])
    return np.sort(np.concatenate(group.gather_all(ours))), stride


def weighed_blocks(
    ends: Sequence[np.ndarray], n: int, parts: int, group: Group
) -> tuple[np.ndarray, np.ndarray]:
    """The size of each block, and its weight: its vertices, and how often `ends` names them.

    Blocks are of even size, but are cut finer where edges crowd, down to a hub on its own.
    """
    count = min(parts * BLOCKS_PER_PART, MOST_BLOCKS)
    sample, stride = _sample(ends, min(count * SAMPLE_PER_BLOCK, MOST_SAMPLED), group)
    marks = sample[:: 1 + len(sample) // count]
    gaps = np.diff(marks)
    crowded, hubs = marks[1:][gaps <= n // (2 * count)], marks[1:][gaps == 0]
    bounds = np.sort(np.concatenate([np.arange(count + 1) * n // count, crowded, hubs + 1]))
    bounds = bounds[np.diff(bounds, prepend=-1) > 0]
    sizes = np.diff(bounds)
    return sizes, sizes + np.diff(sample.searchsorted(bounds.astype(sample.dtype))) * stride
