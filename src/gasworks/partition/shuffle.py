"""Moving each worker's rows to the workers that a cut names, and back."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from .. import native
from ..datasets.group import Group

# Rows travel in batches, so that the buffers on the way stay in the cache and add no peak.
BATCH = 1 << 19
LEAST_MESSAGE = 1 << 14  # rows, on average: with many workers, batches grow


@native.kernel
def _count(first: np.ndarray, second: np.ndarray, counts: np.ndarray) -> None:
    for i in range(len(first)):
        counts[first[i]] += 1
        counts[second[i]] += second[i] != first[i]


@native.kernel
def _deal(first: np.ndarray, second: np.ndarray, cursor: np.ndarray, order: np.ndarray) -> None:
    for i in range(len(first)):
        a, b = first[i], second[i]
        at_a, at_b = cursor[a], cursor[b]  # the same place, if the parts are the same
        order[at_a], order[at_b] = i, i
        cursor[a], cursor[b] = at_a + 1, at_b + 1


def count(first: np.ndarray, second: np.ndarray, parts: int) -> np.ndarray:
    """The rows of each part. A row is in its first part, and in its second if that differs."""
    counts = np.zeros(parts, np.int64)
    _count(first, second, counts)
    return counts


def deal(first: np.ndarray, second: np.ndarray, counts: np.ndarray) -> list[np.ndarray]:
    """The numbers of each part's rows, in order."""
    order, ends = np.empty(counts.sum(), np.intp), counts.cumsum()
    _deal(first, second, ends - counts, order)
    return np.split(order, ends[:-1])


class Shuffle:
    """Rows arrive in file order. Every worker must make each call at once."""

    def __init__(self, first: np.ndarray, second: np.ndarray, group: Group) -> None:
        self.first, self.second, self.group = first, second, group
        size = max(BATCH, LEAST_MESSAGE * group.size)
        most = max(1, *group.gather_all(len(first)))
        self.batches = [slice(at, at + size) for at in range(0, most, size)]
        self.sent = np.array([count(first[b], second[b], group.size) for b in self.batches])
        self.arriving = np.array(group.exchange(list(self.sent.T.copy())))  # by peer, then batch

    def _steps(self) -> Iterator[tuple[slice, list[np.ndarray], list[slice]]]:
        """Each batch, its rows for each peer, and where the rows from each peer belong."""
        ends = self.arriving.cumsum().reshape(self.arriving.shape)
        starts = ends - self.arriving
        for step, batch in enumerate(self.batches):
            rows = deal(self.first[batch], self.second[batch], self.sent[step])
            yield batch, rows, list(map(slice, starts[:, step], ends[:, step], strict=True))

    def forward(self, columns: list[np.ndarray]) -> list[np.ndarray]:
        """The rows that belong here."""
        moved = [np.empty(self.arriving.sum(), column.dtype) for column in columns]
        for batch, rows, spans in self._steps():
            # "clip" is NumPy's loop without checks.
            parts = [[column[batch].take(r, mode="clip") for column in columns] for r in rows]
            _store(moved, spans, self.group.exchange(parts))
        return moved

    def backward(self, moved: list[np.ndarray]) -> list[np.ndarray]:
        """The columns that `forward` was given."""
        columns = [np.empty(len(self.first), column.dtype) for column in moved]
        for batch, rows, spans in self._steps():
            parts = [[column[span] for column in moved] for span in spans]
            _store([column[batch] for column in columns], rows, self.group.exchange(parts))
        return columns


def _store(columns: list[np.ndarray], places: list[Any], parts: list[list[np.ndarray]]) -> None:
    for where, part in zip(places, parts, strict=True):
        for column, values in zip(columns, part, strict=True):
            column[where] = values
