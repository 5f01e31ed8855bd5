"""Tables in memory, and Parquet and Arrow files, as sources of rows."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
lazy import pyarrow as pa
lazy import pyarrow.parquet as pq

from gasworks.datasets.columns import edge_fields, holds, vertex_fields
from gasworks.datasets.files import File
from gasworks.datasets.options import ReadOptions
from gasworks.datasets.rows import Attempt, BadRow, Rows, Source
from gasworks.datasets.text import whole
from gasworks.errors import InputError
from gasworks.graph import Ids, Origin, arrow
from gasworks.graph.ids import objects

BATCH_ROWS = 1 << 17


@dataclass(frozen=True)
class Part:
    """A worker's own rows: a table, or a list of tables. Workers' parts follow in rank order."""

    table: Any


@dataclass(kw_only=True)
class TableSource(Source):
    """Columns in memory. Its `size` is in rows."""

    columns: dict[int, Any]

    def batches(self, start: int, stop: int, attempt: Attempt) -> Iterator[Callable[[], Rows]]:
        for at in range(start, stop, BATCH_ROWS):
            rows = slice(at, min(at + BATCH_ROWS, stop))
            yield partial(_read, self, {k: c[rows] for k, c in self.columns.items()}, attempt)


@dataclass(kw_only=True)
class ColumnFileSource(Source):
    """A Parquet or Arrow file, read by row groups. Its `size` is in rows."""

    file: File
    groups: list[int]  # the rows of each
    names: list[str]
    footer: Any = None  # Parquet's list of all groups, too long to parse again for each

    def batches(self, start: int, stop: int, attempt: Attempt) -> Iterator[Callable[[], Rows]]:
        first = 0
        for group, rows in enumerate(self.groups):
            if max(first, start) < min(first + rows, stop):
                yield partial(
                    self._read_group, group, slice(max(start - first, 0), stop - first), attempt
                )
            first += rows

    def _read_group(self, group: int, rows: slice, attempt: Attempt) -> Rows:
        used = self.fields.used
        with _column_file(self.file, self.origin.format, self.footer) as reader:
            if self.origin.format == "Parquet":
                names = [self.names[at] for at in used]
                columns = (
                    reader.read_row_group(group, names, use_threads=False).select(names).columns
                )
            else:
                columns = reader.get_batch(group).select(used).columns
        return _read(self, {at: c[rows] for at, c in zip(used, columns, strict=True)}, attempt)


def column_file_source(file: File, form: str, options: ReadOptions, vertices: bool) -> Source:
    """A "Parquet" or an "Arrow" file."""
    with _column_file(file, form) as reader:
        if form == "Parquet":
            schema, footer = reader.schema_arrow, reader.metadata
            groups = [footer.row_group(at).num_rows for at in range(footer.num_row_groups)]
        else:
            schema, footer = reader.schema, None
            groups = [len(reader.get_batch(at)) for at in range(reader.num_record_batches)]
    names = schema.names
    kinds = [
        "dates" if str(each).startswith(("date", "timestamp")) else "" for each in schema.types
    ]
    chosen = _choose(file.name, form, names, kinds, options, vertices)
    return ColumnFileSource(
        size=sum(groups), file=file, groups=groups, names=names, footer=footer, **chosen
    )


def table_source(data: Any, options: ReadOptions, vertices: bool) -> Source:
    """A data frame, an Arrow table, a dict of columns, an array, or rows."""
    library = type(data).__module__.partition(".")[0]
    if library in ("dask", "polars") and not hasattr(data, "__arrow_c_stream__"):
        return table_source(
            data.compute() if library == "dask" else data.collect(), options, vertices
        )
    names: Sequence[Any] = []
    declared = False
    if library == "pandas" and hasattr(data, "columns"):
        names, columns = data.columns, [data.iloc[:, at] for at in range(data.shape[1])]
    elif hasattr(data, "__arrow_c_stream__") and hasattr(data, "schema"):
        table = pa.RecordBatchReader.from_stream(data).read_all()
        names, columns = table.column_names, table.columns
    elif isinstance(data, Mapping):
        names, columns = list(data), list(data.values())
    elif isinstance(data, np.ndarray) and data.dtype.names:
        names, columns = data.dtype.names, [data[name] for name in data.dtype.names]
    elif isinstance(data, np.ndarray) and data.ndim == 2:
        if data.shape[0] <= data.shape[1] > 3:
            raise InputError(
                f"an array of shape {data.shape} is not a row for each edge; transpose it, or pass"
                " an adjacency matrix as scipy.sparse.csr_array(matrix)"
            )
        columns = list(np.asarray(data).T)
    else:
        columns = _transposed(data)
        declared = len(columns) == 3  # NetworkX's weighted edges
    names = [str(name) for name in names]
    kinds = [holds(column) if hasattr(column, "__len__") else "" for column in columns]
    chosen = _choose("the table", "in memory", names, kinds, options, vertices, declared)
    used = {at: _array(columns[at], at in chosen["fields"].ids) for at in chosen["fields"].used}
    if len(sizes := {len(column) for column in used.values()}) > 1:
        raise InputError("the table's columns differ in length")
    return TableSource(size=sizes.pop(), columns=used, **chosen)


def _choose(
    name: str, form: str, names: list[str], kinds: list[str], options: ReadOptions,
    vertices: bool, declared: bool = False,
) -> dict[str, Any]:  # fmt: skip
    width = len(kinds)
    if vertices:
        fields = vertex_fields(names, width)
    else:
        numbered = width > 2 and names[:1] in ([""], ["Unnamed: 0"])  # as pandas saves its index
        fields = edge_fields(names, width, options, [0] if numbered else [], declared, kinds)
    origin = Origin(name, form, **fields.labels)  # type: ignore[arg-type]
    demands = {"finite": options.finite, "nonnegative": options.nonnegative}
    return {"origin": origin, "fields": fields, **demands}


def _read(source: Source, columns: dict[int, Any], attempt: Attempt) -> Rows:
    columns = {at: whole(c) if hasattr(c, "chunks") else c for at, c in columns.items()}
    rows, faults = source.convert(columns, attempt)
    rows.lines = rows.span = len(rows) + len(faults)
    for row, cause in sorted(faults.items()):
        cells = (c[row] if isinstance(c, np.ndarray) else c[row].as_py() for c in columns.values())
        text = "\t".join("" if cell is None else str(cell) for cell in cells)
        rows.bad.append(BadRow(row, cause, text.encode()))
    return rows


@contextmanager
def _column_file(file: File, form: str, footer: Any = None) -> Iterator[Any]:
    if file.codec:
        raise InputError(f"{file.name}: unpack this {form} file first; it needs no {file.codec}")
    try:
        if form == "Parquet":
            with pa.OSFile(file.path) as stream:
                yield pq.ParquetFile(stream, metadata=footer, pre_buffer=False)
        else:
            with pa.memory_map(file.path) as stream:
                is_file = stream.read_at(6, 0) == b"ARROW1"
                yield pa.ipc.open_file(stream) if is_file else _Stream(pa.ipc.open_stream(stream))
    except (pa.ArrowException, OSError) as error:
        raise InputError(f"{file.name}: not a readable {form} file ({error})") from None


class _Stream:
    """An Arrow stream, which has no index of its batches, as a file of one."""

    num_record_batches = 1

    def __init__(self, reader: Any) -> None:
        self.table = reader.read_all()
        self.schema = reader.schema

    def get_batch(self, at: int) -> Any:
        return self.table


def _transposed(data: Any) -> list[Sequence[Any]]:
    if not isinstance(data, Iterable) or isinstance(data, bytes) or hasattr(data, "read"):
        raise InputError(f"cannot read a graph from {type(data).__name__}; give a path or a table")
    rows = list(data)
    for at, row in enumerate(rows):
        if not isinstance(row, tuple | list | np.ndarray) or len(row) != len(rows[0]):
            raise InputError(
                f"row {at + 1}: expected a pair or a triple like the rest, got {row!r}"
            )
    columns = [[row[at] for row in rows] for at in range(len(rows[0]) if rows else 2)]
    if len(columns) == 3 and all(isinstance(cell, Mapping) for cell in columns[2]):
        attributes = columns.pop()  # from NetworkX's edges(data=True)
        if any("weight" in each for each in attributes):
            columns.append([each.get("weight", 1.0) for each in attributes])
    return list(columns)


def _array(column: Any, is_id: bool) -> Any:
    """An Arrow array, or an array of objects for what Arrow would change or cannot hold."""
    library = type(column).__module__.partition(".")[0]
    if library == "pyarrow":
        return column
    if library == "pandas":
        numpy = isinstance(column.dtype, np.dtype)
        if column.dtype.kind in "iufb" and numpy:
            column = column.to_numpy()
        elif not numpy and getattr(column.dtype, "categories", column[:0]).dtype != object:
            return pa.array(column)
        else:
            column = np.where(column.isna(), None, column.astype(object))
    if isinstance(column, np.ndarray) and column.ndim == 1 and column.dtype.kind in "iuf":
        return arrow.from_numpy(column.astype(column.dtype.newbyteorder("="), copy=False))
    if isinstance(column, str) or not isinstance(column, Iterable):
        raise InputError(f"expected a column of values, got {column!r}")
    cells = column.tolist() if isinstance(column, np.ndarray) else list(column)
    if not is_id:
        return objects(cells)
    # Gaps must not change the type of the other ids, since their rows may be set aside.
    present = np.array([cell is not None and cell == cell for cell in cells], bool)
    if present.all():
        ids = Ids(cells)
    else:
        known = Ids([cell for cell, here in zip(cells, present, strict=True) if here] or [0])
        ids = known.take(np.where(present, np.cumsum(present) - 1, -1))
    return ids.to_numpy() if ids.kind == "object" else ids.to_arrow()
