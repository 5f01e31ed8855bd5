"""Graphs that come whole: NetworkX, SciPy, GML, GraphML and adjacency lists."""

import io
import re
from dataclasses import replace
from itertools import chain
from typing import Any

import numpy as np
lazy import networkx as nx

from gasworks.datasets.files import File
from gasworks.datasets.layout import text_fault
from gasworks.datasets.limits import memory_needed, require_memory, require_size
from gasworks.datasets.notation import Notation
from gasworks.datasets.numbering import number
from gasworks.datasets.options import BLANKS, ReadOptions
from gasworks.datasets.rows import narrowest
from gasworks.errors import InputError
from gasworks.graph import Graph, Ids, Origin, arrow


def from_networkx(graph: Any, options: ReadOptions, origin: Origin | None = None) -> Graph:
    """Edge attributes serve as columns. As in NetworkX, an edge without a weight weighs 1."""
    origin = origin or Origin(format="NetworkX")
    ids, indices = number(Ids(list(graph)))
    index = dict(zip(graph, indices.tolist(), strict=True))
    edges = graph.edges(data=True)  # a view: a list would keep the garbage collector busy

    def has(name: Any) -> bool:
        return any(name in attributes for _, _, attributes in edges)

    def column(name: Any, default: float | None) -> np.ndarray:
        if len(edges) and not has(name):
            raise InputError(f"{origin.name}: no edge has the attribute {name!r}")
        values, read = np.empty(len(edges)), Notation().read
        for at, (u, v, attributes) in enumerate(edges):
            try:
                values[at] = read(attributes.get(name, default))
            except ValueError as error:
                where = f"{origin.name}, {name!r} of the edge from {u!r} to {v!r}"
                raise InputError(f"{where}: {error}") from None
        return values

    weight = options.weight or next(filter(has, ("weight", "Weight")), "none")
    return Graph(
        ids,
        *edge_ends(graph, index),
        None if weight == "none" else column(weight, 1.0),
        not graph.is_directed(),
        {str(name): column(name, None) for name in options.columns},
        replace(origin, weight=None if weight == "none" else repr(weight)),
    )


def edge_ends(graph: Any, index: dict[Any, int]) -> tuple[np.ndarray, np.ndarray]:
    """The sources and the targets of a NetworkX graph's edges, in its order, as indices."""
    ends = np.fromiter(map(index.__getitem__, chain.from_iterable(graph.edges())), np.int32)
    return ends[::2], ends[1::2]


def from_scipy(matrix: Any, options: ReadOptions) -> Graph:
    """An edge from the row to the column of each stored entry, weighted by its value."""
    if matrix.ndim != 2 or matrix.dtype.kind == "c":
        raise InputError("a sparse matrix must have two dimensions and real values")
    rows, columns = matrix.shape
    if rows != columns and not options.bipartite:
        raise InputError(f"an adjacency matrix must be square, not {rows} by {columns}")
    users = rows if options.bipartite else 0
    require_size(users + columns, matrix.nnz, "the matrix")
    require_memory(memory_needed(users + columns, matrix.nnz, True), "the matrix")
    entries = matrix.tocoo()
    weighted = matrix.dtype != bool and options.weight != "none"
    return Graph(  # copies, because the user may change the matrix later
        Ids(np.append(np.arange(users), np.arange(columns))),
        entries.row.astype(np.int32),
        entries.col.astype(np.int32) + users,
        entries.data.astype(np.float64) if weighted else None,
        origin=Origin("the matrix", "SciPy", weight="its values" if weighted else None),
        users=rows if options.bipartite else None,
    )


def from_markup(file: File, form: str, options: ReadOptions) -> Graph:
    """A "GML" or "GraphML" file, through NetworkX."""
    text = _contents(file, 30, form == "GML")
    try:
        if form == "GML":
            # NetworkX refuses repeated edges unless the file says that it has them.
            opened = re.sub(
                r"(?m)((?:^|\s)graph\s*\[)", r"\1 multigraph 1 ", text.decode("utf-8-sig"), count=1
            )
            graph = nx.parse_gml(opened, label="id")
        else:
            graph = nx.read_graphml(io.BytesIO(text), force_multigraph=True)
    except Exception as error:  # its parsers fail in many ways on a damaged file
        raise InputError(f"{file.name}: not a readable {form} file ({error})") from None
    if form == "GraphML":
        for _, _, attributes in graph.edges(data=True):
            attributes |= graph.graph.get("edge_default", {}) | attributes
    read = from_networkx(graph, options, Origin(file.name, form))
    return (
        renumbered(read, _as_written(read.ids.values, options)) if read.ids.kind == "text" else read
    )


def from_adjacency(files: list[File], options: ReadOptions) -> Graph:
    """Lines of a vertex and then its neighbours."""
    marks = {None: " \t,;", BLANKS: " \t"}.get(options.separator, options.separator or "")
    cell = re.compile(rf'\s*"([^"]+)"|([^{re.escape(marks)}]+)')
    cells: list[str] = []
    heads = []
    for file in files:
        lines = re.split(r"\r\n?|\n", _contents(file, 20, True).decode("utf-8-sig"))
        lines = lines[2:] if "".join(lines[1:2]).startswith("# GMT ") else lines  # from NetworkX
        rows = (line for line in lines if not re.match(r"\s*([#%](\s|$)|$)", line))
        for line in list(rows)[int(bool(options.header)) :]:
            row = [
                text for quoted, bare in cell.findall(line) if (text := (quoted or bare).strip())
            ]
            if row:
                heads.append(len(cells))
                cells += [row[0].removesuffix(":") or row[0], *row[1:]]
    if not cells:
        raise InputError(f"{files[0].name} is empty")
    ids, indices = number(_as_written(arrow.from_strings(cells), options))
    source = np.repeat(indices[heads], np.diff([*heads, len(cells)]) - 1)
    origin = Origin(files[0].name, "adjacency lists")
    return Graph(ids, source, np.delete(indices, heads), origin=origin)


def renumbered(graph: Graph, ids: Ids) -> Graph:
    """The graph with `ids` (its own respelt, and perhaps more), numbered afresh."""
    ids, index = number(ids)
    source, target = index[graph.source], index[graph.target]
    return replace(graph, ids=ids, n=len(ids), source=source, target=target, users=None)


def _as_written(strings: Any, options: ReadOptions) -> Ids:
    return Ids(narrowest(strings, "text" if options.ids == "text" else "int64", typed=False)[1])


def _contents(file: File, growth: int, utf8: bool) -> bytes:
    """All of a file, which takes `growth` times its size in memory once it is parsed."""
    parts = []
    with file.open() as stream:
        while part := stream.read(1 << 24):
            parts.append(part)
            require_memory(growth * max(file.size, sum(map(len, parts))), file.name)
    text = b"".join(parts)
    if utf8 and (fault := text_fault(text)):
        raise InputError(f"{file.name}, line {fault[0] + 1}: {fault[1]}")
    return text
