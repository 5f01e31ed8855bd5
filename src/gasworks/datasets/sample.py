"""The first rows of a text file, as some separator would split them."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from gasworks.datasets.options import BLANKS

SAMPLE = 100  # rows that decide
_MAX_COLUMNS = 1 << 14
_NUMBER = re.compile(r"[-+]?(\d++[.,]?\d*+|[.,]\d++)([eE][-+]?\d++)?")
SKIPPED = re.compile(r"(?:[ \t\xa0]*+(?:[#%](?:[ \t][^\r\n]*+)?)?(?:\r\n?|\n))*+")
LINE = re.compile(r"[^\r\n]*+(?:\r\n?|\n|\Z)")


class Row(NamedTuple):
    cells: list[str]  # up to the last filled one
    width: int  # empty cells too
    start: int
    end: int
    marked: bool  # starts with # or %
    torn: bool  # a cell holds half of a pair of quotes
    heading: bool = False  # written the way that some program writes only a header

    @property
    def filled(self) -> list[str]:
        return [cell for cell in self.cells if cell]


def end_of(pattern: re.Pattern[str], head: str, at: int) -> int:
    match = pattern.match(head, at)
    return match.end() if match else at


def rows_from(head: str, at: int, separator: str) -> Iterator[Row]:
    """The rows that fill a cell and are not plainly comments."""
    pad = "[ \xa0]*+" if "\t" in separator else "[ \t\xa0]*+"
    between = "[ \t]++" if separator == BLANKS else re.escape(separator)
    after = "" if separator == BLANKS else pad
    cell = re.compile(
        rf'{pad}(?:"((?:[^"]|"")*+)"{after}|((?:(?!{between})[^\r\n])*+))(?:({between})|\r\n?|\n|\Z)'
    )
    while (at := end_of(SKIPPED, head, at)) < len(head):
        start, torn, more = at, False, True
        cells: list[str] = []
        while more and len(cells) < _MAX_COLUMNS and (match := cell.match(head, at)):
            quoted, bare, at, more = match[1], match[2], match.end(), bool(match[3])
            cells.append((bare if quoted is None else quoted.replace('""', '"')).strip(" \t\xa0"))
            torn |= quoted is None and bare.startswith('"') and bare.count('"') % 2 == 1
        at, count = end_of(LINE, head, at) if more else at, len(cells)
        while cells and not cells[-1]:
            cells.pop()
        line = head[start:at].lstrip(" \t\xa0")
        if cells and not re.match(r"[#%]([ \t]|\Z)", line):
            yield Row(cells, count, start, at, line[0] in "#%", torn)


def first_rows(head: str, at: int, separator: str, least: int) -> list[Row]:
    """The first rows, less those that start with a mark and lack the columns of the data."""
    rows: list[Row] = []
    plain: list[Row] = []
    for row in islice(rows_from(head, at, separator), 20 * SAMPLE):
        rows.append(row)
        plain += [] if row.marked else [row]
        if len(plain) == SAMPLE:
            break
    widths = Counter(len(row.cells) for row in reversed(plain or rows))
    width = widths.most_common(1)[0][0] if widths else 0
    return [row for row in rows if not row.marked or least <= len(row.cells) <= width <= row.width]


def are_numbers(cells: list[str]) -> bool:
    return all(map(_NUMBER.fullmatch, cells))
