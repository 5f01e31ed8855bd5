"""TALLY: each distinct key among a vertex's edges, with its summed weight.

Each lane has a hash table of `slots`, which hold places in `keys` and `weights`. Places count from
1, in order of first appearance, and 0 is a free slot. A vertex uses only as many slots as its
degree calls for, so the table stays in the L1 cache whatever the keys are.

The edge kernel counts each vote as it comes. The block kernel first collects a vertex's votes, so
that the reads of its neighbours overlap, and then counts them in place.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np

from ..errors import ProgramError
from ..native import Method, Role, Struct
from .combiners import Room

SIZE, BITS = range(2)  # of a lane's `state`: the number of keys, and of the bits in a slot's number
ROOMY = 512  # up to so many arcs, each gets 8 slots: a collision costs a mispredicted branch
_GOLDEN = np.uint64(0x9E3779B97F4A7C15)

Total = tuple[Any, int, int, int]  # the space, the lane, the bits and the places in use


def _start(tally: Any, v: int, lane: int, arcs: int) -> Total:
    bits, wanted = 5, max(2 * arcs, 8 * min(arcs, ROOMY))
    while 1 << bits < wanted:
        bits += 1
    for slot in range(1 << bits):
        tally.space.slots[lane, slot] = 0
    return tally.space, lane, bits, 0


def _slot(space: Any, lane: int, bits: int, key: int) -> Any:
    """The slot that holds the key, or the free one where it belongs."""
    slot = np.int64(np.uint64(np.int64(key)) * _GOLDEN >> np.uint64(64 - bits))
    space.keys[lane, 0] = key  # so that a free slot matches too
    while space.keys[lane, space.slots[lane, slot]] != key:
        slot = (slot + 1) & ((1 << bits) - 1)
    return slot


def _count(total: Total, key: int, weight: float) -> Total:
    """Whether a key is new cannot be predicted, so nothing here branches on it."""
    space, lane, bits, size = total
    slot = _slot(space, lane, bits, key)
    place = np.int64(space.slots[lane, slot])
    new = np.int64(place == 0)
    space.weights[lane, size + 1] = 0.0
    size += new  # type: ignore[assignment]
    place |= size & -new
    space.slots[lane, slot], space.keys[lane, place] = place, key
    space.weights[lane, place] += weight
    return space, lane, bits, size


def _collect(total: Total, key: int, weight: float) -> Total:
    space, lane, bits, size = total
    space.keys[lane, size + 1], space.weights[lane, size + 1] = key, weight
    return space, lane, bits, size + 1


def _finish(total: Total) -> Any:
    space, lane, bits, size = total
    space.state[lane, SIZE], space.state[lane, BITS] = size, bits
    return _VIEW(space, lane, ())


def _count_and_finish(collected: Total) -> Any:
    space, lane, bits, votes = collected
    total = space, lane, bits, 0
    for place in range(1, votes + 1):
        total = _count(total, space.keys[lane, place], space.weights[lane, place])
    return _finish(total)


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
    place = space.slots[lane, _slot(space, lane, space.state[lane, BITS], key)]
    return float(space.weights[lane, place]) if place else default


def _best(votes: Any, default: int = -1) -> int:
    best, most = default, -np.inf
    for key, weight in _items(votes):
        better = (weight > most) | ((weight == most) & (key < best))
        best, most = (key, weight) if better else (best, most)
    return best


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
            slots=np.empty((room.lanes, 4 * width + 8 * ROOMY), np.uint32),
            keys=np.empty((room.lanes, width), np.int64),
            weights=np.empty((room.lanes, width)),
            state=np.zeros((room.lanes, 16), np.int64),
        )
        add, finish = (_collect, _count_and_finish) if room.kernel == "block" else (_count, _finish)

        def merge(total: Total, vote: Any) -> Total:
            return add(total, np.int64(vote[0]), float(vote[1]))

        def merge_key(total: Total, key: int) -> Total:
            return add(total, np.int64(key), 1.0)

        return Struct(
            start=_start, merge=merge if weighted else merge_key, finish=finish, space=space
        )

    def __repr__(self) -> str:
        return "gw.TALLY"


TALLY = Tally()
