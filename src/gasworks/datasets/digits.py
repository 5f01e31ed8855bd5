"""A short cut for blocks in which every cell is a plain integer, as in most large graphs.

It is about three times as fast as Arrow's reader, to which it leaves any other block.
"""

from typing import Any

import numpy as np

from gasworks import native
from gasworks.datasets.layout import Layout
from gasworks.datasets.options import BLANKS
from gasworks.datasets.tidy import Block
from gasworks.graph import arrow

_TAB, _LF, _CR, _SPACE, _ZERO, _ONE, _NINE = b"\t\n\r 019"
_TEN, _DIGIT, _TWENTY_DIGITS = np.uint64(10), np.uint64(15), np.uint64(10**19)


def read_digits(block: Block, layout: Layout) -> dict[int, Any]:
    """Every column by position, a row for each line; nothing if the block is not that plain."""
    if len(layout.separator.encode()) > 1:
        return {}
    separator = ord(layout.separator)
    other = _TAB if layout.separator == BLANKS else separator
    cells = np.empty((layout.width, len(block.text) // (2 * layout.width) + 2), np.uint64)
    rows = _read(block.ahead, len(block.text), separator, other, cells)
    return {at: arrow.from_numpy(column[:rows]) for at, column in enumerate(cells) if rows}


@native.kernel
def _read(text: np.ndarray, size: int, separator: int, other: int, cells: np.ndarray) -> int:
    last = len(cells) - 1
    at = row = column = 0
    while at < size or column:
        start, value = at, np.uint64(0)
        while _ZERO <= text[at] <= _NINE:
            value = value * _TEN + (np.uint64(text[at]) & _DIGIT)
            at += 1
        length, end = at - start, text[at]
        at += 1
        if not length and end == _SPACE:
            continue
        if not length or (length > 1 and text[start] == _ZERO):
            return 0
        if length > 19 and (length > 20 or text[start] != _ONE or value < _TWENTY_DIGITS):
            return 0  # past 64 bits
        cells[column, row] = value
        if column < last:
            if end != separator and end != other:
                return 0
            column += 1
        else:
            if end != _LF and end != _CR:
                return 0
            at += end == _CR and text[at] == _LF
            row, column = row + 1, 0
    return row
