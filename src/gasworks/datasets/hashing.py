"""A hash table that numbers integer or text ids in order of first appearance.

An id's key is two 64-bit words. They hold an integer, or text of up to 15 bytes, exactly, so that
finding it costs one cache miss. Longer text is hashed, and then compared byte for byte.
"""

from typing import Any, NamedTuple

import numpy as np

from gasworks import native
from gasworks.graph import Ids, arrow

_SHORT = 15
_AHEAD = 32  # keys between a prefetch and its use
_LOAD = 0.6
_ODD, _OTHER_ODD = np.uint64(0x9E3779B97F4A7C15), np.uint64(0xD6E8FEB86659FD93)
_1, _8, _29, _32, _56, _63 = (np.uint64(k) for k in (1, 8, 29, 32, 56, 63))


class Keys(NamedTuple):
    """Ids, ready to look up."""

    keys: np.ndarray  # a row for each: an integer, or the two words, the first byte and the length
    words: np.ndarray  # the text

    @classmethod
    def of(cls, columns: list[Any]) -> "Keys":
        """The ids of integer or Arrow string arrays, row by row."""
        if isinstance(columns[0], np.ndarray):
            keys = np.empty((len(columns[0]), len(columns)), np.uint64)
            for at, column in enumerate(columns):
                keys[:, at] = column
            return cls(keys.reshape(-1, 1), np.zeros(2, np.uint64))
        parts = [arrow.to_bytes(column) for column in columns]
        words = np.empty(sum(len(data) for _, data in parts) // 8 + 3, np.uint64)
        keys, base = np.empty((len(columns[0]) * len(columns), 4), np.uint64), 0
        for at, (offsets, data) in enumerate(parts):
            words.view(np.uint8)[base : base + len(data)] = data
            _make_keys(words, offsets, base, keys, at, len(columns))
            base += len(data)
        return cls(keys, words)

    def only(self, which: np.ndarray) -> "Keys":
        """Some of them, by position."""
        return Keys(self.keys.take(which, axis=0), self.words)

    def owners(self, workers: int) -> np.ndarray:
        """A worker for each text id, the same wherever it is asked."""
        mixed = (self.keys[:, 0] ^ self.keys[:, 1] * _ODD) * _ODD
        return ((mixed >> _32) % np.uint64(workers)).astype(np.int32)


class Table:
    """Codes from 0 for distinct ids. Threads may `find` together, but not while one `add`s."""

    def __init__(self, kind: str) -> None:
        self.kind = kind
        self.count = 0
        self._slots = np.zeros((0, 3 if kind == "text" else 2), np.uint64)  # key, then code + 1
        self._ends = np.zeros(1, np.uint64)  # after a 0: each id's integer, or where its text ends
        self._words = np.zeros(3, np.uint64)
        self._grow(1)

    def find(self, keys: Keys) -> np.ndarray:
        """The code of each id, or -1."""
        codes = np.empty(len(keys.keys), np.int32)
        _probe(*keys, self._slots, self._ends, self._words, -1, codes)
        return codes

    def add(self, keys: Keys) -> np.ndarray:
        """The code of each id. New ones get the next codes."""
        codes = np.empty(len(keys.keys), np.int32)
        step = 1 << 16  # room is made for the worst case, that all are new
        for at in range(0, len(codes), step):
            some = keys.keys[at : at + step]
            if self.count + len(some) > _LOAD * len(self._slots):
                self._grow(self.count + len(some))
            if self.kind == "text":
                words = int(self._ends[self.count] + some[:, 3].sum()) // 8 + 3
                if words > len(self._words):
                    self._words = _longer(self._words, 2 * words)
            self.count = _probe(
                some, keys.words, self._slots, self._ends, self._words, self.count, codes[at:]
            )
        return codes

    def ids(self) -> Ids:
        """The ids in the order of their codes."""
        ends = self._ends[: self.count + 1]
        if self.kind != "text":
            return Ids(ends[1:].view(np.uint64 if self.kind == "uint64" else np.int64).copy())
        text = self._words.view(np.uint8)[: ends[-1]]
        return Ids(arrow.from_bytes(ends.astype(np.int64), text.copy()))

    def _grow(self, needed: int) -> None:
        size = 1 << int(needed / _LOAD).bit_length()
        size *= 2 if size <= 1 << 20 and size <= 2 * len(self._slots) else 1  # fewer rebuilds
        old, self._slots = self._slots, np.zeros((size, self._slots.shape[1]), np.uint64)
        self._ends = _longer(self._ends, int(_LOAD * size) + 2)
        if self.count:
            _move(old, self._slots)


def _longer(array: np.ndarray, size: int) -> np.ndarray:
    longer = np.zeros(size, array.dtype)
    longer[: len(array)] = array
    return longer


def _word(words: np.ndarray, start: Any, length: Any) -> Any:
    """Up to 8 bytes from any position, filled up with zeros."""
    shift = np.uint64((start & 7) * 8)
    word = (words[start >> 3] >> shift) | (words[(start >> 3) + 1] << _1 << (_63 - shift))
    return word if length >= 8 else word & ((_1 << np.uint64(8 * max(length, 0))) - _1)


def _mix(word: Any) -> Any:
    word = (word ^ (word >> _32)) * _ODD
    return (word ^ (word >> _29)) * _OTHER_ODD


def _home(keys: np.ndarray, at: int, text: bool, slots: int) -> int:
    word = keys[at, 0] * _ODD + keys[at, 1] if text else keys[at, 0]
    return np.int64(_mix(word) >> _29) & (slots - 1)  # type: ignore[return-value]


@native.kernel
def _make_keys(
    words: np.ndarray, offsets: np.ndarray, base: int, keys: np.ndarray, first: int, step: int
) -> None:
    for row in range(len(offsets) - 1):
        start, length = base + offsets[row], offsets[row + 1] - offsets[row]
        low = _word(words, start, length)
        high = _word(words, start + 8, min(length - 8, 7)) | np.uint64(min(length, 255)) << _56
        if length > _SHORT:
            for at in range(8, length, 8):
                low = _mix(low) + _word(words, start + at, length - at)
        key = first + row * step
        keys[key, 0], keys[key, 1], keys[key, 2], keys[key, 3] = low, high, start, length


@native.kernel
def _probe(
    keys: np.ndarray, words: np.ndarray, slots: np.ndarray, ends: np.ndarray, own: np.ndarray,
    count: int, codes: np.ndarray,
) -> int:  # fmt: skip
    """Look keys up and, unless `count` is -1, add the new ones. Returns the new count."""
    size, width = slots.shape
    code: Any
    text = width == 3
    for at in range(len(keys)):
        if at + _AHEAD < len(keys):
            ahead = _home(keys, at + _AHEAD, text, size)
            native.prefetch(slots[ahead], 0)
            native.prefetch(slots[(ahead + 1) & (size - 1)], width - 1)
        slot = _home(keys, at, text, size)
        start, length = (np.int64(keys[at, 2]), np.int64(keys[at, 3])) if text else (0, 0)
        while slots[slot, width - 1]:
            code = np.int64(slots[slot, width - 1]) - 1
            same = slots[slot, 0] == keys[at, 0] and (not text or slots[slot, 1] == keys[at, 1])
            if same and length > _SHORT:
                held = np.int64(ends[code])
                same = np.int64(ends[code + 1]) - held == length
                for k in range(0, length if same else 0, 8):
                    same &= _word(words, start + k, length - k) == _word(own, held + k, length - k)
            if same:
                break
            slot = (slot + 1) & (size - 1)
        code = np.int64(slots[slot, width - 1]) - 1
        if code < 0 <= count:
            code, count = count, count + 1
            slots[slot, 0], slots[slot, width - 1] = keys[at, 0], count
            ends[count] = ends[code] + keys[at, 3] if text else keys[at, 0]
            if text:
                slots[slot, 1] = keys[at, 1]
                for k in range(0, length, 8):  # all is zero past the text held
                    word, to = _word(words, start + k, length - k), np.int64(ends[code]) + k
                    shift = np.uint64((to & 7) * 8)
                    own[to >> 3] |= word << shift
                    own[(to >> 3) + 1] |= word >> _1 >> (_63 - shift)
        codes[at] = code
    return count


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
