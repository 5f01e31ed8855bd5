"""State that vertices start with, from a table, a file or an earlier result."""

import logging
from contextlib import suppress
from itertools import compress, count, takewhile
from typing import Any

import numpy as np

from ..errors import InputError
from ..gas.fields import Field
from ..graph import Ids
from ..text import printable
from .holding import Holding
from .result import Result

log = logging.getLogger("gasworks")
_TRUTH = {"true": True, "false": False}


def _table(initial: Any, state: dict[str, Field], graph: Holding) -> tuple[Any, dict[str, Any]]:
    """The rows' indices (None: all vertices, in order), and the columns."""
    if isinstance(initial, dict | frozendict) and initial and initial.keys() <= state.keys():
        if any(
            np.ndim(column) == 0 or len(column) != graph.outline.n for column in initial.values()
        ):
            raise InputError("without an id column, initial state needs a value for every vertex")
        return None, dict(initial)
    if isinstance(initial, Result):
        (_, ids), *columns = initial.table.items()
        return graph.find(ids), dict(columns)
    ids, table = graph.read_table(initial)
    return graph.find(ids), table


def _with_vectors(table: dict[str, Any], state: dict[str, Field]) -> dict[str, Any]:
    """A text file holds a vector in the columns `name_0`, `name_1` and so on."""
    vectors = {}
    for name, field in state.items():
        parts = list(takewhile(table.__contains__, (f"{name}_{k}" for k in count())))
        if field.default.ndim and parts:
            vectors[name] = np.column_stack([table[part] for part in parts])
    return vectors | table


def _indices(column: Any, graph: Holding) -> np.ndarray:
    """For a gw.Vertex field, where an empty cell is no vertex."""
    cells = column.to_list() if isinstance(column, Ids) else np.asarray(column).tolist()
    # A table with gaps in a column of integers holds them as floats, and the gaps as NaN.
    cells = [int(cell) if type(cell) is float and cell.is_integer() else cell for cell in cells]
    given = np.array([cell is not None and cell == cell and cell != "" for cell in cells], bool)
    indices = np.full(len(cells), -1)
    indices[given] = graph.locate(list(compress(cells, given)))
    return indices


def _values(name: str, field: Field, column: Any, graph: Holding) -> np.ndarray:
    if field.is_vertex:
        return _indices(column, graph)
    given = column.to_numpy() if isinstance(column, Ids) else np.asarray(column)
    if (values := _fitted(given, field)) is not None:
        return values
    dtype, shape = field.default.dtype, field.default.shape
    holds = f"{shape[0]} of {dtype}" if shape else dtype
    rows = (given[at : at + 1] for at in range(len(given)))
    wrong = next((row for row in rows if _fitted(row, field) is None), given[:1]).tolist()
    raise InputError(
        f"the initial values of {name} do not fit that field, which holds {holds}:"
        f" one is {printable(wrong[0] if wrong else None)!r}"
    )


def _fitted(given: np.ndarray, field: Field) -> np.ndarray | None:
    dtype, shape = field.default.dtype, field.default.shape
    with suppress(TypeError, ValueError, OverflowError, KeyError):
        given = np.array(given.tolist()) if given.dtype == object else given
        if given.dtype.kind == "U" and dtype.kind == "b":
            given = np.array([_TRUTH[cell.lower()] for cell in given.tolist()])
        with np.errstate(invalid="ignore"):
            values = given.astype(dtype)
        exact = dtype.kind == "f" or given.dtype.kind == "U" or (values == given).all()
        if exact and values.shape[1:] == shape:
            return values
    return None


def initial_state(initial: Any, state: dict[str, Field], graph: Holding) -> dict[str, Any]:
    """For each field that the input has a column for: vertex indices, and their values."""
    if initial is None:
        return {}
    indices, table = _table(initial, state, graph)
    spelt = {name.casefold(): name for name in state if name not in table}
    table = {k if k in state else spelt.get(k.casefold(), k): v for k, v in table.items()}
    table = _with_vectors(table, state)
    public = [name for name in state if name[0] != "_"]
    if len(table) == 1 and len(public) == 1 and not table.keys() & state.keys():
        table = dict(zip(public, table.values(), strict=True))
    if not table.keys() & state.keys():
        raise InputError(f"the initial state has none of the program's fields: {', '.join(public)}")
    known: Any = slice(None)
    if indices is not None:
        known = indices >= 0
        if not known.all():
            log.warning("ids of the initial state that are not in the graph: %d", (~known).sum())
        indices = indices[known]
        for index in np.flatnonzero(np.bincount(indices) > 1)[:1]:
            twice = graph.ids.take([index]).to_list()[0]
            raise InputError(f"the initial state has more than one row for {twice!r}")
    return {
        name: (indices, _values(name, state[name], column, graph)[known])
        for name, column in table.items()
        if name in state
    }
