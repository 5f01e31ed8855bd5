"""TALLY: each distinct key among a vertex's edges, with its summed weight."""

from typing import Any

import numpy as np

from ..errors import ProgramError
from ..native import Method, Role, Struct
from .combiners import Room

# A lane has an open-addressed table of `slots`, each the place of a key in `keys` or -1. A vertex
# uses only the first slots, two to four for each of its arcs, so that small ones stay in cache.
SIZE, MASK = range(2)


def _start(tally: Any, v: int, lane: int, arcs: int) -> Any:
    slots = 4
    while slots < 2 * arcs:
        slots *= 2
    for slot in range(slots):
        tally.slots[lane, slot] = -1
    tally.state[lane, SIZE], tally.state[lane, MASK] = 0, slots - 1
    return tally.view(tally.space, lane, ())


def _slot(space: Any, lane: int, key: Any) -> int:
    """The slot that holds the key, or the free one where it belongs."""
    mask = space.state[lane, MASK]
    slot: int = (((key ^ (key >> 31)) & 0x7FFFFFFF) * 0x61C88647 >> 24) & mask
    while space.slots[lane, slot] >= 0 and space.keys[lane, space.slots[lane, slot]] != key:
        slot = (slot + 1) & mask
    return slot


def _vote(total: Any, vote: tuple[int, float]) -> Any:
    space, lane, key = total._data, total._at, np.int64(vote[0])
    slot = _slot(space, lane, key)
    place = space.slots[lane, slot]
    if place < 0:
        place = space.slots[lane, slot] = space.state[lane, SIZE]
        space.state[lane, SIZE] += 1
        space.keys[lane, place], space.weights[lane, place] = key, 0.0
    space.weights[lane, place] += vote[1]
    return total


def _count(total: Any, key: int) -> Any:
    return _vote(total, (key, 1.0))


def _size(total: Any) -> Any:
    return total._data.state[total._at, SIZE]


def _keys(total: Any) -> Any:
    return total._data.keys[total._at][: _size(total)]


def _values(total: Any) -> Any:
    return total._data.weights[total._at][: _size(total)]


def _items(total: Any) -> Any:
    return zip(_keys(total), _values(total))  # noqa: B905 (Numba has no `strict`)


def _get(total: Any, key: int, default: float = 0.0) -> Any:
    space, lane = total._data, total._at
    place = space.slots[lane, _slot(space, lane, np.int64(key))]
    return default if place < 0 else space.weights[lane, place]


def _best(total: Any, default: int = -1) -> int:
    best, most = default, -np.inf
    for key, weight in _items(total):
        if weight > most or (weight == most and key < best):
            best, most = key, weight
    return best


def _finish(total: Any) -> Any:
    return total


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
        key, *rest = room.value if weighted else (room.value, 1.0)
        if len(rest) != 1 or np.ndim(key) or np.ndim(rest[0]) or np.asarray(key).dtype.kind == "f":
            raise ProgramError("with TALLY, gather must return an integer key, or (key, weight)")
        width = room.most_arcs + 16  # the padding keeps lanes on their own cache lines
        arrays = {
            "slots": np.empty((room.lanes, 4 * width), np.int32),
            "state": np.zeros((room.lanes, 16), np.int64),
        }
        space = Struct(
            keys=np.empty((room.lanes, width), np.int64),
            weights=np.empty((room.lanes, width)),
            **arrays,
        )
        merge = _vote if weighted else _count
        return Struct(start=_start, merge=merge, finish=_finish, view=_VIEW, space=space, **arrays)

    def __repr__(self) -> str:
        return "gw.TALLY"


TALLY = Tally()
