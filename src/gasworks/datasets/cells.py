"""A short cut for blocks of plain integers, short decimals and bare text, as in most large graphs.

It is several times as fast as Arrow's reader, to which it leaves any other block.
"""

from typing import Any

import numpy as np

from gasworks import native
from gasworks.datasets.options import BLANKS
from gasworks.datasets.tidy import Block
from gasworks.datasets.words import Spans, word_at
from gasworks.native import simd

INTEGER, NUMBER, TEXT = range(3)

_TAB, _LF, _CR, _SPACE, _MINUS, _ZERO, _ONE = b"\t\n\r -01"
# Eight times the same byte. Unsigned, because Numba assumes that signed sums do not overflow.
_ONES, _TOPS, _ZEROS, _PAST_NINE, _PAST_CR = (
    np.uint64(0x0101010101010101 * byte) for byte in (1, 0x80, _ZERO, 0x80 - 10, _CR + 1)
)
_POWERS = 10 ** np.arange(
    16, dtype=np.uint64
)  # a float holds 15 digits, so dividing rounds rightly
_TWENTY_DIGITS = np.uint64(10**19)


def read_cells(block: Block, separator: str, decimal: str, roles: list[int]) -> list[Any]:
    """A column for each role, with a row for each line; nothing if the block is not that plain.

    TEXT is taken as it stands, so it needs a block that is known to be tidy.
    """
    if len(separator.encode()) > 1 or separator in "-0123456789":
        return []
    cells = np.empty((len(roles), 2, len(block.text) // (2 * len(roles)) + 2), np.int64)
    marks = ord(separator), _TAB if separator == BLANKS else ord(separator)
    point = -1 if decimal == separator else ord(decimal)
    numbers = cells.view(np.float64)
    rows = _split(block.ahead, len(block.text), *marks, point, np.array(roles), cells, numbers)
    return [
        cells[at, 0, :rows].view(np.uint64)
        if role == INTEGER
        else numbers[at, 0, :rows].copy()  # they outlive the rest
        if role == NUMBER
        else Spans(block.ahead, *cells[at, :, :rows])
        for at, role in enumerate(roles if rows else [])
    ]


def _first(tops: Any) -> Any:
    """The first of a word's bytes whose top bit is set."""
    return simd.lowest_bit(np.int64(tops)) >> 3


def _value(word: Any) -> Any:
    """Eight digits at once, by joining neighbours (Lemire, Number Parsing at a GB per Second)."""
    word = (word * 10 + (word >> 8)) & 0x00FF00FF00FF00FF
    word = (word * 100 + (word >> 16)) & 0x0000FFFF0000FFFF
    return np.uint64((word * 10000 + (word >> 32)) & 0xFFFFFFFF)


def _digits(text: np.ndarray, at: int, value: Any) -> tuple[Any, int]:
    """Append the digits from `at` on to `value`, modulo 2^64. Also gives where they end."""
    while True:
        word = word_at(text, at) ^ _ZEROS
        others = ((word + _PAST_NINE) | word) & _TOPS
        if others:
            break
        value, at = value * _POWERS[8] + _value(word), at + 8
    count = _first(others)
    return value * _POWERS[count] + _value(word << 8 << (56 - 8 * count)), at + count


@native.kernel
def _split(
    text: np.ndarray, size: int, separator: int, other: int, point: int, roles: np.ndarray,
    cells: np.ndarray, numbers: np.ndarray,
) -> int:  # fmt: skip
    at = row = column = 0
    while at < size or column:
        role, start = roles[column], at
        if role == TEXT:
            while True:
                word = word_at(text, at)
                marks = word ^ (np.uint64(separator) * _ONES)
                # The first byte to borrow is a separator, or a control byte such as a line end.
                ends = ((word - _PAST_CR) & ~word | (marks - _ONES) & ~marks) & _TOPS
                if ends:
                    break
                at += 8
            at += _first(ends)
            cells[column, 0, row], cells[column, 1, row] = start, at
            plain = at > start
        elif text[at] == _SPACE:
            at += 1
            continue
        elif role == INTEGER:
            value, at = _digits(text, at, np.uint64(0))
            cells[column, 0, row], length = value, at - start
            plain = (length == 1) | ((length > 1) & (text[start] != _ZERO))
            if length > 19:  # perhaps past 64 bits
                plain = length == 20 and text[start] == _ONE and value >= _TWENTY_DIGITS
        else:
            minus = int(text[at] == _MINUS)
            value, whole = _digits(text, at + minus, np.uint64(0))
            dot = int(text[whole] == point)
            value, at = _digits(text, whole + dot, value)
            plain = 0 < at - start - minus - dot < len(_POWERS)
            numbers[column, 0, row] = value / _POWERS[(at - whole - dot) & 15] * (1 - 2 * minus)
        end = text[at]
        at += 1
        if not plain:
            return 0
        if column < len(roles) - 1:
            if end != separator and end != other:
                return 0
            column += 1
        else:
            if end != _LF and end != _CR:
                return 0
            if end == _CR and text[at] == _LF:
                at += 1
            row, column = row + 1, 0
    return row
