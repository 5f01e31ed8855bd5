"""From ids to indices: integers in numeric order, other ids in order of first appearance.

While reading, each worker gives ids codes of its own. Then the workers agree on the indices, and
each rewrites its codes in place.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from gasworks import native
from gasworks.datasets.group import Alone, Group, place
from gasworks.datasets.hashing import Keys, Table
from gasworks.datasets.rows import narrowest
from gasworks.errors import InputError
from gasworks.graph import Ids
from gasworks.graph.ids import objects

_CHUNK = 1 << 18


class Numbered(NamedTuple):
    """This worker's stretch of all ids."""

    ids: Ids
    first: int
    total: int


class Numbering:
    """Codes for one space of ids. Small integers are their own codes."""

    def __init__(self, kind: str) -> None:
        self.kind = kind
        self._table = Table(kind) if kind in ("int64", "uint64", "text") else None
        self._objects: dict[Any, int] = {}

    @property
    def count(self) -> int:
        """How many distinct ids are held so far."""
        return self._table.count if self._table else len(self._objects)

    def code(self, columns: list[Any]) -> Callable[[], list[np.ndarray]]:
        """Start on columns of ids, on any thread. Call the result alone, in the order of rows."""
        if self.kind == "int32":
            return lambda: columns
        if not (table := self._table):
            return lambda: self._code_objects(columns)
        keys, width = Keys.of(columns), len(columns)
        codes = table.find(keys)
        new = np.flatnonzero(codes < 0)
        keys = keys.only(new)

        def finish() -> list[np.ndarray]:
            codes[new] = table.add(keys)
            return list(codes.reshape(-1, width).T)

        return finish

    def finish(self, columns: list[np.ndarray], group: Group) -> Numbered:
        """Turn columns of codes into indices, in place."""
        chunks = [
            column[at : at + _CHUNK] for column in columns for at in range(0, len(column), _CHUNK)
        ]
        low = 0
        if self.kind == "int32":
            bounds = native.each(lambda chunk: (int(chunk.min()), int(chunk.max())), chunks)
            low, high = (
                min((b[0] for b in bounds), default=0),
                max((b[1] for b in bounds), default=0),
            )
            if high - low > sum(map(len, columns)) + (1 << 20):  # too sparse for a direct table
                return self._finish_sparse(columns, chunks, group)
            codes = _distinct(columns, low, high)
            numbered, found = _agree_on_integers(codes + low, group)
            indices = np.zeros(high - low + 1, np.int32)
            indices[codes] = found
        elif self._table and self.kind != "text":
            values = np.sort(self._table.ids().values)
            codes = self._table.find(Keys.of([values]))  # sooner than `argsort` would give them
            indices = np.empty(len(codes), np.int32)
            numbered, indices[codes] = _agree_on_integers(values, group)
        else:
            own = self._table.ids() if self._table else Ids(objects(list(self._objects)))
            self._table = None
            numbered, indices = _agree_on_appearance(own, group)
        if low or not np.array_equal(indices, np.arange(len(indices), dtype=np.int32)):
            native.each(lambda chunk: _rewrite(chunk, low, indices), chunks)
        return numbered

    def _finish_sparse(
        self, columns: list[np.ndarray], chunks: list[np.ndarray], group: Group
    ) -> Numbered:
        hashed, step = Numbering("int64"), 2 * native.threads()
        for at in range(0, len(chunks), step):
            some = chunks[at : at + step]
            for chunk, finish in zip(
                some, native.each(lambda c: hashed.code([c]), some), strict=True
            ):
                chunk[:] = finish()[0]
        return hashed.finish(columns, group)

    def _code_objects(self, columns: list[Any]) -> list[np.ndarray]:
        known = self._objects
        try:
            codes = [
                known.setdefault(v, len(known)) for row in zip(*columns, strict=True) for v in row
            ]
        except TypeError as error:
            raise InputError(f"ids must be hashable ({error})") from None
        return list(np.array(codes, np.int32).reshape(-1, len(columns)).T)


def number(ids: Ids) -> tuple[Ids, np.ndarray]:
    """The distinct ids in the order of their indices, and the index of each one given."""
    kind, column = narrowest(ids.values, "int32")
    numbering = Numbering(kind)
    indices = np.array(numbering.code([column])()[0], np.int32)
    return numbering.finish([indices], Alone()).ids, indices


def splitters(ordered: np.ndarray, group: Group) -> np.ndarray:
    """Values that cut all workers' sorted values into about even ranges, one for each worker."""
    sample = np.sort(np.concatenate(group.gather_all(ordered[:: len(ordered) // 256 + 1].copy())))
    if not len(sample):
        return np.zeros(group.size - 1, ordered.dtype)
    return sample[np.arange(1, group.size) * len(sample) // group.size]


def _agree_on_integers(own: np.ndarray, group: Group) -> tuple[Numbered, np.ndarray]:
    """Number sorted, distinct integers. Each worker numbers one range of values."""
    if group.size == 1:
        return Numbered(Ids(own), 0, len(own)), np.arange(len(own), dtype=np.int32)
    asked = group.exchange(np.split(own, np.searchsorted(own, splitters(own, group))))
    merged = np.concatenate(asked)
    order = np.argsort(merged, kind="stable")  # which merges the sorted runs
    merged = merged[order]
    new = np.ones(len(merged), bool)
    new[1:] = merged[1:] != merged[:-1]
    first, total = place(group, int(new.sum()))
    indices = np.empty(len(merged), np.int32)
    indices[order] = np.cumsum(new) + (first - 1)
    answers = group.exchange(_as_asked(indices, asked))
    return Numbered(Ids(merged[new]), first, total), np.concatenate(answers)


def _agree_on_appearance(own: Ids, group: Group) -> tuple[Numbered, np.ndarray]:
    """Number distinct ids. An id's owner finds the first worker to see it, which numbers it."""
    if group.size == 1:
        return Numbered(own, 0, len(own)), np.arange(len(own), dtype=np.int32)
    # Python's own hashes differ between processes, so objects all have one owner.
    owners = Keys.of([own.values]).owners(group.size) if own.kind == "text" else np.zeros(len(own))
    sent = [np.flatnonzero(owners == rank) for rank in range(group.size)]
    asked = group.exchange([own.take(which) for which in sent])
    merged = Numbering(own.kind)
    codes = np.concatenate([merged.code([ids.values])()[0] for ids in asked])
    earliest = np.diff(np.maximum.accumulate(codes), prepend=-1) > 0

    order = np.concatenate(sent)
    new = np.empty(len(own), bool)
    new[order] = np.concatenate(group.exchange(_as_asked(earliest, asked)))
    first, total = place(group, int(new.sum()))
    indices = (np.cumsum(new) + (first - 1)).astype(np.int32)
    by_code = np.concatenate(group.exchange([indices[which[new[which]]] for which in sent]))
    indices[order] = np.concatenate(group.exchange(_as_asked(by_code[codes], asked)))
    return Numbered(own.take(np.flatnonzero(new)), first, total), indices


def _as_asked(answers: np.ndarray, asked: list[Any]) -> list[np.ndarray]:
    return np.split(answers, np.cumsum([len(part) for part in asked])[:-1])


def _distinct(columns: list[np.ndarray], low: int, high: int) -> np.ndarray:
    """The codes that occur, less `low`, in order. Tasks have their own bits, to share no memory."""
    tasks = min(native.threads(), 1 + sum(map(len, columns)) // max(high - low, _CHUNK))
    bits = np.zeros((tasks, (high - low) // 8 + 1), np.uint8)
    for column in columns:
        _mark.across(tasks, column, low, bits)
    return np.flatnonzero(np.unpackbits(np.bitwise_or.reduce(bits), bitorder="little").view(bool))


@native.kernel
def _mark(task: int, lane: int, codes: np.ndarray, low: int, bits: np.ndarray) -> None:
    own = bits[task]
    for at in native.stretch(len(codes), task, len(bits)):
        code = codes[at] - low
        own[code >> 3] |= 1 << (code & 7)


@native.kernel
def _rewrite(codes: np.ndarray, low: int, indices: np.ndarray) -> None:
    for at in range(len(codes)):
        codes[at] = indices[codes[at] - low]
