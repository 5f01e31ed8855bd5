"""Tables of vertices: node lists, labels, personalisation and initial state."""

import logging
from collections.abc import Iterable, Mapping
from contextlib import ExitStack, suppress
from typing import Any

import numpy as np

from gasworks.datasets.files import paths_of, splittable
from gasworks.datasets.inputs import open_input
from gasworks.datasets.notation import Notation
from gasworks.datasets.options import ReadOptions
from gasworks.datasets.rows import KINDS, Attempt, Retry, Rows, Source, cells_of, narrowest
from gasworks.datasets.scan import Account, tasks
from gasworks.errors import InputError
from gasworks.graph import Graph, Ids
from gasworks.graph.ids import objects

log = logging.getLogger("gasworks.datasets")


def read_vertex_table(
    data: Any, *, exact: bool = False, **options: Any
) -> tuple[Ids, dict[str, np.ndarray]]:
    """The ids in the first column of a file or table, in its order, and its other columns by name.

    Columns without a header are named "2", "3", ... One that holds only numbers is numeric; with
    `exact`, only if they are plain integers, so that labels such as 007 stay as written. A dict or
    a pandas Series maps ids to values, which make the column "value", or to dicts of them.

    >>> ids, columns = read_vertex_table({"ann": 0.75, "bob": 0.25})
    >>> ids.to_list(), columns
    (['ann', 'bob'], {'value': array([0.75, 0.25])})
    """
    if isinstance(data, Mapping) or (hasattr(data, "items") and not hasattr(data, "columns")):
        pairs = list(data.items())
        rows = [value if isinstance(value, Mapping) else {"value": value} for _, value in pairs]
        names = dict.fromkeys(name for row in rows for name in row)
        columns = {str(name): _typed([row.get(name) for row in rows], False) for name in names}
        return Ids([key for key, _ in pairs]), columns
    ids, batches, typed = _read(data, ReadOptions.of(options), False)
    # A label needs a second column, so here "ann red" is not one name.
    if exact and len(ids) and splittable(data) and not any(rows.values for rows in batches):
        ids, batches, typed = _read(data, ReadOptions.of({"separator": "blanks"} | options), False)
    names = dict.fromkeys(name for rows in batches for name in rows.values)
    if any(rows.values.keys() != names.keys() for rows in batches):
        raise InputError("the files of vertices differ in their columns")
    cells = {
        name: [cell for rows in batches for cell in cells_of(rows.values[name])] for name in names
    }
    return ids, {name: _typed(column, not typed, exact) for name, column in cells.items()}


def read_vertex_ids(data: Any, options: ReadOptions) -> Ids:
    """The ids for the option `vertices`. Of the edges' options, only the encoding applies."""
    if isinstance(data, Ids):
        return data
    # A list of strings is ids here, not paths, and a tuple in it is an id, not a row.
    table = isinstance(data, str) or hasattr(data, "columns") or np.ndim(getattr(data, "T", 0)) == 2
    if isinstance(data, Iterable) and not table:
        return Ids(data if hasattr(data, "type") else list(data))
    return _read(data, ReadOptions(encoding=options.encoding, ids=options.ids), True)[0]


def _read(data: Any, options: ReadOptions, only_ids: bool) -> tuple[Ids, list[Rows], bool]:
    flat = isinstance(data, np.ndarray) and data.ndim == 1 and not data.dtype.names
    if flat or (isinstance(data, list | range) and not paths_of(data) and np.ndim(data[:1]) == 1):
        return Ids(data), [], True
    with ExitStack() as cleanup:
        sources = open_input(data, options, cleanup, vertices=True)
        if isinstance(sources, Graph):
            return sources.ids, [], True
        for source in sources if only_ids else ():
            source.fields.texts.clear()
        attempt = Attempt(("text" if options.ids == "text" else KINDS[1],))
        while True:
            try:
                batches = _batches(sources, attempt)
                break
            except Retry as retry:
                attempt = retry.args[0]
    for notice in sources[0].fields.notices:
        log.warning("%s: %s", sources[0].origin.name, notice)
    ids = Ids.concat([Ids(rows.ids[0]) for rows in batches])
    return ids, batches, sources[0].typed


def _batches(sources: list[Source], attempt: Attempt) -> list[Rows]:
    account, batches = Account(), []
    for at, task in tasks(sources, slice(0, sum(source.size for source in sources)), attempt):
        rows = task()
        if not account.enter(at, rows, divert=False):
            raise InputError(sources[at].locate(account.lines[at], rows.bad[0]))
        batches += [rows] if len(rows) else []
    return batches


def _typed(cells: list[Any], written: bool, exact: bool = False) -> np.ndarray:
    """A numeric array if every cell is a number (or is `written` as one), or else objects."""
    if written:
        kind, integers = narrowest(Ids(cells).values, "int64", typed=False)
        if kind != "text":
            return integers
        if not exact:
            with suppress(ValueError):
                return np.array(list(map(Notation.of(cells[:100], "\t").read, cells)))
    else:
        with suppress(ValueError):
            if (array := np.array(cells)).dtype.kind in "biuf":
                return array
    return objects(cells)
