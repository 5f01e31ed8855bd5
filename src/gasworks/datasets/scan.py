"""One worker's pass over its share of the rows."""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from itertools import islice
from typing import Any

import numpy as np

from gasworks import native
from gasworks.datasets.columns import DIRECTION, WEIGHT
from gasworks.datasets.limits import memory_needed, require_memory, require_size
from gasworks.datasets.numbering import Numbering
from gasworks.datasets.rows import Attempt, BadRow, Retry, Rows, Source
from gasworks.errors import InputError

Task = tuple[int, Callable[[], Rows]]  # with the position of its source


@dataclass
class Account:
    """What a worker met. Lines count from the start of its own share of each source."""

    lines: Counter[int] = field(default_factory=Counter)
    rows: Counter[int] = field(default_factory=Counter)
    bad: list[tuple[int, BadRow]] = field(default_factory=list)
    headers: int = 0
    stop: Retry | InputError | tuple[int, BadRow] | None = None  # what ended the pass early

    def enter(self, source: int, rows: Rows, divert: bool) -> bool:
        """Take note of a batch. False if it has a bad row that stops the work."""
        for row in rows.bad:
            entry = source, row._replace(line=self.lines[source] + row.line)
            if not divert or row.text is None:
                self.stop = entry
                return False
            self.bad.append(entry)
        self.lines[source] += rows.lines
        self.rows[source] += len(rows) + len(rows.bad)
        self.headers += rows.headers
        return True


def tasks(sources: list[Source], part: slice, attempt: Attempt) -> Iterator[Task]:
    """The tasks that read a `part` of the sources, laid end to end."""
    first = 0
    for at, source in enumerate(sources):
        start, stop = max(part.start - first, 0), min(part.stop - first, source.size)
        if start < stop:
            yield from ((at, task) for task in source.batches(start, stop, attempt))
        first += source.size


class Scan:
    """Reads edges into growing columns, with codes for their ids."""

    def __init__(self, name: str, fields: list[str], attempt: Attempt, apart: bool) -> None:
        self.name = name
        self.account = Account()
        self.spaces = [Numbering(kind) for kind in attempt.kinds[: 2 if apart else 1]]
        self.ends = [np.empty(0, np.int32), np.empty(0, np.int32)]
        self.values = {key: np.empty(0, bool if key == DIRECTION else float) for key in fields}
        self.rows = 0

    def run(self, todo: Iterator[Task], size: int, divert: bool) -> None:
        """Do the tasks, which cover `size` of their sources. The account says if they failed."""
        # Once it has freed an array this large, glibc keeps the memory of smaller ones for reuse.
        # Otherwise each block's arrays are mapped afresh, which takes as long as parsing them.
        np.empty(31 << 20, np.uint8)
        done, step = 0, 2  # few at first: that is where wrong assumptions show
        try:
            while batch := list(islice(todo, step)):
                copies = []
                for (source, _), read in zip(batch, native.each(self._read, batch), strict=True):
                    if isinstance(read, Exception):
                        raise read
                    rows, finishers = read
                    if not self.account.enter(source, rows, divert):
                        return
                    done += rows.span
                    if finishers:
                        ends = [end for finish in finishers for end in finish()]
                        copies.append((self.rows, [*ends, *map(rows.values.get, self.values)]))
                        self.rows += len(ends[0])
                self._reserve(self.rows * max(size, done) // max(done, 1))
                native.each(self._copy, copies)
                step = min(2 * step, 8 * native.threads())
        except (Retry, InputError) as stop:
            self.account.stop = stop
        else:
            self._resize(self.rows)

    def _read(self, task: Task) -> Any:
        try:
            rows = task[1]()
        except (Retry, InputError) as stop:  # held back, because an earlier batch comes first
            return stop
        if not len(rows):
            return rows, []
        parts = [rows.ids] if len(self.spaces) == 1 else [[column] for column in rows.ids]
        finishers = [space.code(part) for space, part in zip(self.spaces, parts, strict=True)]
        rows.ids = [range(len(rows))]  # the text is no longer needed
        return rows, finishers

    def _copy(self, batch: tuple[int, list[Any]]) -> None:
        at, parts = batch
        for column, part in zip([*self.ends, *self.values.values()], parts, strict=True):
            column[at : at + len(part)] = part

    def _reserve(self, expected: int) -> None:
        vertices = sum(space.count for space in self.spaces)
        require_size(vertices, self.rows, self.name)
        held = len(self.ends[0])
        if self.rows <= held:
            return
        weighted = WEIGHT in self.values
        in_use = held * (16 if weighted else 8)
        what = f"{self.name}, with about {expected:,} edges,"
        require_memory(memory_needed(vertices, expected, weighted), what, in_use)
        if held:
            self._resize(max(expected, self.rows + self.rows // 8))
            return
        size = expected + expected // 8  # pages that are never written cost nothing
        self.ends = [np.empty(size, np.int32) for _ in self.ends]
        self.values = {key: np.empty(size, column.dtype) for key, column in self.values.items()}

    def _resize(self, size: int) -> None:
        for column in [*self.ends, *self.values.values()]:
            column.resize(size, refcheck=False)  # remaps pages; a copy would double the peak
