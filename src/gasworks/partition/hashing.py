"""A hash of integers that is the same on every worker."""

import numpy as np


def spread(keys: np.ndarray, parts: int) -> np.ndarray:
    """A part below `parts` for each key, as if at random."""
    mixed = keys.astype(np.uint32)
    for factor in (0x9E3779B1, 0x85EBCA6B):
        mixed *= np.uint32(factor)
        mixed ^= mixed >> 15
    return (((mixed >> 16) * np.uint32(parts)) >> 16).astype(np.int16)
