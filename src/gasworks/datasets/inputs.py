"""Recognising what was given: sources of rows, or a graph that comes whole."""

import re
from contextlib import ExitStack
from typing import Any

from gasworks.datasets import convert
from gasworks.datasets.columns import DIRECTION
from gasworks.datasets.files import File, open_files, paths_of
from gasworks.datasets.layout import find_layout
from gasworks.datasets.options import ReadOptions
from gasworks.datasets.rows import Source
from gasworks.datasets.tables import Part, column_file_source, table_source
from gasworks.datasets.text import text_source
from gasworks.errors import InputError
from gasworks.graph import Graph

_SIGNS = {
    "parquet": rb"PAR1[\x00-\x1f](?<![\t\r\n])",
    "arrow": rb"ARROW1\0|\xff\xff\xff\xff",
    "graphml": rb"(?s)(\xef\xbb\xbf)?\s*(<[?!].*)?<graphml\b",
    "gml": rb'(\xef\xbb\xbf)?(\s++|#[^\r\n]*+|[A-Z]\w*+[ \t]++("[^"]*+"|[\d.]++))*+graph\s*\[',
}
_NAMES = {"parquet": "Parquet", "arrow": "Arrow", "gml": "GML", "graphml": "GraphML"}


def open_input(
    data: Any, options: ReadOptions, cleanup: ExitStack, vertices: bool = False
) -> Graph | list[Source]:
    """Look at `data`, a table of edges or of `vertices`, without reading more than is needed."""
    libraries = {each.__module__.partition(".")[0] for each in type(data).__mro__}
    if isinstance(data, Graph):
        return data
    if "networkx" in libraries and hasattr(data, "is_directed"):
        return convert.from_networkx(data, options)
    if "scipy" in libraries and hasattr(data, "tocoo"):
        return convert.from_scipy(data, options)
    if isinstance(data, Part):
        tables = data.table if isinstance(data.table, list) else [data.table]
        return [table_source(table, options, vertices) for table in tables]
    if (paths := paths_of(data)) is None:
        return [table_source(data, options, vertices)]

    files = open_files(paths, options.encoding, cleanup)
    forms = [options.format or _format(file) for file in files]
    if set(forms) == {"adjacency"}:
        return convert.from_adjacency(files, options)
    sources: list[Source] = []
    like = None
    for file, form in zip(files, forms, strict=True):
        if form in ("gml", "graphml", "adjacency"):
            if len(files) > 1:
                raise InputError(f"{file.name} cannot be read together with other files")
            return convert.from_markup(file, _NAMES[form], options)
        layout = None if form in _NAMES else find_layout(file, options, like, vertices)
        try:
            if form in _NAMES:
                sources.append(column_file_source(file, _NAMES[form], options, vertices))
            elif layout:
                sources.append(text_source(file, layout, options, vertices))
                like = like or layout
        except InputError as error:
            named = str(error).startswith(file.name)
            raise InputError(str(error) if named else f"{file.name}: {error}") from None
    if not sources:
        raise InputError(f"{files[0].name} is empty: it has no rows")
    for source in sources[1:]:
        if _held(source) != _held(sources[0]):
            first, other = sources[0].origin.summary(), source.origin.summary()
            raise InputError(f"the files differ in their weights or direction ({first}; {other})")
    return sources


def _held(source: Source) -> tuple[Any, ...]:
    return set(source.fields.numbers), DIRECTION in source.fields.texts, source.undirected


def _format(file: File) -> str:
    if re.search(r"\.(adj|adjlist)(\.gz|\.zst)?$", file.name):
        return "adjacency"
    head = file.head(1 << 12)
    return next((form for form, sign in _SIGNS.items() if re.match(sign, head)), "edges")
