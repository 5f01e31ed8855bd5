"""State that vertices start with, from a table, a file or an earlier result."""

import logging
from typing import Any

import numpy as np

from .. import datasets
from ..errors import InputError
from ..gas.fields import Field
from ..graph import Ids
from .holding import Holding
from .result import Result

log = logging.getLogger("gasworks")


def _table(initial: Any, state: dict[str, Field], graph: Holding) -> tuple[Any, dict[str, Any]]:
    """The rows' indices (None: all vertices, in order), and the columns."""
    if isinstance(initial, dict) and initial and initial.keys() <= state.keys():
        if any(
            np.ndim(column) == 0 or len(column) != graph.outline.n for column in initial.values()
        ):
            raise InputError("without an id column, initial state needs a value for every vertex")
        return None, initial
    if isinstance(initial, Result):
        (_, ids), *columns = initial.table.items()
        return graph.find(ids), dict(columns)
    ids, table = datasets.read_vertex_table(initial)
    return graph.find(ids), table


def _values(name: str, field: Field, column: Any, graph: Holding) -> np.ndarray:
    if field.is_vertex:
        ids = column if isinstance(column, Ids) else Ids(column)
        return graph.find(ids)
    given = column.to_numpy() if isinstance(column, Ids) else np.asarray(column)
    try:
        given = np.array(given.tolist()) if given.dtype == object else given
        with np.errstate(invalid="ignore"):
            values = given.astype(field.default.dtype)
        exact = values.dtype.kind == "f" or given.dtype.kind not in "iuf" or (values == given).all()
        if exact and values.shape[1:] == field.default.shape:
            return values
    except (TypeError, ValueError):
        pass
    raise InputError(f"the initial values of {name} do not fit that field ({field.default.dtype})")


def initial_state(initial: Any, state: dict[str, Field], graph: Holding) -> dict[str, Any]:
    """For each field that the input has a column for: vertex indices, and their values."""
    if initial is None:
        return {}
    indices, table = _table(initial, state, graph)
    public = [name for name in state if name[0] != "_"]
    if len(table) == 1 and len(public) == 1 and not table.keys() & state.keys():
        table = dict(zip(public, table.values(), strict=True))
    if not table.keys() & state.keys():
        raise InputError(f"the initial state has none of the program's fields: {', '.join(public)}")
    known: Any = slice(None)
    if indices is not None:
        known = indices >= 0
        if not known.all():
            log.warning("%d ids of the initial state are not in the graph", (~known).sum())
        indices = indices[known]
    return {
        name: (indices, _values(name, state[name], column, graph)[known])
        for name, column in table.items()
        if name in state
    }
