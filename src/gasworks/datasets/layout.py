"""The one step that looks at the head of a text file and decides how its rows are laid out."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import islice
from typing import NamedTuple

from gasworks.datasets import exports
from gasworks.datasets.columns import find_ends, find_usual
from gasworks.datasets.files import File
from gasworks.datasets.limits import MAX_LINE, require_size
from gasworks.datasets.options import BLANKS, SEPARATORS, ReadOptions
from gasworks.errors import InputError

LONG_LINE = f"the row is longer than the limit of {MAX_LINE >> 20} MiB"

_SAMPLE = 100  # rows that decide
_TITLE_ROWS = 20
_MAX_COLUMNS = 1 << 14
_ARROWS = ("->", "-->", "=>", ">", "→", "<->", "--", "-")
_ID_NAME = re.compile(r".*(?:[_: ](?i:id)|[a-z]I[dD])")  # person_id, personId
_NUMBER = re.compile(r"[-+]?(\d++[.,]?\d*+|[.,]\d++)([eE][-+]?\d++)?")
_FIGURES = re.compile(r"[-+]?[.,]?\d[-+\d.,:/ TZeE]*+")  # a number, a date or a time
_SKIPPED = re.compile(r"(?:[ \t\xa0]*+(?:[#%](?:[ \t][^\r\n]*+)?)?(?:\r\n?|\n))*+")
_LINE = re.compile(r"[^\r\n]*+(?:\r\n?|\n|\Z)")
_MATRIX = re.compile(r"%+ ?MatrixMarket[ \t]+(\w+)[ \t]+(\w+)[ \t]+(\w+)[ \t]+([\w-]+)", re.I)
_MATRIX_SIZE = re.compile(r"(?:\s++|%[^\r\n]*+)*+(\d{1,30})[ \t]+(\d{1,30})[ \t]+(\d{1,30})\b")
_DIMACS = re.compile(r"(?:\s++|c\b[^\r\n]*+)*+p[ \t]+([a-z]+)[ \t]+(\d{1,30})[ \t]+(\d{1,30})\b")


@dataclass(frozen=True)
class Layout:
    """How the rows of a text file are laid out, and what the file declares."""

    separator: str
    width: int  # a row may fill this many cells
    start: int = 0  # the byte where rows begin
    lines: int = 0  # lines before that
    names: list[str] = field(default_factory=list)
    header: bytes = b""  # the header's line, if this file has one
    unused: tuple[int, ...] = ()  # columns that hold no data
    loose: bool = False  # numbers between tabs: a line without a tab is split at its blanks
    marks: bytes = b"#%"  # what starts a comment
    noise: str = ""  # a pattern for what is drawn around the cells
    sample: list[list[str]] = field(default_factory=list)  # the cells of the first rows
    format: str = "text"
    undirected: bool = False
    shape: tuple[int, int] | None = None  # sources and targets are 1 to these
    rows: int | None = None
    notices: list[str] = field(default_factory=list)


class _Row(NamedTuple):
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


def count_lines(text: bytes) -> int:
    """Line ends of any kind."""
    return text.count(b"\n") + text.count(b"\r") - text.count(b"\r\n")


def text_fault(text: bytes) -> tuple[int, str] | None:
    """If `text` is not UTF-8: the number of lines before the fault, and its cause."""
    at = text.find(b"\0")
    try:
        text.decode()
    except UnicodeDecodeError as error:
        at = error.start if at < 0 else min(at, error.start)
    if at < 0:
        return None
    cause = f"the byte {text[at]:#04x} is not UTF-8 text; give --encoding (cp1252, utf-16, ...)"
    return count_lines(text[:at]), cause


def find_layout(
    file: File, options: ReadOptions, like: Layout | None = None, vertices: bool = False
) -> Layout | None:
    """The layout of a file of edges or `vertices`, or None if it has no rows.

    `like` is the layout of the first of several parts.
    """
    head, at = _head(file)
    if options.format == "mtx" or (not options.format and _MATRIX.match(head, at)):
        layout = _matrix_market(head, at, file.name)
    elif options.format == "dimacs" or (not options.format and _DIMACS.match(head, at)):
        layout = _dimacs(head, at, file.name)
    else:
        return _delimited(head, at, file.name, options, like, vertices)
    assert layout.shape and layout.rows is not None
    require_size(max(layout.shape), layout.rows, file.name)
    return layout


def _head(file: File) -> tuple[str, int]:
    """Whole lines from the start, reaching past the opening comments, and where a BOM ends."""
    size = 1 << 16
    while True:
        data = file.head(size)
        whole = len(data) < size
        cut = len(data) if whole else max(data.rfind(b"\n"), data.rfind(b"\r", 0, -1)) + 1
        if fault := text_fault(data[:cut] or data[:1]):
            raise InputError(f"{file.name}, line {fault[0] + 1}: {fault[1]}")
        head = data[:cut].decode()
        at = len(head) - len(head.lstrip("\ufeff"))
        rows = re.finditer(r"(?:^|[\r\n])(?![#%c][ \t])[^\r\n]", head)
        if whole or len(list(islice(rows, _TITLE_ROWS))) == _TITLE_ROWS:
            return head, at
        if size > MAX_LINE:
            if _end(_SKIPPED, head, at) < len(head):
                return head, at
            raise InputError(f"{file.name}, line {count_lines(data[:cut]) + 1}: {LONG_LINE}")
        size = min(8 * size, 2 * MAX_LINE)


def _end(pattern: re.Pattern[str], head: str, at: int) -> int:
    match = pattern.match(head, at)
    return match.end() if match else at


def _starting(head: str, at: int, layout: Layout) -> Layout:
    before = head[:at].encode()
    return replace(layout, start=len(before), lines=count_lines(before))


def _matrix_market(head: str, at: int, name: str) -> Layout:
    banner = _MATRIX.match(head, at)
    _, storage, values, symmetry = map(str.lower, banner.groups()) if banner else [""] * 4
    if storage != "coordinate" or values == "complex" or symmetry not in ("general", "symmetric"):
        raise InputError(
            f"{name}, line 1: expected %%MatrixMarket matrix coordinate,"
            " then pattern, integer or real, then general or symmetric"
        )
    if not (size := _MATRIX_SIZE.match(head, at)):
        raise InputError(f"{name}: no line gives the numbers of rows, columns and entries")
    layout = Layout(
        BLANKS,
        2 if values == "pattern" else 3,
        format="Matrix Market",
        undirected=symmetry == "symmetric",
        shape=(int(size[1]), int(size[2])),
        rows=int(size[3]),
    )
    return _starting(head, _end(_LINE, head, size.end()), layout)


def _dimacs(head: str, at: int, name: str) -> Layout:
    if not (problem := _DIMACS.match(head, at)):
        raise InputError(f"{name}: no line such as 'p sp VERTICES EDGES' comes before the edges")
    at = _end(_LINE, head, problem.end())
    rows = (row.cells for row in _rows(head, at, BLANKS) if row.cells[0] not in ("c", "n"))
    first = next(rows, ["a", "", ""])
    layout = Layout(
        BLANKS,
        max(len(first), 3),
        unused=(0,),
        marks=b"cn",
        format="DIMACS",
        undirected=first[0] == "e",
        shape=(int(problem[2]), int(problem[2])),
        rows=int(problem[3]),
    )
    return _starting(head, at, layout)


def _rows(head: str, at: int, separator: str) -> Iterator[_Row]:
    """The rows that fill a cell and are not plainly comments."""
    pad = "[ \xa0]*+" if "\t" in separator else "[ \t\xa0]*+"
    between = "[ \t]++" if separator == BLANKS else re.escape(separator)
    after = "" if separator == BLANKS else pad
    cell = re.compile(
        rf'{pad}(?:"((?:[^"]|"")*+)"{after}|((?:(?!{between})[^\r\n])*+))(?:({between})|\r\n?|\n|\Z)'
    )
    while (at := _end(_SKIPPED, head, at)) < len(head):
        start, torn, more = at, False, True
        cells: list[str] = []
        while more and len(cells) < _MAX_COLUMNS and (match := cell.match(head, at)):
            quoted, bare, at, more = match[1], match[2], match.end(), bool(match[3])
            cells.append((bare if quoted is None else quoted.replace('""', '"')).strip(" \t\xa0"))
            torn |= quoted is None and bare.startswith('"') and bare.count('"') % 2 == 1
        at, count = _end(_LINE, head, at) if more else at, len(cells)
        while cells and not cells[-1]:
            cells.pop()
        line = head[start:at].lstrip(" \t\xa0")
        if cells and not re.match(r"[#%]([ \t]|\Z)", line):
            yield _Row(cells, count, start, at, line[0] in "#%", torn)


def _sample(head: str, at: int, separator: str, least: int) -> list[_Row]:
    """The first rows, less those that start with a mark and lack the columns of the data."""
    rows: list[_Row] = []
    plain: list[_Row] = []
    for row in islice(_rows(head, at, separator), 20 * _SAMPLE):
        rows.append(row)
        plain += [] if row.marked else [row]
        if len(plain) == _SAMPLE:
            break
    widths = Counter(len(row.cells) for row in reversed(plain or rows))
    width = widths.most_common(1)[0][0] if widths else 0
    return [row for row in rows if not row.marked or least <= len(row.cells) <= width <= row.width]


def _numbers(cells: list[str]) -> bool:
    return all(map(_NUMBER.fullmatch, cells))


def _has_arrow(cells: list[str]) -> bool:
    return len(cells) > 2 and cells[1] in _ARROWS


def _separator(head: str, at: int, vertices: bool) -> str:
    samples = {
        separator: _sample(head, at, separator, 2)
        for separator in SEPARATORS.values()
        if separator in head or separator in (BLANKS, "\t")
    }

    def fit(separator: str) -> float:
        rows = samples[separator]
        return sum(row.width > 1 and not row.torn for row in rows) / max(len(rows), 1)

    def body(separator: str) -> list[list[str]]:
        """The later half of the rows, which is past any title or header."""
        return [row.cells for row in samples[separator][len(samples[separator]) // 2 :]]

    def merit(separator: str) -> tuple[bool, bool, float, bool]:
        numbered = all(_numbers(cells[:2]) and len(cells) > 1 for cells in body(separator))
        prose = separator != "\t" and head.count(separator + " ") == head.count(separator)
        return fit(separator) > 0.5, numbered and fit(separator) > 0, fit(separator), not prose

    def explains_commas(separator: str) -> bool:
        """Whether, split this way, commas are decimal marks or inside NetworkX's {attributes}."""
        ends = 1 if vertices else 2
        return fit(separator) > 0.5 and all(
            "," not in "".join(cells[:ends])
            and len(cells) > ends
            and (cells[ends].startswith("{") or _numbers([c for c in cells if "," in c]))
            for cells in body(separator)
        )

    for separator, rows in samples.items():  # a header with the usual names settles it
        header = rows[0].cells if rows else []
        fits = all(len(cells) == len(header) for cells in body(separator))
        if fits and all(map(str.isidentifier, header)) and None not in find_ends(header):
            return separator
    best = max((separator for separator in samples if separator != BLANKS), key=merit)
    if best == ",":
        best = next((other for other in samples if other != "," and explains_commas(other)), ",")
    if best == "::" and all(len(cells) > 1 and ":" in cells[1] for cells in body(BLANKS)):
        return BLANKS  # IPv6 addresses
    if fit(best) > 0.5 or fit(best) >= fit(BLANKS) > 0 or fit(best) > fit(BLANKS):
        return best
    lines = [row.cells for row in samples[BLANKS]]
    # An arrow that is a column of its own may have a weight behind it.
    if not (vertices or all(map(_has_arrow, lines))):
        for arrow in ("<->", "-->", "->", "→"):
            if all(" ".join(cells).count(arrow) == 1 for cells in lines):
                return arrow
    # Names with blanks in them, one on each line, are a list of vertices and not a table.
    table = all(len(c) > 1 and (_numbers(c[:1]) or _numbers(c[1:2])) for c in body(BLANKS))
    return "\t" if vertices and not table else BLANKS


def _with_heading(rows: list[_Row], written: str, separator: str) -> list[_Row]:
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
        if exports.underlines(written, row.end, len(row.filled)) and not _numbers(row.filled[:1])
        else row
        for row in [first, *others]
    ]


def _delimited(
    written: str, at: int, name: str, options: ReadOptions, like: Layout | None, vertices: bool
) -> Layout | None:
    ends = 1 if vertices else 2
    noise = exports.find_noise(written[at:])
    head = written[:at] + exports.blank_out(noise, written[at:].encode()).decode()
    separator = options.separator
    if hint := re.compile(r'"?sep=(.)"?[,;\t]*(?:\r\n?|\n)').match(head, at):  # as Excel reads it
        separator, at = separator or hint[1], hint.end()
    if not separator and like and all(r.width > 1 for r in _sample(head, at, like.separator, ends)):
        separator = like.separator
    separator = separator or _separator(head, at, vertices)
    if not (rows := _sample(head, at, separator, ends)):
        return None

    cells = [row.cells for row in rows]
    if not (vertices or options.source) and exports.is_matrix(cells, len(rows) < _SAMPLE):
        raise InputError(
            f"{name} is an adjacency matrix; save a row for each edge, or in Python pass"
            " networkx.from_pandas_adjacency(table) or scipy.sparse.csr_array(matrix)"
        )
    rows = _with_heading(rows, written, separator)
    top, header = _top(head, rows, options, like, ends)
    row = rows[top]
    sample = [each.cells for each in rows[top + bool(header) :]]
    width = max(len(row.cells), ends)
    unused = {at for at, cell in enumerate(row.cells) if not cell}
    empty = {at for at in unused if not any(any(cells[at : at + 1]) for cells in sample)}
    # A first column without a name is pandas' index: row numbers, or the ids of vertices.
    if vertices or not header:
        unused = empty
    elif len(row.cells) > ends:
        index = int(0 in empty and len(row.filled) >= ends)  # a drawn table starts with its border
        unused = empty | (unused & {index})
    if sample and all(map(_has_arrow, sample)):
        unused.add(1)
    vector = written.startswith('"","x"', row.start) and width == 2  # as R saves one
    if vertices and header and not row.cells[0] and exports.numbers_rows(sample):
        unused |= {0} if vector or find_usual(row.cells[1:2], "id") == 0 else set()
    layout = Layout(separator, width, sample=sample, noise=noise)
    if width - len(unused) >= ends:
        layout = replace(layout, unused=tuple(unused))
    if header:
        line = head[row.start : row.end].rstrip("\r\n").encode()
        layout = replace(layout, names=row.cells + [""] * (width - len(row.cells)), header=line)
    elif like and like.names and width <= like.width:
        layout = replace(layout, names=like.names, width=like.width, unused=like.unused)
    if separator == "\t" and not (options.separator or vertices) and layout.sample:
        loose = all(_numbers(cells[:2]) or _numbers(cells[0].split()) for cells in layout.sample)
        layout = replace(layout, loose=loose)

    def line_of(row: _Row) -> int:
        return count_lines(head[: row.start].encode()) + 1

    if top:
        layout.notices.append(f"line {line_of(rows[0])} is taken for a title, and skipped")
    if header is None:
        what, cure = (
            ("a vertex", "name that column id") if vertices else ("an edge", "give --header")
        )
        layout.notices.append(
            f"line {line_of(row)} ({', '.join(repr(cell[:40]) for cell in row.filled[:ends])})"
            f" is read as {what}; if it is a header, {cure}"
        )
    konect = re.compile(r"% *(sym|asym|bip)[ \t]+[a-z]+\b").match(head, at)
    if konect and konect[1] == "sym":
        layout = replace(layout, undirected=True)
    elif konect and konect[1] == "bip" and not options.bipartite:
        layout.notices.append("the graph is bipartite, but equal ids are read as one vertex")
    # SNAP's files that say so list each edge once, or twice.
    if head.startswith("# Undirected graph", at) and not options.undirected:
        layout.notices.append("line 1 calls the graph undirected; --undirected reads it so")
    return _starting(head, row.end if header else row.start, layout)


def _top(
    head: str, rows: list[_Row], options: ReadOptions, like: Layout | None, ends: int
) -> tuple[int, bool | None]:
    """The first row below any title, and whether it is a header (None: it could be either)."""
    asked = [options.source, options.target, options.weight, *options.columns]
    asked_names = {c.casefold() for c in asked if isinstance(c, str) and not c.isdigit()} - {"none"}

    def is_named(row: _Row) -> bool:
        names = {cell.strip("#% ").casefold() for cell in row.cells}
        if (like and row.cells == like.names) or (asked_names and asked_names <= names):
            return True
        if ends == 1:
            usual = find_usual(row.filled[:1], "vertex") == 0 or _ID_NAME.fullmatch(row.filled[0])
            return bool(usual or "label" in names - {row.filled[0].casefold()}) and not _numbers(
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

    def is_title(k: int, below: _Row) -> bool:
        row = rows[k]
        if _numbers(row.filled[:1]) and (len(row.filled) == 1 or _numbers(row.filled[1:2])):
            return False
        apart = (
            not head[row.end : below.start].startswith(("#", "%")) and row.end < rows[k + 1].start
        )
        prose = " " in "".join(row.filled) and is_named(below)
        return len(row.filled) != len(below.filled) or apart or prose

    if options.header is False:
        return 0, False
    tops = [
        k for k in range(min(len(rows), _TITLE_ROWS)) if all(is_title(j, rows[k]) for j in range(k))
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
    return top, False if len(ids) < ends or (alike and not rows[top].marked) or recurs(
        top
    ) else None
