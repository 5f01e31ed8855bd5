"""What every kind of input gives the loader: batches of checked rows."""

import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
lazy import pyarrow.compute as pc

from gasworks.datasets.columns import DIRECTION, WEIGHT, Fields
from gasworks.datasets.notation import Notation
from gasworks.datasets.words import Spans
from gasworks.graph import Origin, arrow
from gasworks.graph.graph import unusable, weight_fault
from gasworks.graph.ids import INTEGER, objects

# How ids are held while they are read. Reading starts with the first, and starts again with a
# later one when an id does not fit.
KINDS = ("int32", "int64", "uint64", "text", "object")


class Attempt(NamedTuple):
    """What one attempt at reading assumes."""

    kinds: tuple[str, ...]  # for each column of ids
    split: bool = True  # every line end ends a row, so text can be cut at any


class Retry(Exception):
    """The input needs another attempt, the first argument."""


class BadRow(NamedTuple):
    """A row that cannot be read. Without `text`, the fault is not one that can be set aside."""

    line: int  # lines (or a table's rows) before it in its batch
    cause: str
    text: bytes | None = None


@dataclass
class Rows:
    """The good rows of a batch, by column, and an account of the rest."""

    ids: list[Any] = field(default_factory=list)
    values: dict[str, Any] = field(default_factory=dict)
    lines: int = 0
    span: int = 0  # how much of its source's `size` it covers
    bad: list[BadRow] = field(default_factory=list)
    headers: int = 0  # repeats of the header, skipped

    def __len__(self) -> int:
        return len(self.ids[0]) if self.ids else 0


@dataclass
class Source:
    """A file or a table whose columns have been chosen."""

    origin: Origin
    fields: Fields
    size: int  # in a unit of its own: workers share it out
    finite: bool = False
    nonnegative: bool = False
    undirected: bool = False
    shape: tuple[int, int] | None = None  # the declared ids: 1 to these
    rows: int | None = None  # the declared number
    notation: Notation = field(default_factory=Notation)

    unit = "row"
    typed = True  # ids that come as strings stay text

    def batches(self, start: int, stop: int, attempt: Attempt) -> Iterator[Callable[[], Rows]]:
        """Tasks that read the rows which begin between `start` and `stop`, on any thread."""
        raise NotImplementedError

    def locate(self, before: int, row: BadRow) -> str:
        """The message for a bad row, in a batch that has `before` lines above it."""
        return f"{self.origin.name}, {self.unit} {before + row.line + 1}: {row.cause}"

    def convert(self, columns: Mapping[int, Any], attempt: Attempt) -> tuple[Rows, dict[int, str]]:
        """Check and convert Arrow or NumPy arrays. Also says why each other row is left out."""
        faults: dict[int, str] = {}
        ids = [_plain(columns[at]) for at in self.fields.ids]
        for k, column in enumerate(ids):
            for row in _missing(column) if self.typed else ():
                faults.setdefault(row, "an id is missing")
            if self.shape:
                ids[k] = _declared(column, self.shape[k], faults)
        values = {
            n: _numbers(columns[at], self.notation, faults) for n, at in self.fields.numbers.items()
        }
        if (self.finite or self.nonnegative) and WEIGHT in values:
            way_out = "--bad-rows sets such rows aside; --weight none ignores weights"
            for row in unusable(values[WEIGHT], self.nonnegative).tolist():
                faults.setdefault(row, f"{weight_fault(values[WEIGHT][row])} ({way_out})")
        for name, at in self.fields.texts.items():
            values[name] = _says_undirected(columns[at]) if name == DIRECTION else columns[at]
        if faults:
            kept = np.delete(np.arange(len(ids[0])), list(faults))
            ids = [_take(column, kept) for column in ids]
            values = {name: _take(column, kept) for name, column in values.items()}
        return Rows(as_kinds(ids, attempt, self.typed), values), faults


def as_kinds(columns: list[Any], attempt: Attempt, typed: bool = True) -> list[Any]:
    """Columns of ids as the attempt holds them. Raises `Retry` if they do not fit."""
    found = [narrowest(c, kind, typed) for c, kind in zip(columns, attempt.kinds, strict=True)]
    if (kinds := tuple(kind for kind, _ in found)) != attempt.kinds:
        raise Retry(attempt._replace(kinds=kinds))
    return [column for _, column in found]


def narrowest(column: Any, least: str, typed: bool = True) -> tuple[str, Any]:
    """The first of the KINDS from `least` on that holds a column of ids, and the column as that.

    Unless the column is `typed`, text that is exactly how integers print counts as integers.
    """
    if isinstance(column, Spans):
        return "text", column
    column = _plain(column)
    form = column.dtype.kind if isinstance(column, np.ndarray) else str(column.type)
    # Integers become floats in an array that has weights too, or a column that had a gap.
    if form == "f" and "int" in least and (abs(column) < 2**53).all() and not (column % 1).any():
        return narrowest(column.astype(np.int64), least)
    text, integers = form in ("string", "large_string"), form in ("i", "u")
    if not len(column) and not integers:
        return narrowest(np.empty(0, np.int32), least)
    if least == "object" or not (text or integers):
        return "object", column if form == "O" else objects(cells_of(column))
    if integers or not (typed or least == "text" or not INTEGER.fullmatch(column[0].as_py())):
        for kind in KINDS[KINDS.index(least) : KINDS.index("text")]:
            if (numbers := _as_integers(column, kind)) is not None:
                return kind, numbers
    return "text", column if text else arrow.from_numpy(column).cast("large_string")


def cells_of(column: Any) -> list[Any]:
    """A NumPy or Arrow array as Python objects."""
    return column.tolist() if isinstance(column, np.ndarray) else column.to_pylist()


def _as_integers(column: Any, kind: str) -> np.ndarray | None:
    if not isinstance(column, np.ndarray):
        try:
            numbers = column.cast(kind)
        except ValueError:
            return None
        return arrow.to_numpy(numbers, kind) if numbers.cast(column.type).equals(column) else None
    held, limits = np.iinfo(column.dtype), np.iinfo(kind)
    if (held.min < limits.min and column.min(initial=0) < limits.min) or (
        held.max > limits.max and column.max(initial=0) > limits.max
    ):
        return None
    return column.astype(kind, copy=False)


def _plain(column: Any) -> Any:
    """Without dictionary encoding or string views, and in NumPy if it is numbers without gaps."""
    name = str(getattr(column, "type", ""))
    if name.startswith("dictionary"):
        if str(column.type.value_type) == "string_view":  # which Arrow cannot `take` from
            return column.dictionary.cast("large_string").take(column.indices)
        return _plain(column.dictionary_decode())
    if re.fullmatch(r"u?int\d+|double|float", name) and not column.null_count:
        return arrow.to_numpy(column, name.replace("float", "float32"))
    return column.cast("large_string") if name == "string_view" else column


def _take(column: Any, rows: np.ndarray) -> Any:
    return column.take(arrow.from_numpy(rows)) if hasattr(column, "type") else column[rows]


def _missing(column: Any) -> list[int]:
    if isinstance(column, np.ndarray):
        if column.dtype == object:
            return [row for row, value in enumerate(column) if value is None or value != value]
        return np.flatnonzero(np.isnan(column)).tolist() if column.dtype.kind == "f" else []
    empty = np.zeros(len(column), bool)
    if column.null_count:
        empty |= arrow.to_numpy(column.is_null(nan_is_null=True).cast("int8"), bool)
    if str(column.type) in ("string", "large_string"):
        empty |= np.diff(arrow.to_bytes(column)[0]) == 0
    return np.flatnonzero(empty).tolist()


def _declared(column: Any, count: int, faults: dict[int, str]) -> np.ndarray:
    cells = numbers = column
    if not isinstance(column, np.ndarray):
        cells = objects(column.to_pylist())
        numbers = np.array([int(c) if re.fullmatch(r"[0-9]{1,18}", c) else 0 for c in cells])
    for row in np.flatnonzero((numbers < 1) | (numbers > count)).tolist():
        faults.setdefault(row, f"{cells.item(row)!r} is not among the vertices 1 to {count}")
    return numbers.astype(np.int32, copy=False)


def _numbers(column: Any, notation: Notation, faults: dict[int, str]) -> np.ndarray:
    column = _plain(column)
    if isinstance(column, np.ndarray) and column.dtype != object:
        return column.astype(float, copy=False)
    numbers = np.zeros(len(column))
    for row, cell in enumerate(cells_of(column)):
        try:
            numbers[row] = notation.read(cell)
        except ValueError as error:
            faults.setdefault(row, str(error))
    return numbers


def _says_undirected(column: Any) -> np.ndarray:
    column = _plain(column)
    if not str(getattr(column, "type", "")).endswith("string"):
        return np.zeros(len(column), bool)
    says = pc.match_substring_regex(column, "^(undirected|mutual)$", ignore_case=True)
    return arrow.to_numpy(pc.and_kleene(says, says.is_valid()).cast("int8"), bool)
