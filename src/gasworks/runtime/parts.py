"""Results whose ids stay on the workers, and leave them one part at a time."""

from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from .. import datasets
from ..graph import Ids
from ..graph.graph import share
from .worker import Worker
lazy from .holding import Holding

Table = dict[str, Any]


class HeldIds(Ids):
    """The ids at some indices. They are fetched only if someone looks at them."""

    def __init__(self, holding: Holding, indices: np.ndarray) -> None:
        self.holding, self.indices = holding, indices
        holding.lent.add(self)

    @cached_property
    def _fetched(self) -> Ids:
        fetched: Ids = _fetch(self.holding, {"": self})[""]
        return fetched

    values = property(lambda self: self._fetched.values)
    _null = property(lambda self: self._fetched._null)

    def __len__(self) -> int:
        return len(self.indices)

    def __getitem__(self, at: int | slice) -> Any:
        if isinstance(at, slice):
            return HeldIds(self.holding, self.indices[at])
        return super().__getitem__(at)

    def take(self, indices: Any) -> Ids:
        indices = np.asarray(indices, np.int32)
        return HeldIds(self.holding, np.where(indices < 0, -1, self.indices[indices]))


class _Wanted(NamedTuple):
    indices: np.ndarray


def holding_of(table: Table) -> Holding | None:
    return next((column.holding for column in table.values() if isinstance(column, HeldIds)), None)


def _look_up(worker: Worker, indices: np.ndarray) -> Ids:
    """All workers call this at once, each with the indices that it wants."""
    group, own, known = worker.group, worker.store.outline, indices.clip(min=0)
    owners = np.searchsorted(group.gather_all(own.first_id), known, "right") - 1
    asked = group.exchange([known[owners == peer] for peer in range(group.size)])
    found = Ids.concat(group.exchange([own.ids.take(each - own.first_id) for each in asked]))
    places = np.empty(len(indices), np.int64)
    places[owners.argsort(stable=True)] = np.arange(len(indices))
    return found.take(np.where(indices < 0, -1, places))


def _named(worker: Worker, table: Table) -> Table:
    return {
        name: _look_up(worker, column.indices) if isinstance(column, _Wanted) else column
        for name, column in table.items()
    }


def _write(worker: Worker, table: Table, path: Path | None) -> None:
    table = _named(worker, table)
    if path:
        datasets.write_table(table, path)


def _rows(table: Table, rows: slice) -> Table:
    return {
        name: _Wanted(column.indices[rows]) if isinstance(column, HeldIds) else column[rows]
        for name, column in table.items()
    }


def _shares(table: Table, workers: int) -> list[slice]:
    """An empty part would not know the type of its ids, so there may be fewer than workers."""
    rows = len(next(iter(table.values())))
    parts = min(workers, rows or 1)
    return [share(rows, part, parts) for part in range(parts)]


def _fetch(holding: Holding, table: Table, rows: slice = slice(None)) -> Table:
    others = [(_rows(table, slice(0)),)] * (holding.options.workers - 1)
    tables: list[Table] = holding.persist(
        lambda: holding.each(_named, [(_rows(table, rows),), *others])
    )
    return tables[0]


def in_turn(holding: Holding, table: Table) -> Iterator[Table]:
    """The table's parts, each fetched when it is wanted."""
    for rows in _shares(table, holding.options.workers):
        yield _fetch(holding, table, rows)


def write_parts(table: Table, path: Any) -> None:
    """Each worker that holds ids writes a part. If the ids are here, there is one part."""
    with datasets.whole_folder(path) as part:
        if (holding := holding_of(table)) is None:
            return datasets.write_table(table, part(0))
        shares = _shares(table, workers := holding.options.workers)
        jobs: list[Any] = [(_rows(table, rows), part(at)) for at, rows in enumerate(shares)]
        jobs += [(_rows(table, slice(0)), None)] * (workers - len(jobs))
        holding.persist(lambda: holding.each(_write, jobs))
