"""TALLY: each distinct key among a vertex's edges, with its summed weight.

Each lane has a hash table of `slots`, which hold places in `keys` and `weights`. Places count from
1, in order of first appearance, and 0 is a free slot. A vertex uses only as many slots as its
degree calls for, so the table stays in the L1 cache whatever the keys are.

Mispredicted branches cost more here than arithmetic does, which explains the shape of the loops.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np

from ..errors import ProgramError
from ..native import Method, Role, Struct
from .combiners import Room

SIZE, BITS = range(2)  # of a lane's `state`: the number of keys, and of the bits in a slot's number
SMALL = 9  # the bits for most vertices: clearing spare slots costs less than collisions do
ROOMY = 1 << 13  # slots up to which a table is kept a quarter full, and not a half
LAST_KEY = 2**63 - 1
_GOLDEN = np.uint64(0x9E3779B97F4A7C15)

Total = tuple[Any, int, int, int]  # the space, the lane, the bits and the places in use


def _start(tally: Any, v: int, lane: int, arcs: int) -> Total:
    bits, slots = (SMALL if arcs > 8 else SMALL - 3), tally.space.slots[lane]
    while 1 << bits < max(2 * arcs, min(4 * arcs, ROOMY)):
        bits += 1
    for slot in range(1 << bits):
        slots[slot] = 0
    return tally.space, lane, bits, 0


def _slot(slots: np.ndarray, keys: np.ndarray, bits: int, key: Any) -> Any:
    """The slot that holds the key, or the free one where it belongs."""
    keys[0] = key  # so that a free slot matches too
    slot = np.uint64(keys[0]) * _GOLDEN >> np.uint64(64 - bits)
    while keys[slots[slot]] != np.int64(key):
        slot = (slot + np.uint64(1)) & np.uint64((1 << bits) - 1)
    return slot


def _count(total: Total, key: Any, weight: float) -> Total:
    space, lane, bits, size = total
    slots, keys, weights = space.slots[lane], space.keys[lane], space.weights[lane]
    slot = _slot(slots, keys, bits, key)
    place = np.int64(slots[slot])
    new = np.int64(place == 0)
    weights[size + 1] = 0.0
    size += new  # type: ignore[assignment]
    place |= size & -new
    slots[slot], keys[place] = place, key
    weights[place] += weight
    return space, lane, bits, size


def _merge(total: Total, vote: tuple[int, float]) -> Total:
    return _count(total, vote[0], float(vote[1]))


def _merge_key(total: Total, key: int) -> Total:
    return _count(total, key, 1.0)


def _finish(total: Total) -> Any:
    space, lane, bits, size = total
    space.state[lane, SIZE], space.state[lane, BITS] = size, bits
    return _VIEW(space, lane, ())


def _size(votes: Any) -> int:
    return int(votes._data.state[votes._at, SIZE])


def _keys(votes: Any) -> Any:
    return votes._data.keys[votes._at][1 : _size(votes) + 1]


def _values(votes: Any) -> Any:
    return votes._data.weights[votes._at][1 : _size(votes) + 1]


def _items(votes: Any) -> Iterator[tuple[int, float]]:
    for place in range(1, _size(votes) + 1):
        yield int(votes._data.keys[votes._at, place]), float(votes._data.weights[votes._at, place])


def _get(votes: Any, key: int, default: float = 0.0) -> float:
    space, lane = votes._data, votes._at
    slots = space.slots[lane]
    place = slots[_slot(slots, space.keys[lane], space.state[lane, BITS], key)]
    return float(space.weights[lane, place]) if place else default


def _best(votes: Any, default: int = -1) -> int:
    """Two passes that vectorise take a tenth of the time of one that branches."""
    keys, weights = _keys(votes), _values(votes)
    best, most = LAST_KEY, -np.inf
    for weight in weights:
        most = weight if weight > most else most
    for i in range(len(keys)):
        best = min(best, keys[i] if weights[i] == most else LAST_KEY)
    return int(best) if len(keys) else default


_METHODS = {"keys": _keys, "values": _values, "items": _items, "get": _get, "best": _best}
_VIEW = Role(
    "tally",
    {"size": Method(_size, True), **{name: Method(each) for name, each in _METHODS.items()}},
    rule="a tally is read-only",
)


class Tally:
    """`gather` returns an integer key, or `(key, weight)`.

    `apply` gets an object with `items()`, `keys()`, `values()`, `get(key)`, `size`, and
    `best(default)`: the key of most weight, the smallest of them in a tie.
    """

    whole = True
    idempotent = False
    example = None

    def prepare(self, room: Room) -> Struct:
        weighted = isinstance(room.value, tuple)
        vote = room.value if weighted else (room.value, 1.0)
        numbers = len(vote) == 2 and not any(isinstance(x, tuple) or np.ndim(x) for x in vote)
        if not numbers or np.asarray(vote[0]).dtype.kind == "f":
            raise ProgramError("with TALLY, gather must return an integer key, or (key, weight)")
        width = room.most_arcs + 16  # the padding keeps lanes on their own cache lines
        space = Struct(
            slots=np.empty((room.lanes, 4 * width + ROOMY), np.uint32),
            keys=np.empty((room.lanes, width), np.int64),
            weights=np.empty((room.lanes, width)),
            state=np.zeros((room.lanes, 16), np.int64),
        )
        merge = _merge if weighted else _merge_key
        return Struct(start=_start, merge=merge, finish=_finish, space=space)

    def __repr__(self) -> str:
        return "gw.TALLY"


TALLY = Tally()
