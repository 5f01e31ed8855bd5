"""Delimited text as a source of rows, a block of lines at a time."""

import os
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from itertools import zip_longest
from typing import Any

import numpy as np
lazy import pyarrow as pa
lazy from pyarrow import csv

from gasworks.datasets import exports, tidy
from gasworks.datasets.cells import INTEGER, NUMBER, TEXT, read_cells
from gasworks.datasets.columns import edge_fields, holds, vertex_fields
from gasworks.datasets.files import File
from gasworks.datasets.layout import LONG_LINE, Layout, text_fault
from gasworks.datasets.limits import MAX_LINE
from gasworks.datasets.notation import Notation
from gasworks.datasets.options import SEPARATORS, ReadOptions
from gasworks.datasets.rows import Attempt, BadRow, Retry, Rows, Source
from gasworks.errors import InputError
from gasworks.graph import Origin

BLOCK_BYTES = 1 << 21  # small enough to stay in the cache, and large beside Python's work for each

_LINE_END = re.compile(rb"\r\n|\n|\r(?=.)", re.S)


def text_source(file: File, layout: Layout, options: ReadOptions, vertices: bool) -> TextSource:
    """Choose the columns of a file whose layout is known."""
    if vertices:
        fields = vertex_fields(layout.names, layout.width, layout.unused)
    else:
        kinds = [holds(column) for column in zip_longest(*layout.sample[:10], fillvalue="")]
        declared = bool(layout.shape)
        fields = edge_fields(layout.names, layout.width, options, layout.unused, declared, kinds)
    fields.notices[:0] = layout.notices
    cells = [row[at] for row in layout.sample for at in fields.numbers.values() if at < len(row)]
    names = {separator: name for name, separator in SEPARATORS.items()}
    origin = Origin(
        file.name,
        ", ".join(filter(None, [layout.format, file.codec, file.encoding])),
        names.get(layout.separator, repr(layout.separator)),
        None if layout.shape else bool(layout.header),
        **fields.labels,  # type: ignore[arg-type]
    )
    return TextSource(
        origin,
        fields,
        file.size,
        finite=options.finite,
        nonnegative=options.nonnegative,
        undirected=layout.undirected,
        shape=layout.shape,
        rows=layout.rows,
        notation=Notation.of(cells, layout.separator),
        file=file,
        layout=replace(layout, sample=[]),
    )


@dataclass(kw_only=True)
class TextSource(Source):
    """Rows of a text file. Its `size` is in bytes."""

    file: File
    layout: Layout

    unit = "line"
    typed = False

    def batches(self, start: int, stop: int, attempt: Attempt) -> Iterator[Callable[[], Rows]]:
        if start == 0:
            yield lambda: Rows(lines=self.layout.lines)
        if self.file.plain and attempt.split:
            for at in range(max(start, self.layout.start), stop, BLOCK_BYTES):
                yield partial(self._read_range, at, min(at + BLOCK_BYTES, stop), attempt)
        elif start == 0:
            yield from self._stream(attempt)

    def _read_range(self, start: int, stop: int, attempt: Attempt) -> Rows:
        with open(self.file.path, "rb", buffering=0) as stream:
            first = self._line_start(stream.fileno(), start, stop)
            if first >= stop:
                return Rows(span=stop - start)
            last = self._line_start(stream.fileno(), stop, stop + MAX_LINE + 2)
            block = tidy.Block(last - first)
            stream.seek(first)
            if stream.readinto(block.text.data) != len(block.text):
                raise InputError(f"{self.file.name} changed while it was read")
        return self._read(block, last == self.size, attempt, stop - start)

    def _line_start(self, descriptor: int, at: int, limit: int) -> int:
        """Where the first line begins at or after `at`, looking no further than `limit`."""
        if at <= self.layout.start:
            return self.layout.start
        limit, step = min(limit, self.size), 256
        while at < limit:
            if end := _LINE_END.search(os.pread(descriptor, step + 1, at - 1)):
                return at - 1 + end.end()
            at, step = at + step, 2 * step
        return limit

    def _stream(self, attempt: Attempt) -> Iterator[Callable[[], Rows]]:
        with self.file.open() as stream:
            stream.read(self.layout.start)
            rest, final = b"", False
            while not final:
                text = rest + (new := stream.read(max(BLOCK_BYTES, len(rest))))
                cut = max(text.rfind(b"\n"), text.rfind(b"\r", 0, -1)) + 1
                final = not new
                cut = len(text) if final or len(text) - cut > MAX_LINE else cut
                block, closed = tidy.Block.of(text[:cut]), final or not attempt.split
                if not (final or attempt.split or len(rest) > MAX_LINE):
                    rows = tidy.tidy(block, self.layout, self.fields, False).rows
                    if len(rows) and rows[-1, 0] == tidy.OPEN_QUOTE:
                        cut = rows[-1, 2]
                        block = tidy.Block.of(text[:cut])
                rest = text[cut:]
                if cut:
                    yield partial(self._read, block, closed, attempt, int(cut))

    def _read(self, block: tidy.Block, final: bool, attempt: Attempt, span: int) -> Rows:
        if fault := _long_line(block):
            return Rows(bad=[BadRow(*fault)])
        if self.layout.noise:
            block = tidy.Block.of(exports.blank_out(self.layout.noise, block.text.tobytes()))
        columns = self._cut(block, False, attempt, surveyed=False)
        if not columns:
            flags = tidy.survey(block, self.layout)
            if flags & tidy.NOT_ASCII and (fault := text_fault(block.text.tobytes())):
                return Rows(bad=[BadRow(*fault)])
            if not flags & tidy.UNTIDY:
                columns = self._columns(block, False, attempt, flags)
        rows, faults = self.convert(columns, attempt) if columns else (Rows(), {})
        rows.lines = len(rows)
        if faults or not columns:  # only tidying knows the line of each row
            rows = self._read_untidy(block, final, attempt)
        rows.span = span
        return rows

    def _read_untidy(self, block: tidy.Block, final: bool, attempt: Attempt) -> Rows:
        tidied = tidy.tidy(block, self.layout, self.fields, final)
        states = tidied.rows[:, 0]
        if len(states) and states[-1] == tidy.OPEN_QUOTE:
            raise Retry(attempt._replace(split=False))
        rows, causes = Rows(), {}
        if len(tidied.text):
            clean = tidy.Block.of(tidied.text)
            flags = tidy.survey(clean, Layout("\t", 0))
            rows, faults = self.convert(self._columns(clean, True, attempt, flags), attempt)
            good = np.flatnonzero(states == tidy.GOOD) if faults else states
            causes = {int(good[row]): cause for row, cause in faults.items()}
        for row in np.flatnonzero(states).tolist():
            if states[row] == tidy.REPEATED_HEADER:
                rows.headers += 1
            else:
                causes[row] = self._cause(states[row])
        for row, cause in sorted(causes.items()):
            _, line, start, end = tidied.rows[row].tolist()
            text = block.text[start:end].tobytes()
            if not re.fullmatch(exports.FRAME.encode(), text):  # a footer, far below the head
                rows.bad.append(BadRow(line, cause, text))
        rows.lines = tidied.lines
        return rows

    def _cause(self, state: int) -> str:
        if state == tidy.BAD_QUOTE:
            return "a quote is not closed"
        apart = f"(cells are separated by {self.origin.separator})"
        if state == tidy.TOO_MANY:
            return f"the row has more cells than the first row's {self.layout.width} {apart}"
        return f"{'an id' if state == tidy.NO_ID else 'a weight'} is missing {apart}"

    def _columns(
        self, block: tidy.Block, tidied: bool, attempt: Attempt, flags: int
    ) -> dict[int, Any]:
        """The used columns of a surveyed block, by the fastest way that can read them."""
        escaped = tidied and (block.text == ord("\\")).any()
        return (
            ({} if escaped else self._cut(block, tidied, attempt, surveyed=True))
            or self._parse(block.text, tidied, attempt, not flags & tidy.FALSE_INTEGERS)
            or self._parse(block.text, tidied)
        )

    def _cut(
        self, block: tidy.Block, tidied: bool, attempt: Attempt, surveyed: bool
    ) -> dict[int, Any]:
        """The columns by position, if the short cut can read them. Numbers need no survey."""
        fields = self.fields
        places = fields.used if tidied else range(self.layout.width)
        roles = dict.fromkeys(places, TEXT if surveyed else NUMBER)
        roles |= dict.fromkeys(fields.numbers.values(), NUMBER)
        for at, kind in zip(fields.ids, attempt.kinds, strict=True):
            roles[at] = TEXT if kind == "text" else INTEGER
        # Only the loader's numbering takes text as spans, and only from a column with one use.
        special = fields.texts or len(fields.ids) < 2 or {*fields.ids} & {*fields.numbers.values()}
        if (
            (TEXT in roles.values() and not surveyed)
            or special
            or (self.shape and "text" in attempt.kinds)
        ):
            return {}
        separator = "\t" if tidied else self.layout.separator
        columns = read_cells(block, separator, self.notation.decimal, list(roles.values()))
        return dict(zip(places, columns, strict=False))

    def _parse(
        self, text: np.ndarray, tidied: bool, attempt: Attempt | None = None, integers: bool = False
    ) -> dict[int, Any]:
        """The used columns by position: typed for an `attempt`, or text. Empty if that fails."""
        fields, used = self.fields, self.fields.used
        types = dict.fromkeys(used, "string")
        if attempt:
            types |= dict.fromkeys(fields.numbers.values(), "double")
            for at, kind in zip(fields.ids, attempt.kinds, strict=True):
                types[at] = kind if integers and "int" in kind else "string"
        names = [str(at) for at in (used if tidied else range(self.layout.width))]
        try:
            table = csv.read_csv(
                pa.BufferReader(pa.py_buffer(text)),
                csv.ReadOptions(use_threads=False, block_size=len(text) + 1, column_names=names),
                csv.ParseOptions(
                    delimiter="\t" if tidied else self.layout.separator,
                    quote_char=False,
                    escape_char="\\" if tidied else False,
                    newlines_in_values=tidied,
                ),
                csv.ConvertOptions(
                    column_types={str(at): name for at, name in types.items()},
                    include_columns=[str(at) for at in used],
                    null_values=[],
                    check_utf8=False,
                    decimal_point=self.notation.decimal,
                ),
            )
        except pa.ArrowInvalid:
            if tidied and not attempt:
                raise
            return {}
        return {at: whole(column) for at, column in zip(used, table.columns, strict=True)}


def whole(column: Any) -> Any:
    """A chunked Arrow array as one array, without a copy if it has one chunk."""
    return column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()


def _long_line(block: tidy.Block) -> tuple[int, str] | None:
    if len(block.text) <= MAX_LINE:
        return None
    lines = enumerate(block.text.tobytes().splitlines())
    return next(((at, LONG_LINE) for at, line in lines if len(line) > MAX_LINE), None)
