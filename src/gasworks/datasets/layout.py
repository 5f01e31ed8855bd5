"""The one step that looks at the head of a text file and decides how its rows are laid out."""

import re
from dataclasses import dataclass, field, replace
from itertools import islice

from gasworks.datasets import exports
from gasworks.datasets.columns import find_usual
from gasworks.datasets.files import File
from gasworks.datasets.header import TITLE_ROWS, find_header, with_heading
from gasworks.datasets.limits import MAX_LINE, require_size
from gasworks.datasets.options import BLANKS, ReadOptions
from gasworks.datasets.sample import (
    LINE,
    SAMPLE,
    SKIPPED,
    Row,
    are_numbers,
    end_of,
    first_rows,
    rows_from,
)
from gasworks.datasets.separator import find_separator, has_arrow
from gasworks.errors import InputError

LONG_LINE = f"the row is longer than the limit of {MAX_LINE >> 20} MiB"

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
        if whole or len(list(islice(rows, TITLE_ROWS))) == TITLE_ROWS:
            return head, at
        if size > MAX_LINE:
            if end_of(SKIPPED, head, at) < len(head):
                return head, at
            raise InputError(f"{file.name}, line {count_lines(data[:cut]) + 1}: {LONG_LINE}")
        size = min(8 * size, 2 * MAX_LINE)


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
    return _starting(head, end_of(LINE, head, size.end()), layout)


def _dimacs(head: str, at: int, name: str) -> Layout:
    if not (problem := _DIMACS.match(head, at)):
        raise InputError(f"{name}: no line such as 'p sp VERTICES EDGES' comes before the edges")
    at = end_of(LINE, head, problem.end())
    rows = (row.cells for row in rows_from(head, at, BLANKS) if row.cells[0] not in ("c", "n"))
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


def _delimited(
    written: str, at: int, name: str, options: ReadOptions, like: Layout | None, vertices: bool
) -> Layout | None:
    ends = 1 if vertices else 2
    noise = exports.find_noise(written[at:])
    head = written[:at] + exports.blank_out(noise, written[at:].encode()).decode()
    separator = options.separator
    if hint := re.compile(r'"?sep=(.)"?[,;\t]*(?:\r\n?|\n)').match(head, at):  # as Excel reads it
        separator, at = separator or hint[1], hint.end()
    if (
        not separator
        and like
        and all(r.width > 1 for r in first_rows(head, at, like.separator, ends))
    ):
        separator = like.separator
    separator = separator or find_separator(head, at, vertices)
    if not (rows := first_rows(head, at, separator, ends)):
        return None

    cells = [row.cells for row in rows]
    if not (vertices or options.source) and exports.is_matrix(cells, len(rows) < SAMPLE):
        raise InputError(
            f"{name} is an adjacency matrix; save a row for each edge, or in Python pass"
            " networkx.from_pandas_adjacency(table) or scipy.sparse.csr_array(matrix)"
        )
    rows = with_heading(rows, written, separator)
    top, header = find_header(head, rows, options, like.names if like else [], ends)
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
    if sample and all(map(has_arrow, sample)):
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
        loose = all(
            are_numbers(cells[:2]) or are_numbers(cells[0].split()) for cells in layout.sample
        )
        layout = replace(layout, loose=loose)

    def line_of(row: Row) -> int:
        return count_lines(head[: row.start].encode()) + 1

    if noise == exports.FRAME:
        layout.notices.append("lines that only draw the table, or count its rows, are skipped")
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
