"""The other libraries, each used as an expert would, and each fed by Polars.

A module `with_LIBRARY` has a function per job. It takes the edges and the command line, builds its
structures, solves inside `with solving():`, and returns the result's columns.
"""

import argparse
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl

DAMPING = 0.85
Columns = dict[str, np.ndarray | pl.Series]
Options = argparse.Namespace
seconds: dict[str, float] = {}


@contextmanager
def solving() -> Iterator[None]:
    start = time.perf_counter()
    yield
    seconds["compute"] = time.perf_counter() - start


def parse(words: list[str]) -> Options:
    """The options of gasworks that decide the answer. Those that only steer its engine are left."""
    parser = argparse.ArgumentParser(allow_abbrev=False)
    parser.add_argument("job")
    parser.add_argument("file", type=Path)
    for name in "-o", "--report", "--vertices", "--predict":
        parser.add_argument(name, type=Path)
    for name in "--rank", "--rounds", "--sweeps":
        parser.add_argument(name, type=int)
    parser.add_argument("--tolerance", type=float, default=1e-6)
    parser.add_argument("--from", "--set", dest="start", type=lambda text: text.split("=")[-1])
    parser.add_argument("--weight")
    parser.add_argument("--undirected", action="store_true")
    parser.add_argument("--again", action="store_true")
    return parser.parse_known_args(words)[0]


def step_limit(options: Options) -> float:
    """A power iteration whose step is this small in L1 is within the tolerance."""
    return options.tolerance * (1 - DAMPING) / DAMPING


def read_table(path: Path) -> pl.DataFrame:
    """Read a benchmark input. Its name says its layout, as its owner would know it."""
    if path.suffix == ".parquet":
        return pl.read_parquet(path)
    if path.suffix == ".csv":  # phone numbers are text
        text = {"caller": pl.String, "callee": pl.String} if path.name.startswith("calls") else None
        return pl.read_csv(path, schema_overrides=text)
    if path.suffix == ".txt":
        return pl.read_csv(path, has_header=False, separator=" ", comment_prefix="#")
    schema = pl.scan_csv(path, has_header=False, separator="\t").collect_schema()
    if "sparse" not in path.name:  # 32 bits are enough, and faster
        schema = {name: pl.Int32 if kind == pl.Int64 else kind for name, kind in schema.items()}
    return pl.read_csv(path, has_header=False, separator="\t", schema=schema)


@dataclass
class Edges:
    ids: pl.Series
    source: np.ndarray
    target: np.ndarray
    weight: np.ndarray | None

    @property
    def n(self) -> int:
        return len(self.ids)

    def index(self, id: str) -> int:
        return self.ids.index_of(pl.Series([id]).cast(self.ids.dtype).item())


def read_edges(options: Options) -> Edges:
    source, target, *rest = read_table(options.file).get_columns()
    weighted = rest and (options.weight or options.job in ("distances", "implicit", "explicit"))
    weight = rest[0].cast(pl.Float64).to_numpy() if weighted else None
    if source.dtype.is_integer() and (last := max(source.max(), target.max())) < 2**31:
        # Small integer ids have no gaps in these files, so the peers are spared numbering them.
        if options.vertices:
            last = max(last, read_table(options.vertices).to_series().max())
        ids = pl.int_range(last + 1, eager=True)
    else:
        ends = pl.concat([source, target])
        ids = ends.unique()
        known = ids.to_frame("id").with_row_index()
        index = ends.to_frame("id").join(known, on="id", how="left", maintain_order="left")["index"]
        source, target = index[: len(source)], index[len(source) :]
    return Edges(ids, source.cast(pl.Int32).to_numpy(), target.cast(pl.Int32).to_numpy(), weight)


def groups(name: str, label: np.ndarray) -> Columns:
    label = np.asarray(label, np.int64)
    return {name: label, "size": np.bincount(label)[label]}


def with_clustering(triangles: np.ndarray, degree: np.ndarray) -> Columns:
    pairs = np.maximum(degree * (degree - 1.0) / 2, 1)
    return {"triangles": triangles, "clustering": triangles / pairs}


def from_clustering(clustering: np.ndarray, degree: np.ndarray) -> Columns:
    """For the libraries whose fast routine gives the coefficient alone."""
    triangles = np.rint(clustering * degree * (degree - 1.0) / 2).astype(np.int64)
    return {"triangles": triangles, "clustering": clustering}


def table(edges: Edges, columns: Columns) -> pl.DataFrame:
    """The result as gasworks lays it out."""
    return pl.DataFrame(columns if "user" in columns else {"id": edges.ids, **columns})
