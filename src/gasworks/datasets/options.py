"""The options of reading."""

import codecs
import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields
from typing import Any

from gasworks.errors import InputError

FORMATS = ("edges", "adjacency", "mtx", "dimacs", "gml", "graphml", "parquet", "arrow")
BLANKS = " "
SEPARATORS = {
    "tab": "\t",
    "semicolon": ";",
    "comma": ",",
    "pipe": "|",
    "::": "::",
    "ctrl-a": "\x01",  # Hive's
    "blanks": BLANKS,
}

_SPELLINGS = SEPARATORS | {"\\t": "\t", "space": BLANKS, "whitespace": BLANKS, "blank": BLANKS}
_ALIASES = {
    "adjlist": "adjacency",
    "adj": "adjacency",
    "edgelist": "edges",
    "csv": "edges",
    "tsv": "edges",
    "matrix-market": "mtx",
    "feather": "arrow",
}


@dataclass(frozen=True)
class ReadOptions:
    """How to read a graph. None leaves the choice to what the input shows."""

    source: str | int | None = None  # a column's name, or its number from 1
    target: str | int | None = None
    weight: str | int | None = None  # "none" ignores weights
    undirected: bool = False
    simple: bool = False
    vertices: Any = None  # ids to include even if no edge names them
    header: bool | None = None
    separator: str | None = None
    encoding: str | None = None
    ids: str | None = None  # "text" keeps ids that look like integers as text
    bad_rows: str | os.PathLike[str] | None = None  # a file that takes the unreadable rows
    format: str | None = None
    columns: Sequence[str | int] = ()  # more numbers to keep for each edge
    # Algorithms set the rest.
    finite: bool = False  # refuse NaN and infinite weights
    nonnegative: bool = False  # refuse those, and negative ones
    third_is_weight: bool = False
    merge: str = "sum"  # how `simple` merges weights
    bipartite: bool = False  # number sources and targets apart, as users and items
    set_aside: Callable[[bytes], None] | None = None  # takes bad rows for a file elsewhere

    def __post_init__(self) -> None:
        def put(name: str, value: Any) -> None:
            object.__setattr__(self, name, value)

        columns = self.columns
        put("columns", (columns,) if isinstance(columns, str) else tuple(columns or ()))
        if self.weight is False or (isinstance(self.weight, str) and self.weight.lower() == "none"):
            put("weight", "none")
        if self.format is not None:
            put("format", _ALIASES.get(self.format.lower(), self.format.lower()))
            _one_of("--format", self.format, FORMATS)
        if self.ids is not None:
            _one_of("--ids", self.ids, ("auto", "text"))
        _one_of("merge", self.merge, ("sum", "min"))
        if self.separator is not None:
            separator = _SPELLINGS.get(self.separator.lower(), self.separator)
            if not separator or set(separator) & set('"\r\n'):
                raise InputError(f"--separator cannot be {self.separator!r}")
            put("separator", separator)
        if self.encoding is not None:
            try:
                "a".encode(self.encoding)
            except LookupError, ValueError:
                raise InputError(f"--encoding: {self.encoding!r} is not a known encoding") from None
            name = codecs.lookup(self.encoding).name
            put("encoding", None if name in ("utf-8", "utf-8-sig") else name)

    @classmethod
    def of(cls, options: dict[str, Any]) -> ReadOptions:
        """The options given as keywords. An unknown one is an `InputError`."""
        known = [each.name for each in fields(cls)]
        for name in options:
            _one_of("an option of reading", name, known)
        return cls(**options)


def _one_of(option: str, value: Any, choices: Sequence[str]) -> None:
    if value not in choices:
        raise InputError(f"{option} must be one of {', '.join(choices)}; got {value!r}")
