"""The names of vertices."""

import re
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from typing import Any

import numpy as np
lazy import pyarrow as pa
lazy import pyarrow.compute as pc

from gasworks.errors import InputError
from gasworks.graph import arrow

# Only text that an integer would print as counts as one: not 007, +4420 or -0.
INTEGER = re.compile(r"0|-?[1-9][0-9]{0,99}")


class Ids:
    """Vertex ids by index: integers, text, or any hashable Python objects.

    >>> ids = Ids(["ann", "bob", "5"])
    >>> ids.index(["bob", 5]).tolist()
    [1, 2]
    >>> ids.take([2, -1]).to_list()
    ['5', None]
    """

    def __init__(self, array: Any, null: np.ndarray | None = None) -> None:
        # Integers and objects are held in a NumPy array, text in an Arrow array.
        self.values = _stored(array)
        self._null = null

    @property
    def kind(self) -> str:
        """One of "integer", "text" and "object"."""
        if not isinstance(self.values, np.ndarray):
            return "text"
        return "object" if self.values.dtype == object else "integer"

    def __len__(self) -> int:
        return len(self.values)

    def __iter__(self) -> Iterator[Any]:
        return iter(self.to_list())

    def __getitem__(self, at: int | slice) -> Any:
        if isinstance(at, slice):
            if self.kind != "text":
                return Ids(self.values[at], None if self._null is None else self._null[at])
            return Ids(pa.concat_arrays([self.values[at]]))  # a view would pickle all the text
        at = range(len(self))[at]
        return self[at : at + 1].to_list()[0]

    def __reduce__(self) -> tuple[Any, ...]:
        return Ids, (self.values, self._null)

    def __repr__(self) -> str:
        return f"Ids({self[:5].to_list()}{', ...' if len(self) > 5 else ''})"

    def to_list(self) -> list[Any]:
        """The ids as Python objects."""
        return self.values.to_pylist() if self.kind == "text" else self.to_numpy().tolist()

    def to_numpy(self) -> np.ndarray:
        """An integer array or, for other ids and where one is null, an array of objects."""
        if self.kind == "text":
            return objects(self.to_list())
        if self._null is None:
            return self.values
        values = self.values.astype(object)
        values[self._null] = None
        return values

    def to_arrow(self) -> Any:
        """An Arrow array. Objects that share no Arrow type become text."""
        if self.kind == "text":
            return self.values
        if self.kind == "integer":
            return arrow.from_numpy(self.values, self._null)
        values = self.to_list()
        if len({type(value) for value in values} - {type(None)}) == 1:
            try:
                array = pa.array(values)
                if not pa.types.is_nested(array.type):
                    return array
            except pa.ArrowException, OverflowError:
                pass
        return pa.array([None if v is None else str(v) for v in values], pa.large_string())

    def take(self, indices: Any) -> Ids:
        """The ids at `indices`; -1 gives null."""
        indices = np.asarray(indices, dtype=None if len(indices) else np.int64)
        null = indices < 0
        if self.kind == "text":
            return Ids(self.values.take(arrow.from_numpy(indices, null if null.any() else None)))
        if self._null is not None:
            null |= self._null[indices]
        return Ids(self.values[indices], null if null.any() else None)

    def find(self, values: Iterable[Any]) -> np.ndarray:
        """The index of each value, or -1. "5" finds 5, and 5 finds "5"."""
        wanted = values if isinstance(values, Ids) else Ids(values)
        if not len(self) or not len(wanted):
            return np.full(len(wanted), -1)
        if self.kind == "integer":
            return self._find_integers(wanted)
        if self.kind == "text":
            return self._find_text(wanted.to_arrow().cast("large_string"))
        places = self._places
        return np.array([places.get(v, places.get(_twin(v), -1)) for v in wanted], np.int64)

    def index(self, values: Iterable[Any]) -> np.ndarray:
        """The index of each value. An unknown id is an `InputError`."""
        wanted = values if isinstance(values, Ids) else Ids(values)
        found = self.find(wanted)
        if len(unknown := np.flatnonzero(found < 0)):
            more = f" (nor {len(unknown) - 1:,} more of those given)" if len(unknown) > 1 else ""
            raise InputError(f"the graph has no vertex {wanted[int(unknown[0])]!r}{more}")
        return found

    @staticmethod
    def concat(parts: Sequence[Ids]) -> Ids:
        """The parts, one after another. Each id keeps its type."""
        parts = [part for part in parts if len(part)] or parts[:1]
        if len(parts) <= 1:
            return parts[0] if parts else Ids([])
        if {part.kind for part in parts} == {"text"}:
            return Ids(pa.concat_arrays([part.values for part in parts]))
        arrays = [part.to_numpy() for part in parts]
        if len({array.dtype for array in arrays}) == 1 and arrays[0].dtype != object:
            return Ids(np.concatenate(arrays))
        values = objects([value for array in arrays for value in array.tolist()])
        null = np.array([value is None for value in values], bool)
        values[null] = values[[np.argmin(null)]]  # any real id, so that the type is theirs
        return Ids(values.tolist(), null if null.any() else None)

    @cached_property
    def _places(self) -> dict[Any, int]:
        return {value: at for at, value in reversed(list(enumerate(self)))}

    @cached_property
    def _order(self) -> np.ndarray | None:
        ascending = (self.values[1:] > self.values[:-1]).all()
        return None if ascending else np.argsort(self.values, kind="stable")

    def _find_text(self, wanted: Any) -> np.ndarray:
        def among_wanted(text: Any) -> np.ndarray:  # hashes the wanted ids, which are often few
            at = pc.index_in(text, value_set=wanted)
            null = arrow.to_numpy(at.is_null().cast("int8"), bool)
            return np.where(null, len(wanted), arrow.to_numpy(at, np.int32))

        found = np.full(len(wanted) + 1, len(self))
        np.minimum.at(found, among_wanted(self.values), np.arange(len(self)))
        return np.where(found < len(self), found, -1)[among_wanted(wanted)]

    def _find_integers(self, wanted: Ids) -> np.ndarray:
        dtype = self.values.dtype
        numbers, possible = wanted.values, np.ones(len(wanted), bool)
        if wanted.kind != "integer" or numbers.dtype != dtype or wanted._null is not None:
            low, high = np.iinfo(dtype).min, np.iinfo(dtype).max
            each = [_twin(v) if isinstance(v, str) else v for v in wanted]
            possible = np.array(
                [isinstance(v, int | float) and low <= v <= high and v == int(v) for v in each]
            )
            numbers = np.array(
                [v if ok else 0 for v, ok in zip(each, possible, strict=True)], dtype
            )
        at = np.searchsorted(self.values, numbers, sorter=self._order).clip(max=len(self) - 1)
        if self._order is not None:
            at = self._order[at]
        return np.where(possible & (self.values[at] == numbers), at, -1)


def objects(values: Sequence[Any]) -> np.ndarray:
    """A flat array of Python objects, even if they are tuples."""
    return np.fromiter(values, object, len(values))


def _twin(value: Any) -> Any:
    """5 for "5", and "5" for 5."""
    if isinstance(value, str):
        return int(value) if INTEGER.fullmatch(value) else value
    return str(value) if isinstance(value, int) else value


def _stored(array: Any) -> Any:
    if isinstance(array, Ids):
        return array.values
    if type(array).__module__.startswith("pyarrow"):
        array = array.combine_chunks() if hasattr(array, "combine_chunks") else array
        name = str(array.type)
        if name in ("string", "large_string", "string_view"):
            return array if name == "large_string" else array.cast("large_string")
        if re.fullmatch(r"u?int\d+", name) and not array.null_count:
            array = arrow.to_numpy(array, name)
        else:
            array = array.to_pylist()
    if isinstance(array, np.ndarray):
        if array.dtype.kind in "iu":
            return array if array.dtype == np.uint64 else array.astype(np.int64, copy=False)
        if array.dtype == object:
            return array
    values: list[Any] = [
        v.item() if isinstance(v, np.integer | np.str_) else v for v in _listed(array)
    ]
    types = set(map(type, values))
    if types == {str}:
        return arrow.from_strings(values)
    if types <= {int}:
        for dtype in (np.int64, np.uint64):
            try:
                return np.array(values, dtype)
            except OverflowError:
                continue
    return objects(values)


def _listed(values: Any) -> Iterable[Any]:
    return values.tolist() if isinstance(values, np.ndarray) else values
