"""Between NumPy and Arrow through their buffers, because `pyarrow.array` imports pandas."""

from collections.abc import Sequence
from typing import Any

import numpy as np
lazy import pyarrow as pa


def from_numpy(values: np.ndarray, null: np.ndarray | None = None) -> Any:
    """An Arrow array of `values`. Rows of a 2-D array become fixed-size lists."""
    if values.ndim == 2:
        return pa.FixedSizeListArray.from_arrays(from_numpy(values.ravel()), values.shape[1])
    if values.dtype.kind not in "iuf":
        return pa.array(values, mask=null)
    valid = None if null is None else pa.py_buffer(np.packbits(~null, bitorder="little"))
    data = pa.py_buffer(np.ascontiguousarray(values))
    return pa.Array.from_buffers(pa.from_numpy_dtype(values.dtype), len(values), [valid, data])


def to_numpy(array: Any, dtype: Any) -> np.ndarray:
    """A view of an Arrow array that holds `dtype` and no nulls."""
    if not len(array):
        return np.empty(0, dtype)
    return np.frombuffer(array.buffers()[1], dtype, array.offset + len(array))[array.offset :]


def from_bytes(offsets: np.ndarray, data: np.ndarray | bytes) -> Any:
    """The Arrow strings that lie between `offsets` (int64) in `data`."""
    buffers = [None, pa.py_buffer(offsets), pa.py_buffer(data)]
    return pa.Array.from_buffers(pa.large_string(), len(offsets) - 1, buffers)


def from_strings(strings: Sequence[str]) -> Any:
    """An Arrow array of Python strings."""
    encoded = [string.encode() for string in strings]
    return from_bytes(np.cumsum([0, *map(len, encoded)], dtype=np.int64), b"".join(encoded))


def to_bytes(strings: Any) -> tuple[np.ndarray, np.ndarray]:
    """Offsets from 0 (int64) and the bytes of an Arrow string array."""
    if not len(strings):
        return np.zeros(1, np.int64), np.empty(0, np.uint8)
    _, offsets, data = strings.buffers()
    dtype = np.int64 if str(strings.type) == "large_string" else np.int32
    offsets = np.frombuffer(offsets, dtype, strings.offset + len(strings) + 1)[strings.offset :]
    data = np.frombuffer(data or b"", np.uint8)[offsets[0] : offsets[-1]]
    return np.subtract(offsets, offsets[0], dtype=np.int64), data
