"""A graph as columns of edges."""

import html
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
lazy import networkx as nx
lazy import pandas as pd
lazy import polars as pl
lazy import pyarrow as pa
lazy from scipy.sparse import csr_array

from gasworks.errors import InputError
from gasworks.graph import arrow
from gasworks.graph.ids import Ids

MERGES = {"sum": np.add, "min": np.minimum}


@dataclass(frozen=True)
class Origin:
    """Where a graph came from, and how it was read."""

    name: str = "graph"
    format: str = "in memory"
    separator: str | None = None
    header: bool | None = None
    source: str | None = None
    target: str | None = None
    weight: str | None = None
    bad_rows: int = 0

    def summary(self) -> str:
        """One line for the user."""
        facts = [self.format]
        if self.separator:
            facts.append(f"separated by {self.separator}")
        if self.header is not None:
            facts.append("header" if self.header else "no header")
        if self.source:
            facts += [f"source {self.source}", f"target {self.target}"]
        facts.append(f"weight {self.weight}" if self.weight else "no weights")
        if self.bad_rows:
            facts.append(f"{self.bad_rows:,} bad rows set aside")
        return f"{self.name}: {', '.join(facts)}"


@dataclass(eq=False, repr=False)
class Graph:
    """Vertices 0 to n-1, named by `ids`, and an edge from each `source` to its `target`.

    An undirected edge is stored once. Treat a graph as immutable: operations return a new one.
    A worker's slice holds the rows from `first_row` and the ids from `first_id`, and `n` is still
    that of the whole graph. In a graph of ratings, the first `users` vertices are the users.

    >>> graph = Graph(ids=Ids(["a", "b"]), source=[0, 0, 1], target=[1, 1, 1], weight=[1, 2, 5])
    >>> graph.simple().to_arrow().to_pylist()
    [{'source': 'a', 'target': 'b', 'weight': 3.0}]
    """

    ids: Ids
    source: np.ndarray
    target: np.ndarray
    weight: np.ndarray | None = None
    undirected: bool = False
    columns: dict[str, np.ndarray] = field(default_factory=dict)
    origin: Origin = Origin()
    users: int | None = None
    n: int = -1
    first_row: int = 0
    first_id: int = 0

    def __post_init__(self) -> None:
        if not isinstance(self.ids, Ids):
            self.ids = Ids(self.ids)
        if self.n < 0:  # built by hand; compiled loops check no bounds, so check them here
            self.n = len(self.ids)
            if not (_are_indices(self.source, self.n) and _are_indices(self.target, self.n)):
                raise InputError(f"source and target must hold indices from 0 to {self.n - 1}")
        self.source = np.ascontiguousarray(self.source, np.int32)
        self.target = np.ascontiguousarray(self.target, np.int32)
        if self.weight is not None:
            self.weight = np.ascontiguousarray(self.weight, np.float64)
            if not self.origin.weight:
                self.origin = replace(self.origin, weight="given")
        others = [self.target, self.weight, *self.columns.values()]
        if any(other is not None and len(other) != self.edges for other in others):
            raise InputError("the columns of a graph's edges must have the same length")

    @property
    def edges(self) -> int:
        """The number of edges held."""
        return len(self.source)

    def rows(self, which: Any) -> Graph:
        """The same vertices with only some edges: a slice, a mask or row numbers."""
        return replace(
            self,
            source=self.source[which],
            target=self.target[which],
            weight=None if self.weight is None else self.weight[which],
            columns={name: column[which] for name, column in self.columns.items()},
        )

    def slice(self, rank: int, size: int) -> Graph:
        """The rows and the ids that worker `rank` of `size` starts with."""
        if size == 1:
            return self
        rows, ids = share(self.edges, rank, size), share(self.n, rank, size)
        return replace(self.rows(rows), ids=self.ids[ids], first_row=rows.start, first_id=ids.start)

    def simple(self, merge: str = "sum") -> Graph:
        """Without self loops, and with repeated edges merged, in order of source and target.

        Weights merge by "sum" or "min". Other columns keep the first row's value.
        """
        if merge not in MERGES:
            raise InputError(f"merge must be 'sum' or 'min', not {merge!r}")
        keys = self.pair_keys()
        keys[self.source == self.target] = -1
        if self.weight is None and not self.columns:
            keys.sort()
            first = np.flatnonzero(np.diff(keys, prepend=-1))
            weight, columns = None, {}
        else:
            order = np.argsort(keys, kind="stable")
            keys = keys[order]
            first = np.flatnonzero(np.diff(keys, prepend=-1))
            columns = {name: column[order[first]] for name, column in self.columns.items()}
            weight = self.weight
            if weight is not None:
                weight = MERGES[merge].reduceat(weight[order], first)
        keys = keys[first]
        return replace(
            self, source=keys >> 32, target=keys & 0xFFFFFFFF, weight=weight, columns=columns
        )

    def pair_keys(self) -> np.ndarray:
        """An int64 for each edge, equal for repeated edges, with the source in its upper half."""
        source, target = self.source, self.target
        if self.undirected:
            source, target = np.minimum(source, target), np.maximum(source, target)
        keys = np.left_shift(source, 32, dtype=np.int64)
        keys |= target
        return keys

    def reverse(self) -> Graph:
        """With every edge turned round."""
        return replace(self, source=self.target, target=self.source, users=None)

    def subgraph(self, vertices: Any = None, edges: Any = None) -> Graph:
        """The vertices and the edges that boolean masks choose. An edge needs both its ends."""
        kept = np.ones(self.edges, bool) if edges is None else _mask(edges, self.edges, "edge")
        if vertices is None:
            return self.rows(kept)
        chosen = _mask(vertices, self.n, "vertex")
        graph = self.rows(kept & chosen[self.source] & chosen[self.target])
        index = np.cumsum(chosen, dtype=np.int32) - 1
        return replace(
            graph,
            ids=self.ids.take(np.flatnonzero(chosen)),
            n=int(chosen.sum()),
            source=index[graph.source],
            target=index[graph.target],
            users=None if self.users is None else int(chosen[: self.users].sum()),
        )

    def contract(self, labels: Any) -> Graph:
        """One vertex for each label, which is its id. Every edge stays; `simple()` merges them."""
        if isinstance(labels, np.ndarray) and labels.dtype != object:
            labels = Ids(labels)
        labels = labels if isinstance(labels, Ids) else Ids(list(labels))
        if len(labels) != self.n:
            raise InputError(f"expected a label for each of {self.n} vertices, got {len(labels)}")
        if labels.kind == "integer":
            names, index = np.unique(labels.values, return_inverse=True)
            ids = Ids(names)
        else:
            seen: dict[Any, int] = {}
            index = np.array([seen.setdefault(label, len(seen)) for label in labels], np.int32)
            ids = Ids(list(seen))
        source, target = index[self.source], index[self.target]
        return replace(self, ids=ids, n=len(ids), source=source, target=target, users=None)

    def require_weights(self, nonnegative: bool = True) -> None:
        """Refuse weights that are NaN, infinite or (if `nonnegative`) below 0."""
        if self.weight is None or not len(bad := unusable(self.weight, nonnegative)):
            return
        row = int(bad[0])
        edge = f"edge {self.first_row + row + 1}"
        if len(self.ids) == self.n:
            edge = f"the edge from {self.ids[self.source[row]]!r} to {self.ids[self.target[row]]!r}"
        fault = weight_fault(self.weight[row])
        raise InputError(f"{self.origin.name}, {edge}: {fault} (--weight none ignores weights)")

    def to_arrow(self) -> Any:
        """The edges as an Arrow table."""
        ends = {"source": self.ids.take(self.source), "target": self.ids.take(self.target)}
        arrays = {name: ids.to_arrow() for name, ids in ends.items()}
        arrays |= {name: arrow.from_numpy(column) for name, column in self._numbers().items()}
        return pa.table(arrays)

    def to_pandas(self) -> Any:
        """The edges as a pandas DataFrame."""
        ids = self.ids.to_numpy()
        ends = {"source": ids[self.source], "target": ids[self.target]}
        return pd.DataFrame(ends | self._numbers())

    def to_polars(self) -> Any:
        """The edges as a Polars DataFrame."""
        return pl.from_arrow(self.to_arrow())

    def to_scipy(self) -> Any:
        """The adjacency matrix in CSR form, by vertex index. Repeated edges add up."""
        source, target = self.source, self.target
        weight = np.ones(self.edges) if self.weight is None else self.weight
        if self.undirected:
            back = source != target
            source, target = np.append(source, target[back]), np.append(target, source[back])
            weight = np.append(weight, weight[back])
        return csr_array((weight, (source, target)), shape=(self.n, self.n))

    def to_networkx(self) -> Any:
        """A NetworkX graph; a multigraph if an edge is repeated."""
        kinds = [[nx.DiGraph, nx.MultiDiGraph], [nx.Graph, nx.MultiGraph]][self.undirected]
        graph = kinds[len(np.unique(self.pair_keys())) < self.edges]()
        ids = self.ids.to_list()
        if len(set(ids)) < len(ids):
            raise InputError("NetworkX cannot keep apart a user and an item that have the same id")
        graph.add_nodes_from(ids)
        numbers = {name: column.tolist() for name, column in self._numbers().items()}
        graph.add_edges_from(
            (ids[u], ids[v], {name: column[row] for name, column in numbers.items()})
            for row, (u, v) in enumerate(zip(self.source, self.target, strict=True))
        )
        return graph

    def __repr__(self) -> str:
        return f"<Graph: {self._headline()}>"

    def _repr_html_(self) -> str:
        head = self.rows(np.s_[: 5 if len(self.ids) == self.n else 0])
        columns = {"source": self.ids.take(head.source), "target": self.ids.take(head.target)}
        rows = zip(*columns.values(), *head._numbers().values(), strict=True)
        table = _html_row("th", [*columns, *head._numbers()])
        table += "".join(_html_row("td", row) for row in rows)
        summary = html.escape(self.origin.summary())
        return (
            # The classes keep MathJax from reading ids with dollar signs as formulas.
            f'<div class="tex2jax_ignore mathjax_ignore"><p><b>Graph</b>: {self._headline()}'
            f"<br><small>{summary}</small></p><table>{table}</table></div>"
        )

    def _headline(self) -> str:
        kind = "undirected" if self.undirected else "directed"
        weighted = "" if self.weight is None else ", weighted"
        vertices = "1 vertex" if self.n == 1 else f"{self.n:,} vertices"
        edges = "1 edge" if self.edges == 1 else f"{self.edges:,} edges"
        return f"{vertices}, {edges}, {kind}{weighted}"

    def _numbers(self) -> dict[str, np.ndarray]:
        return ({} if self.weight is None else {"weight": self.weight}) | self.columns


def share(count: int, rank: int, size: int) -> slice:
    """Worker `rank`'s even part of `count` things."""
    return slice(count * rank // size, count * (rank + 1) // size)


def unusable(weight: np.ndarray, nonnegative: bool = True) -> np.ndarray:
    """The positions of weights that are NaN, infinite or (if `nonnegative`) below 0."""
    least = 0.0 if nonnegative else -np.finfo(np.float64).max
    return np.flatnonzero(~((weight >= least) & (weight < np.inf)))


def weight_fault(weight: float) -> str:
    """Why `weight` cannot be used."""
    fault = "negative" if np.isfinite(weight) else "not a finite number"
    return f"the weight {weight:g} is {fault}"


def _are_indices(values: Any, n: int) -> bool:
    """Asked before the cast to int32, which would make 0 of 2**32 and 1 of 1.9."""
    array = np.asarray(values)
    if array.ndim != 1 or not len(array):
        return array.ndim == 1
    whole = array.dtype.kind in "iu" or (array.dtype.kind == "f" and (array == array.round()).all())
    return bool(whole and array.min() >= 0 and array.max() < n)


def _mask(values: Any, count: int, what: str) -> np.ndarray:
    mask = np.asarray(values)
    if mask.shape != (count,) or (count and mask.dtype != bool):
        raise InputError(f"expected a boolean mask with one value for each {what} ({count})")
    return mask.astype(bool, copy=False)


def _html_row(tag: str, cells: Any) -> str:
    texts = (str(cell) if str(cell).isprintable() else repr(cell) for cell in cells)
    return "<tr>" + "".join(f"<{tag}>{html.escape(text)}</{tag}>" for text in texts) + "</tr>"
