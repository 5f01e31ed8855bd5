"""Making a block of text fit for Arrow's CSV reader.

Arrow knows neither comments, padding, runs of blanks nor line numbers, and reads 007 as 7. `survey`
tells in one vectorised pass whether a block has any of that; if so, `tidy` rewrites it.
"""

from typing import NamedTuple

import numpy as np

from gasworks import native
from gasworks.datasets.columns import Fields
from gasworks.datasets.layout import Layout
from gasworks.datasets.options import BLANKS

UNTIDY, FALSE_INTEGERS, NOT_ASCII = 1, 2, 4
GOOD, NO_NUMBER, NO_ID, TOO_MANY, BAD_QUOTE, REPEATED_HEADER, OPEN_QUOTE = range(7)

_TAB, _LF, _CR, _SPACE, _QUOTE, _PLUS, _MINUS, _POINT, _COMMA, _ZERO, _ESCAPE = b'\t\n\r "+-.,0\\'
_SKIPPED = -1
_MARGIN = 8


class Block:
    """Whole lines between margins of line ends, so that loops can look around without checks."""

    def __init__(self, size: int) -> None:
        self.framed = np.empty(size + 2 * _MARGIN, np.uint8)
        self.framed[:_MARGIN] = self.framed[-_MARGIN:] = _LF
        self.text = self.framed[_MARGIN:-_MARGIN]
        self.ahead = self.framed[_MARGIN:]

    @classmethod
    def of(cls, text: bytes | np.ndarray) -> Block:
        """A block with a copy of `text`."""
        block = cls(len(text))
        block.text[:] = np.frombuffer(text, np.uint8)
        return block


class Tidied(NamedTuple):
    """The wanted cells of the good rows, tab-separated with backslash escapes, and all the rows."""

    text: np.ndarray
    rows: np.ndarray  # for each: its state, the lines before it, its first byte, its end
    lines: int


def survey(block: Block, layout: Layout) -> int:
    """The flags UNTIDY, FALSE_INTEGERS and NOT_ASCII. They may be set without need."""
    separator = layout.separator.encode()
    foreign = _TAB if layout.separator == BLANKS else _QUOTE
    rules = bytes([separator[0], foreign]) + layout.marks + (layout.header + b"\0\0\0")[:3]
    flags = _survey(block.framed[_MARGIN - 1 : 3 - _MARGIN], np.array(list(rules), np.uint8))
    last = int(block.text[-1])  # the last line may lack its end
    unfinished = last == separator[0] or (last <= _SPACE and not _ends_line(last))
    return flags | (UNTIDY if len(separator) > 1 or unfinished else 0)


def tidy(block: Block, layout: Layout, fields: Fields, final: bool) -> Tidied:
    """Rewrite a block. Unless it is `final`, a quote that is open at its end stops the work."""
    wanted = np.full(layout.width, _SKIPPED)  # or the state of a row that leaves the cell empty
    wanted[list(fields.texts.values())] = GOOD
    wanted[list(fields.numbers.values())] = NO_NUMBER
    wanted[fields.ids] = NO_ID
    most = len(block.text) // 2 + 1
    out = np.empty(2 * len(block.text) + (most + 1) * (len(fields.used) + 1), np.uint8)
    rows, totals = np.empty((most, 4), np.int32), np.zeros(3, np.int64)
    separator, header = (
        np.array(list(b), np.uint8) for b in (layout.separator.encode(), layout.header)
    )
    _tidy(
        block.ahead, len(block.text), separator, header, *layout.marks,
        wanted, max(fields.ids), int(layout.loose), int(final), out, rows, totals,
    )  # fmt: skip
    return Tidied(out[: totals[0]], rows[: totals[1]], int(totals[2]))


@native.kernel
def _survey(text: np.ndarray, rules: np.ndarray) -> int:
    separator, foreign, mark, other_mark = rules[0], rules[1], rules[2], rules[3]
    header0, header1, header2 = rules[4], rules[5], rules[6]
    untidy = false = other = False
    for at in range(len(text) - 4):  # no branches, so that it compiles to vector instructions
        last, byte, after = text[at], text[at + 1], text[at + 2]
        opens = (last <= _SPACE) | (last == separator)
        gap = (byte <= _SPACE) | (byte == separator)
        untidy |= (
            (opens & gap & ((last != _CR) | (byte != _LF))) | (byte == _QUOTE) | (byte == foreign)
        )
        header = (byte == header0) & (after == header1) & (text[at + 3] == header2)
        untidy |= ((last == _LF) | (last == _CR)) & ((byte == mark) | (byte == other_mark) | header)
        untidy |= ((byte == 0xC2) & (after == 0xA0)) | ((byte == 0xEF) & (after == 0xBB))
        padded = (byte == _ZERO) & (after >= _ZERO) & (after != separator)
        false |= opens & (padded | (byte == _PLUS) | ((byte == _MINUS) & (after == _ZERO)))
        other |= (byte == 0) | (byte >= 0x80)
    return UNTIDY * untidy + FALSE_INTEGERS * false + NOT_ASCII * other


def _ends_line(byte: int) -> bool:
    return (byte == _LF) | (byte == _CR)


def _matches(text: np.ndarray, at: int, word: np.ndarray) -> bool:
    k = 0
    while k < len(word) and at + k < len(text) and text[at + k] == word[k]:
        k += 1
    return k == len(word)


def _past_blanks(text: np.ndarray, at: int, tab: int) -> int:
    while True:
        if text[at] == _SPACE or text[at] == tab:
            at += 1
        elif text[at] == 0xC2 and text[at + 1] == 0xA0:  # a no-break space
            at += 2
        else:
            return at


def _closing_quote(text: np.ndarray, at: int, size: int) -> int:
    while at < size and (text[at] != _QUOTE or text[at + 1] == _QUOTE):
        at += 2 if text[at] == _QUOTE else 1
    return at


def _line_ends(text: np.ndarray, start: int, end: int) -> int:
    count = 0
    for at in range(start, end):
        count += text[at] == _LF or (text[at] == _CR and text[at + 1] != _LF)
    return count


@native.kernel
def _tidy(
    text: np.ndarray, size: int, separator: np.ndarray, header: np.ndarray, mark: int,
    other_mark: int, wanted: np.ndarray, last_id: int, loose: int, final: int, out: np.ndarray,
    rows: np.ndarray, totals: np.ndarray,
) -> None:  # fmt: skip
    tab = _SPACE if separator[0] == _TAB else _TAB  # pads a cell unless it separates
    at = put = count = lines = 0
    while at < size:
        start, row_put, row_lines = at, put, lines
        if text[at] == 0xEF and text[at + 1] == 0xBB and text[at + 2] == 0xBF:  # joined files
            at += 3
        first = ahead = _past_blanks(text, at, tab)
        while loose and text[ahead] > _CR:
            ahead += 1
        blanks = (
            _ends_line(text[ahead]) if loose else len(separator) == 1 and separator[0] == _SPACE
        )
        stop, other_stop = (_SPACE, _TAB) if blanks else (separator[0], separator[0])
        marked = text[first] == mark or text[first] == other_mark
        state, cells, filled, missing = GOOD, 0, 0, GOOD
        more = not (marked and text[first + 1] <= _SPACE)
        if len(header) and _matches(text, at, header) and _ends_line(text[at + len(header)]):
            state, filled, more = REPEATED_HEADER, 1, False

        while more:
            low = high = at = _past_blanks(text, at, tab)
            quoted = False
            if text[at] == _QUOTE:
                high = _closing_quote(text, at + 1, size)
                after = _past_blanks(text, high + 1, tab)
                inside = _line_ends(text, at, high)
                closes = _ends_line(text[after]) or _matches(text, after, separator)
                if high < size and (closes or (blanks and after > high + 1)):
                    quoted, low, lines = True, _past_blanks(text, at + 1, _TAB), lines + inside
                    at = high + 1 if blanks else after
                elif high >= size or inside:
                    state = OPEN_QUOTE if high >= size and not final else BAD_QUOTE
                    filled = cells + 1
                    break
            while not quoted:
                while text[at] != stop and text[at] != other_stop and not _ends_line(text[at]):
                    at += 1
                high = at
                if len(separator) == 1 or _ends_line(text[at]) or _matches(text, at, separator):
                    break
                at += 1
            while high > low:
                if text[high - 1] == _SPACE or text[high - 1] == _TAB:
                    high -= 1
                elif text[high - 1] == 0xA0 and text[high - 2] == 0xC2:
                    high -= 2
                else:
                    break
            filled = cells + 1 if high > low else filled
            if cells < len(wanted) and wanted[cells] != _SKIPPED:
                missing = max(missing, wanted[cells]) if high <= low else missing
                while low < high:
                    byte = text[low]
                    if byte <= _CR or byte == _ESCAPE:
                        out[put] = _ESCAPE
                        put += 1
                    out[put] = byte
                    put += 1
                    low += 2 if quoted and byte == _QUOTE else 1
                out[put] = _TAB
                put += 1
            cells += 1
            more = not _ends_line(text[at])
            at += len(separator) if more else 0

        for column in range(cells, len(wanted)):
            missing = max(missing, wanted[column])
            if wanted[column] != _SKIPPED:
                out[put] = _TAB
                put += 1
        while not _ends_line(text[at]):
            at += 1
        if state == GOOD:
            state = TOO_MANY if filled > len(wanted) else missing
        comment = marked and not last_id < filled <= len(wanted) <= cells
        if state >= REPEATED_HEADER or (filled and not comment):
            rows[count, 0], rows[count, 1] = state, row_lines
            rows[count, 2], rows[count, 3] = start, at
            count += 1
        if state == GOOD and filled and not comment:
            out[put - 1] = _LF
        else:
            put = row_put
        if state == OPEN_QUOTE:
            break
        at += 2 if text[at] == _CR and text[at + 1] == _LF else 1
        lines += 1
    totals[0], totals[1], totals[2] = put, count, lines
