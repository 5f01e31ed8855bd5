"""The table that a run gives."""

import html
import os
import time
from dataclasses import dataclass, field, replace
from typing import Any, BinaryIO

import numpy as np
lazy import dask.dataframe as dd
lazy import pandas
lazy import polars

from .. import datasets
from ..errors import InputError
from ..graph import Ids
from ..text import printable
from . import parts
from .report import Report

SHOWN = 10


@dataclass(repr=False, eq=False)
class Result:
    """Columns of equal length. The first holds ids, and `result[name]` is a NumPy array.

    >>> import gasworks as gw
    >>> result = gw.pagerank([("a", "b")])
    >>> result.columns, result.ids.tolist(), result["rank"].round(3).tolist()
    (['id', 'rank'], ['a', 'b'], [0.351, 0.649])
    """

    table: dict[str, Any]  # arrays, and `Ids` for the columns that name vertices
    report: Report
    order: str | None = None  # the column that `top` sorts by; by default the first of numbers
    descending: bool = True
    edges: dict[str, np.ndarray] = field(default_factory=dict)  # `class Edge`, in input order
    program: Any = None  # with its parameters and aggregators as the run left them

    @property
    def columns(self) -> list[str]:
        return list(self.table)

    @property
    def ids(self) -> np.ndarray:
        return self[self.columns[0]]

    def __len__(self) -> int:
        return len(self.table[self.columns[0]])

    def __getitem__(self, name: str) -> np.ndarray:
        if name not in self.table:
            raise KeyError(f"no column {name!r}; the result has {', '.join(self.table)}")
        column = self.table[name]
        array: np.ndarray = column.to_numpy() if isinstance(column, Ids) else column
        return array

    def _list(self, name: str) -> list[Any]:
        column = self.table.get(name)
        values: list[Any] = column.to_list() if isinstance(column, Ids) else self[name].tolist()
        return values

    def to_dict(self, column: str | None = None) -> dict[Any, Any]:
        """`{id: value}`, by default for the first column after the ids."""
        values = self._list(column or self.columns[:2][-1])
        return dict(zip(self._list(self.columns[0]), values, strict=True))

    def to_arrow(self) -> Any:
        return datasets.to_arrow(self.table)

    def to_pandas(self) -> Any:
        columns = {name: self[name] for name in self.table}
        return pandas.DataFrame({k: list(v) if v.ndim > 1 else v for k, v in columns.items()})

    def to_polars(self) -> Any:
        return polars.from_arrow(self.to_arrow())

    def to_dask(self) -> Any:
        """A Dask DataFrame. After `collect=False` with a Dask client, it is on the cluster."""
        holding = parts.holding_of(self.table)
        if not (holding and hasattr(client := holding.options.client, "scatter")):
            return dd.from_pandas(self.to_pandas())
        sent, first = [], 0
        for table in parts.in_turn(holding, self.table):
            frame = replace(self, table=table).to_pandas()
            frame.index += first
            first += len(frame)
            sent.append(client.scatter(frame, hash=False))
        return dd.from_delayed(sent, meta=frame[:0].copy())

    def _order(self, by: str | None) -> str | None:
        numeric = (k for k, v in self.table.items() if isinstance(v, np.ndarray) and v.ndim == 1)
        return by or self.order or next(numeric, None)

    def best(self, k: int, by: str | None = None) -> Result:
        """The top k rows. Of equal rows the earlier comes first; infinities, then NaN, are last."""
        if k < 0:
            raise InputError(f"--top must be 0 or more; got {k}")
        rows, by = np.arange(len(self)), self._order(by)
        if by:
            keys = self[by]
            if keys.dtype.kind not in "biuf" or keys.ndim > 1:
                raise InputError(f"cannot order by {by}: it is not a column of single numbers")
            if self.descending:
                keys = -keys if keys.dtype.kind == "f" else ~keys
            if keys.dtype.kind == "f":
                keys = np.where(np.isinf(keys), np.inf, keys)
            if 0 < k < len(keys):
                rows = np.flatnonzero(~(keys > np.partition(keys, k - 1)[k - 1]))
            rows = rows[np.argsort(keys[rows], stable=True)]
        rows = rows[:k]
        table = {k: v.take(rows) if isinstance(v, Ids) else v[rows] for k, v in self.table.items()}
        return replace(self, table=table)

    def top(self, k: int = SHOWN, by: str | None = None) -> list[tuple[Any, Any]]:
        """The top k `(id, value)` pairs."""
        best, column = self.best(k, by), self._order(by) or self.columns[:2][-1]
        return list(zip(best._list(self.columns[0]), best._list(column), strict=True))

    def write(self, path: str | os.PathLike[str] | BinaryIO) -> None:
        """Write a .tsv, .csv or .parquet file, or a `folder/` of parts, whole or not at all."""
        started = time.perf_counter()
        write = parts.write_parts if datasets.names_folder(path) else datasets.write_table
        write(self.table, path)
        for phase in ("write", "total"):
            self.report.seconds[phase] += time.perf_counter() - started

    def cells(self, k: int = SHOWN) -> list[list[str]]:
        """The header and the top rows, as text."""
        best = self.best(k)
        rows = zip(*(best._list(name) for name in self.table), strict=True)
        return [[printable(cell) for cell in row] for row in (self.table, *rows)]

    def _caption(self) -> str:
        return f"top {SHOWN} of {len(self):,} rows" if len(self) > SHOWN else f"{len(self)} rows"

    def __repr__(self) -> str:
        rows = self.cells()
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        lines = ["  ".join(map(str.ljust, row, widths, strict=True)).rstrip() for row in rows]
        return "\n".join([*lines, f"({self._caption()})"])

    def _repr_html_(self) -> str:
        def line(row: list[str], tag: str) -> str:
            return "<tr>" + "".join(f"<{tag}>{html.escape(cell)}</{tag}>" for cell in row) + "</tr>"

        header, *rows = self.cells()
        body = "".join(line(row, "td") for row in rows)
        # The class keeps a notebook from typesetting an id such as $x$.
        start = '<table class="tex2jax_ignore mathjax_ignore">'
        return f"{start}<thead>{line(header, 'th')}</thead>{body}</table><p>{self._caption()}</p>"
