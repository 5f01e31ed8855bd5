"""Whether the first rows of a text file are a title, a header or data."""

import re
from collections import Counter

from gasworks.datasets import exports
from gasworks.datasets.columns import find_ends, find_usual
from gasworks.datasets.options import BLANKS, ReadOptions
from gasworks.datasets.sample import Row, are_numbers

TITLE_ROWS = 20
_ID_NAME = re.compile(r".*(?:[_: ](?i:id)|[a-z]I[dD])")  # person_id, personId
_FIGURES = re.compile(r"[-+]?[.,]?\d[-+\d.,:/ TZeE]*+")  # a number, a date or a time


def with_heading(rows: list[Row], written: str, separator: str) -> list[Row]:
    """The rows, with a mark on a header that shows itself by what is `written` around it."""
    first, *others = rows
    below = [row.cells for row in others]
    numbered = exports.numbers_rows(below)
    # R's write.table quotes the numbers of the rows, and leaves no cell for them in the header.
    short = separator in (BLANKS, "\t") and all(len(c) == len(first.cells) + 1 for c in below)
    if numbered and short and all(written[row.start] == '"' for row in rows):
        first = first._replace(cells=["", *first.cells])
    corner, *names = first.cells
    worded = bool(names) and all(name and not _FIGURES.fullmatch(name) for name in names)
    if not corner and below and all(cells[0] for cells in below):
        first = first._replace(heading=exports.numbers_columns(names) or (numbered and worded))
    elif below and len(first.cells) > 1 and exports.numbers_columns(first.cells):
        digits = any(re.search(r"\d", cell) for cells in below for cell in cells[:2])
        first = first._replace(heading=not digits)  # or else it may be an edge like the rest
    return [
        row._replace(heading=True)
        if exports.underlines(written, row.end, len(row.filled)) and not are_numbers(row.filled[:1])
        else row
        for row in [first, *others]
    ]


def find_header(
    head: str, rows: list[Row], options: ReadOptions, known: list[str], ends: int
) -> tuple[int, bool | None]:
    """The first row below any title, and whether it is a header (None: it could be either).

    `known` is the header of an earlier part, if there was one.
    """
    asked = [options.source, options.target, options.weight, *options.columns]
    asked_names = {c.casefold() for c in asked if isinstance(c, str) and not c.isdigit()} - {"none"}

    def is_named(row: Row) -> bool:
        names = {cell.strip("#% ").casefold() for cell in row.cells}
        if row.cells == known or (asked_names and asked_names <= names):
            return True
        if ends == 1:
            usual = find_usual(row.filled[:1], "vertex") == 0 or _ID_NAME.fullmatch(row.filled[0])
            return bool(usual or "label" in names - {row.filled[0].casefold()}) and not are_numbers(
                row.cells[-1:]
            )
        found = [*find_ends(row.cells), find_usual(row.cells, "rating")]
        return found.count(None) < 2 or find_usual(row.cells, "weight") not in (None, 0, 1)

    def recurs(k: int) -> bool:
        later = {cell for row in rows[k + 1 :] for cell in row.filled[:ends]}
        repeated = any(row.cells == rows[k].cells for row in rows[k + 1 :])
        return not repeated and not later.isdisjoint(rows[k].filled[:ends])

    def above_numbers(k: int, columns: range) -> bool:
        below = [row.cells for row in rows[k + 1 :] if row.cells != rows[k].cells]
        for at in columns:
            column = [cells[at] for cells in below if at < len(cells) and cells[at]]
            figures = list(map(bool, map(_FIGURES.fullmatch, column)))
            name = rows[k].cells[at]
            # One bad row further down must not turn the header into an edge.
            mostly = figures[:1] == [True] and 2 * sum(figures) >= len(figures)
            if name and not _FIGURES.fullmatch(name) and mostly:
                return True
        return False

    def is_header(k: int) -> bool:
        row = rows[k]
        if row.heading and len(row.filled) >= ends:
            return True
        if len(row.filled) < ends or any(map(_FIGURES.fullmatch, row.filled[:ends])):
            return False
        return is_named(row) or (above_numbers(k, range(len(row.cells))) and not recurs(k))

    def is_title(k: int, below: Row) -> bool:
        row = rows[k]
        if are_numbers(row.filled[:1]) and (len(row.filled) == 1 or are_numbers(row.filled[1:2])):
            return False
        apart = (
            not head[row.end : below.start].startswith(("#", "%")) and row.end < rows[k + 1].start
        )
        prose = " " in "".join(row.filled) and is_named(below)
        return len(row.filled) != len(below.filled) or apart or prose

    if options.header is False:
        return 0, False
    tops = [
        k for k in range(min(len(rows), TITLE_ROWS)) if all(is_title(j, rows[k]) for j in range(k))
    ]
    usual = Counter(len(row.cells) for row in reversed(rows)).most_common(1)[0][0]
    for test in (
        lambda k: is_named(rows[k]) and is_header(k) and len(rows[k].cells) == usual,
        lambda k: is_header(k) and len(rows[k].cells) == usual,
        is_header,
    ):
        if (top := next(filter(test, tops), None)) is not None:
            return top, True
    # Without a header that shows itself, only an empty line sets a title off from a short row.
    top = next((k for k in tops if len(rows[k].filled) >= ends), 0)
    if options.header:
        return top, True
    top = top if top and rows[top - 1].end < rows[top].start else 0
    ids = rows[top].filled[:ends]
    shapes = {re.sub(r"\d+", "0", cell) for row in rows[top + 1 :] for cell in row.filled[:ends]}
    alike = any(re.sub(r"\d+", "0", cell) in shapes or _FIGURES.fullmatch(cell) for cell in ids)
    is_data = len(ids) < ends or (alike and not rows[top].marked) or recurs(top)
    return top, False if is_data else None
