"""A hash table that numbers integer or text ids in order of first appearance.

An integer is its own key. Text has three words: its first 16 bytes and its length, so that finding
a short id costs one cache miss. For longer text the first two are its hash and its position, and it
is compared byte for byte. A slot is a key, with the code plus 1 in the low half of its last word.
"""

from typing import Any, NamedTuple

import numpy as np

from gasworks import native
from gasworks.datasets.words import Spans, word_at
from gasworks.graph import Ids, arrow

_SHORT = 16
_AHEAD = 16  # keys between a prefetch and its use
_LOAD = 0.55
_ODD = np.uint64(0x9E3779B97F4A7C15)
_CODE = 0xFFFFFFFF


class Keys(NamedTuple):
    """Ids, ready to look up."""

    keys: np.ndarray  # a row for each
    text: np.ndarray | None = None

    @classmethod
    def of(cls, columns: list[Any]) -> Keys:
        """The ids of integer arrays, Arrow string arrays or spans of one text, row by row."""
        count, width = len(columns[0]), len(columns)
        if isinstance(columns[0], np.ndarray):
            return cls(np.stack(columns, axis=1, dtype=np.int64, casting="unsafe").reshape(-1, 1))
        spans = columns if isinstance(columns[0], Spans) else Spans.of(columns)
        keys = np.empty((count * width, 3), np.int64)
        for at, each in enumerate(spans):
            _make_keys(each.text, each.starts, each.stops, keys[at:], width)
        return cls(keys, spans[0].text)

    def only(self, which: np.ndarray) -> Keys:
        """Some of them, by position."""
        return Keys(self.keys.take(which, axis=0), self.text)

    def owners(self, workers: int) -> np.ndarray:
        """A worker for each text id, the same wherever it is asked."""
        low, high, length = self.keys.T
        mixed = _mix(_mix(low) ^ np.where(length >> 32 > _SHORT, 0, high))
        return (((mixed >> 32) & _CODE) % workers).astype(np.int32)


class Table:
    """Codes from 0 for distinct ids. Threads may `find` together, but not while one `add`s."""

    def __init__(self, kind: str) -> None:
        self.kind = kind
        self.count = 0
        self._slots = np.zeros((0, 3 if kind == "text" else 2), np.int64)
        self._ends = np.zeros(1, np.int64)  # after a 0: each id's integer, or where its text ends
        self._text = np.zeros(8, np.uint8)
        self._grow(1)

    def find(self, keys: Keys) -> np.ndarray:
        """The code of each id, or -1."""
        codes = np.empty(len(keys.keys), np.int32)
        _probe(*keys, self._slots, self._ends, self._text, -1, codes)
        return codes

    def add(self, keys: Keys) -> np.ndarray:
        """The code of each id. New ones get the next codes."""
        codes = np.empty(len(keys.keys), np.int32)
        step = 1 << 15  # room is made for the worst case, that all are new
        for at in range(0, len(codes), step):
            some = Keys(keys.keys[at : at + step], keys.text)
            if self.count + len(some.keys) > _LOAD * len(self._slots):
                self._grow(self.count + len(some.keys))
            if self.kind == "text":
                size = self._ends[self.count] + (some.keys[:, 2] >> 32).sum() + 2 * _SHORT
                if size > len(self._text):
                    self._text = _longer(self._text, 2 * size)
            self.count = _probe(*some, self._slots, self._ends, self._text, self.count, codes[at:])
        return codes

    def ids(self) -> Ids:
        """The ids in the order of their codes."""
        ends = self._ends[: self.count + 1]
        if self.kind != "text":
            return Ids(ends[1:].view(np.uint64 if self.kind == "uint64" else np.int64).copy())
        return Ids(arrow.from_bytes(ends.copy(), self._text[: ends[-1]].copy()))

    def _grow(self, needed: int) -> None:
        size = 1 << int(needed / _LOAD).bit_length()
        size *= 2 if size <= 1 << 20 and size <= 2 * len(self._slots) else 1  # fewer rebuilds
        old, self._slots = self._slots, np.zeros((size, self._slots.shape[1]), np.int64)
        self._ends = _longer(self._ends, int(_LOAD * size) + 2)
        if self.count:
            _move(old, self._slots)


def _longer(array: np.ndarray, size: int) -> np.ndarray:
    longer = np.zeros(size, array.dtype)
    longer[: len(array)] = array
    return longer


def _word(text: np.ndarray, start: int, length: int) -> int:
    """Up to 8 bytes, filled up with zeros."""
    bits = 4 * min(length, 8)
    return word_at(text, start) & ~(-1 << bits << bits)


def _mix(word: Any) -> Any:
    """Multiplies without a sign, because Numba assumes that signed products do not overflow."""
    return np.int64((np.uint64(word) ^ (np.uint64(word) >> 32)) * _ODD)


def _home(keys: np.ndarray, at: int, is_text: bool, size: int) -> int:
    """Where the search for a key starts. Slots keep their order in a table of another size."""
    word = _mix(keys[at, 0])
    if is_text:
        word ^= keys[at, 1] * (keys[at, 2] >> 32 <= _SHORT)
    return (_mix(word) >> 33 & 0x7FFFFFFF) * size >> 31


@native.kernel
def _make_keys(
    text: np.ndarray, starts: np.ndarray, stops: np.ndarray, keys: np.ndarray, step: int
) -> None:
    for row in range(len(starts)):
        start, length = starts[row], stops[row] - starts[row]
        low, high = _word(text, start, length), start
        if length > _SHORT:
            for at in range(8, length - 8, 8):
                low = _mix(low) ^ word_at(text, start + at)
            low = _mix(low) ^ word_at(text, start + length - 8)
        else:
            high = _word(text, start + min(length, 8), max(length - 8, 0))
        keys[row * step, 0], keys[row * step, 1], keys[row * step, 2] = low, high, length << 32


@native.kernel
def _probe(
    keys: np.ndarray, text: np.ndarray | None, slots: np.ndarray, ends: np.ndarray,
    own: np.ndarray, count: int, codes: np.ndarray,
) -> int:  # fmt: skip
    """Look keys up and, unless `count` is -1, add the new ones. Returns the new count."""
    size, last = len(slots), 1 if text is None else 2
    for at in range(len(keys)):
        codes[at] = _home(keys, at, last == 2, size)
    for at in range(len(keys)):
        far, near = min(at + 2 * _AHEAD, len(keys) - 1), min(at + _AHEAD, len(keys) - 1)
        native.prefetch(slots, codes[far] & _CODE)
        native.prefetch(slots, (codes[far] & _CODE) + 2)
        low, high, length = keys[at, 0], 0, 0
        if text is not None:
            high, length = keys[at, 1], keys[at, 2] >> 32
            if keys[near, 2] >> 32 > _SHORT:
                held = slots[_likely(slots, last, codes[near] & _CODE, keys[near, 0]), 1]
                native.prefetch(own, held)
                native.prefetch(own, held + (keys[near, 2] >> 32))
        slot = _likely(slots, last, codes[at] & _CODE, low)
        while slots[slot, last]:
            differs = slots[slot, 0] ^ low
            if text is not None:
                held = slots[slot, 1]
                differs |= (slots[slot, 2] >> 32) ^ length
                if length <= _SHORT:
                    differs |= held ^ high
                elif not differs:
                    k = length - 8
                    while k > -8 and not differs:
                        differs = word_at(text, high + max(k, 0)) ^ word_at(own, held + max(k, 0))
                        k -= 8
            if not differs:
                break
            slot = (slot + 1) & (size - 1)
        code = (slots[slot, last] & _CODE) - 1
        if code < 0 <= count:
            code, count = count, count + 1
            slots[slot, 0], slots[slot, last], ends[count] = low, length << 32 | count, low
            if text is not None:
                held = ends[code]
                slots[slot, 1], ends[count] = held if length > _SHORT else high, held + length
                for k in range(length):
                    short = (low if k < 8 else high) >> (8 * (k & 7))
                    own[held + k] = text[high + k] if length > _SHORT else short
        codes[at] = code
    return count


def _likely(slots: np.ndarray, last: int, slot: int, low: int) -> int:
    """The first two steps of a search, without branches, which would often be mispredicted."""
    for _ in range(2):
        slot = (slot + ((slots[slot, 0] != low) & (slots[slot, last] != 0))) & (len(slots) - 1)
    return slot


@native.kernel
def _move(old: np.ndarray, slots: np.ndarray) -> None:
    size, width = slots.shape
    for at in range(len(old)):
        if old[at, width - 1]:
            slot = _home(old, at, width == 3, size)
            while slots[slot, width - 1]:
                slot = (slot + 1) & (size - 1)
            for k in range(width):
                slots[slot, k] = old[at, k]
