"""Random numbers as hashes of where they are drawn, so that any kernel or worker draws the same."""

from typing import Any

import numpy as np

_STEP = np.uint64(0x9E3779B97F4A7C15)


def _mix(state: Any, value: Any) -> Any:
    """SplitMix64's finaliser, on the state with one more value in it."""
    x = (state + _STEP) ^ np.uint64(np.int64(value))
    x = (x ^ (x >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    x = (x ^ (x >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return x ^ (x >> np.uint64(31))


def begin(data: Any, slot: int, step: int, v: int, arc: int) -> None:
    """Start the stream for one call of one method."""
    when = _mix(_mix(data.seed, data.clock[0]), step)
    data.streams[slot, 0] = _mix(_mix(when, data.v_index[v]), arc)


def random(program: Any) -> float:
    streams = program._data.streams
    streams[program._at, 0] = _mix(streams[program._at, 0], 0)
    return float(streams[program._at, 0] >> np.uint64(11)) * 2.0**-53


def hash(program: Any, value: int, salt: int = 0) -> int:
    return int(np.int64(_mix(_mix(_mix(program._data.seed, -1), salt), value) >> np.uint64(1)))
