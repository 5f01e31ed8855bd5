"""SIMD vectors of float32 for kernels, and the register tile of a matrix product."""

from typing import Any

import numpy as np

from .primitives import LANES as LANES
from .primitives import dot_lanes as dot_lanes
from .primitives import lanes_above as lanes_above
from .primitives import load_lanes as load_lanes
from .primitives import lowest_bit as lowest_bit
from .primitives import padded_lanes as padded_lanes
from .primitives import store_lanes as store_lanes
from .primitives import sum_lanes as sum_lanes

TILE = 8  # vectors: two units that each take four cycles to multiply and add need eight sums


def aligned(*shape: int, dtype: Any = np.float32) -> np.ndarray:
    """Zeros that start on a cache line, so that no vector lies across two."""
    size = int(np.prod(shape)) * np.dtype(dtype).itemsize
    raw = np.zeros(size + 64, np.uint8)
    skip = -raw.ctypes.data % 64
    return raw[skip : skip + size].view(dtype).reshape(shape)


def new_tile(lanes: Any) -> tuple[Any, ...]:
    return lanes, lanes, lanes, lanes, lanes, lanes, lanes, lanes


def add_outer(tile: Any, numbers: np.ndarray, at: int, lanes: Any) -> tuple[Any, ...]:
    """The tile, plus the outer product of `numbers[at : at + TILE]` and a vector."""
    return (
        tile[0] + numbers[at] * lanes,
        tile[1] + numbers[at + 1] * lanes,
        tile[2] + numbers[at + 2] * lanes,
        tile[3] + numbers[at + 3] * lanes,
        tile[4] + numbers[at + 4] * lanes,
        tile[5] + numbers[at + 5] * lanes,
        tile[6] + numbers[at + 6] * lanes,
        tile[7] + numbers[at + 7] * lanes,
    )
