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
_DIGIT, _TEN, _EIGHT_DIGITS, _TWENTY_DIGITS = map(np.uint64, (15, 10, 10**8, 10**19))


def read_digits(block: Block, layout: Layout) -> dict[int, Any]:
    """Every column by position, a row for each line; nothing if the block is not that plain."""
    # A glance at the first byte saves compiling this for a file of names.
    if len(layout.separator.encode()) > 1 or block.ahead[0] not in b" 0123456789":
        return {}
    separator = ord(layout.separator)
    other = _TAB if layout.separator == BLANKS else separator
    cells = np.empty((layout.width, len(block.text) // (2 * layout.width) + 2), np.uint64)
    rows = _read(block.ahead, len(block.text), separator, other, cells)
    return {at: arrow.from_numpy(column[:rows]) for at, column in enumerate(cells) if rows}


def _word(text: np.ndarray, at: int) -> Any:
    word = np.int64(0)
    for k in range(8):  # compiles to one load
        word |= np.int64(text[at + k]) << (8 * k)
    return word


def _all_digits(word: Any) -> bool:
    return not ((word + 0x4646464646464646) | (word - 0x3030303030303030)) & ~0x7F7F7F7F7F7F7F7F


def _value(word: Any) -> Any:
    """Eight digits at once, by joining neighbours (Lemire, Number Parsing at a GB per Second)."""
    word &= 0x0F0F0F0F0F0F0F0F
    word = (word * 10 + (word >> 8)) & 0x00FF00FF00FF00FF
    word = (word * 100 + (word >> 16)) & 0x0000FFFF0000FFFF
    return (word * 10000 + (word >> 32)) & 0xFFFFFFFF


@native.kernel
def _read(text: np.ndarray, size: int, separator: int, other: int, cells: np.ndarray) -> int:
    last = len(cells) - 1
    at = row = column = 0
    while at < size or column:
        start, value = at, np.uint64(0)
        while _all_digits(_word(text, at)):
            value = value * _EIGHT_DIGITS + np.uint64(_value(_word(text, at)))
            at += 8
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
