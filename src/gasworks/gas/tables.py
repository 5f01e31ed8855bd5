"""Values (numbers, vectors and tuples of them), stored by column.

A table is a tuple of arrays, one for each leaf of the value. The functions that move a value in
and out are put together here from its shape, as closures that the compiler then flattens.
"""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np

from ..errors import ProgramError

Table = tuple[np.ndarray, ...]


def leaves(value: Any) -> list[Any]:
    return (
        [leaf for item in value for leaf in leaves(item)] if isinstance(value, tuple) else [value]
    )


def map_leaves(function: Callable[..., Any], value: Any, *others: Any) -> Any:
    if isinstance(value, tuple):
        return tuple(map_leaves(function, *items) for items in zip(value, *others, strict=True))
    return function(value, *others)


def column_of(value: np.ndarray, rows: int) -> np.ndarray:
    """Zeros are left unwritten, so that the threads share the cost of the first write."""
    column = np.zeros((rows, *value.shape), value.dtype)
    if any(value.tobytes()):
        column[:] = value
    return column


def table_of(value: Any, rows: int) -> Table:
    """A table with the value in every row."""
    return tuple(column_of(np.asarray(leaf), rows) for leaf in leaves(value))


def as_rows(column: np.ndarray) -> np.ndarray:
    return column if column.ndim == 2 else column[:, None]


def as_bytes(*columns: np.ndarray) -> Table:
    """Views that all have one type, so that compiled code can loop over them."""
    return tuple(as_rows(column).view(np.uint8) for column in columns)


class Access(NamedTuple):
    """`load(table, row)` and `store(table, row, value)`. A vector is loaded as a view."""

    load: Callable[..., Any]
    store: Callable[..., None]


def access_to(value: Any, misfit: str, columns: Iterator[int] | None = None) -> Access:
    """How to load and store values shaped like this one. `misfit` is the error for any other."""
    columns = columns or iter(range(len(leaves(value))))
    if not isinstance(value, tuple):
        return _leaf(next(columns), np.asarray(value), misfit)
    whole = Access(_load_nothing, _store_nothing)
    for position, item in enumerate(value):
        whole = _extended(whole, access_to(item, misfit, columns), position)
    return whole


def _leaf(column: int, example: np.ndarray, misfit: str) -> Access:
    def load(table: Table, row: int) -> Any:
        return table[column][row]

    def store(table: Table, row: int, value: Any) -> None:
        table[column][row] = value

    def store_integer(table: Table, row: int, value: Any) -> None:
        if value % 1:  # for an integer, this is compiled away
            raise ProgramError(misfit)
        table[column][row] = value

    def store_vector(table: Table, row: int, value: Any) -> None:
        cells = table[column][row]
        if len(value) != len(cells):
            raise ProgramError(misfit)
        for i in range(len(cells)):
            cells[i] = value[i]

    if example.ndim:
        return Access(load, store_vector)
    return Access(load, store_integer if example.dtype.kind == "i" else store)


def _load_nothing(table: Table, row: int) -> tuple[()]:
    return ()


def _store_nothing(table: Table, row: int, value: Any) -> None:
    pass


def _extended(before: Access, last: Access, position: int) -> Access:
    (load_before, store_before), (load_last, store_last) = before, last

    def load(table: Table, row: int) -> Any:
        return load_before(table, row) + (load_last(table, row),)  # noqa: RUF005

    def store(table: Table, row: int, value: Any) -> None:
        store_before(table, row, value)
        store_last(table, row, value[position])

    return Access(load, store)
