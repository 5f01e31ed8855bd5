"""Small operations for kernels, as the interpreter runs them.

`intrinsics.py` holds the machine form of those that Numba could not compile from this source.
"""

import os
from typing import Any

import numpy as np

LANES = 16  # a SIMD vector is a multiple of this many float32; narrower CPUs take it in parts


def prefetch(array: np.ndarray, index: int) -> None:
    """Start to fetch `array[index]` into the cache. Any index is safe."""


def prefetch_to_write(array: np.ndarray, index: int) -> None:
    """As `prefetch`, and take it out of the other cores' caches."""


def present(value: Any) -> Any:
    """A value that might have been None, once it is known not to be."""
    return value


def plain(value: Any) -> Any:
    """With Python's own numbers, which raise on division by zero as compiled code does."""
    if isinstance(value, tuple):
        return getattr(value, "_make", tuple)(map(plain, value))
    return value.item() if isinstance(value, np.float64 | np.signedinteger | np.bool_) else value


def as_vector(value: Any) -> Any:
    """A sequence as it is, and a number as a sequence of one."""
    return (value,) if np.ndim(value) == 0 else value


def assign(row: np.ndarray, value: Any) -> None:
    """`row[:] = value`, which takes Numba seconds to compile."""
    values = as_vector(value)
    if len(values) == len(row):
        for i in range(len(row)):
            row[i] = values[i]
    elif len(values) == 1:
        for i in range(len(row)):
            row[i] = values[0]
    else:
        raise ValueError("the vector has the wrong length")


def load_lanes(array: np.ndarray, index: int, width: int) -> Any:
    """The `index`th run of `width` float32 in an array, as a SIMD vector. `width` is a constant.

    Such vectors stay in registers. They add, subtract and multiply with each other, and a number
    times one scales it.
    """
    return array.reshape(-1)[index * width : (index + 1) * width].copy()


def padded_lanes(vector: np.ndarray, width: int) -> Any:
    """Up to `width` numbers of any type as a SIMD vector, with zeros after them."""
    lanes = np.zeros(width, np.float32)
    lanes[: len(vector)] = vector
    return lanes


def store_lanes(array: np.ndarray, index: int, lanes: Any) -> None:
    """The reverse of `load_lanes`."""
    array.reshape(-1)[index * len(lanes) : (index + 1) * len(lanes)] = lanes


def sum_lanes(lanes: Any) -> Any:
    return lanes.sum()


def dot_lanes(array: np.ndarray, index: int, lanes: Any) -> Any:
    """The dot products of a vector with `LANES` runs of an array, from the `index`th, as a vector.

    They share the additions across lanes, which are most of the cost of `sum_lanes`.
    """
    return array.reshape(-1, len(lanes))[index : index + LANES] @ lanes


def lanes_above(lanes: Any, bound: float) -> int:
    """A bit for each of `LANES` numbers, set if it is above the bound."""
    return sum(1 << lane for lane in range(LANES) if lanes[lane] > bound)


def lowest_bit(bits: Any) -> int:
    """The position of the lowest bit that is set."""
    return (int(bits) & -int(bits)).bit_length() - 1


def yield_core() -> None:
    """Let another thread use this core."""
    os.sched_yield()


def atomic_read(words: np.ndarray, index: int) -> int:
    raise NotImplementedError("only in compiled code")


def atomic_add(words: np.ndarray, index: int, amount: int) -> int:
    """Add to a word; return what it held."""
    raise NotImplementedError("only in compiled code")


def atomic_swap(words: np.ndarray, index: int, expected: int, new: int) -> bool:
    """Store `new` if the word holds `expected`; say whether it did."""
    raise NotImplementedError("only in compiled code")


def call_entry(entry: int, frame: int, task: int, lane: int) -> None:
    """Call the kernel at the address `entry`."""
    raise NotImplementedError("only in compiled code")
