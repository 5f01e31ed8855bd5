"""The input files. Each is made when first needed, and one that exists is kept."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl
from scipy.sparse.csgraph import breadth_first_order

from benchmarks.peers import parse, read_edges, read_table
from benchmarks.peers.with_scipy import matrix
from gasworks.datasets import generators
from gasworks.graph import Graph


@dataclass(frozen=True)
class Inputs:
    folder: Path
    seed: int = 0
    real: Path | None = None  # public data sets, which cannot be generated

    def has(self, name: str) -> bool:
        return name in RECIPES or self._place(name).exists()

    def path(self, name: str) -> Path:
        path = self._place(name)
        if not path.exists():
            self.folder.mkdir(parents=True, exist_ok=True)
            partial = path.with_name(f"{name}.partial")
            _write(RECIPES[name](self), partial, path.suffix)
            partial.rename(path)
        return path

    def table(self, name: str) -> pl.DataFrame:
        return read_table(self.path(name))

    def rng(self) -> np.random.Generator:
        return np.random.default_rng(self.seed)

    def _place(self, name: str) -> Path:
        return (self.real if self.real and name not in RECIPES else self.folder) / name


Recipe = Callable[[Inputs], pl.DataFrame]


def _write(table: pl.DataFrame, path: Path, suffix: str) -> None:
    with path.open("wb") as file:
        if suffix == ".parquet":
            table.write_parquet(file)
        elif suffix == ".csv":
            table.write_csv(file)
        elif suffix == ".txt":
            file.write(b"# A directed graph\r\n# FromNodeId ToNodeId\r\n")
            file.flush()
            table.write_csv(file, include_header=False, separator=" ", line_terminator="\r\n")
        else:
            table.write_csv(file, include_header=False, separator="\t")


def _pairs(source: object, target: object) -> pl.DataFrame:
    return pl.DataFrame({"source": source, "target": target})


def _generated(generator: Callable[..., Graph], *sizes: float) -> Recipe:
    def recipe(inputs: Inputs) -> pl.DataFrame:
        graph = generator(*sizes, seed=inputs.seed)
        source, target = graph.ids.values[graph.source], graph.ids.values[graph.target]
        if graph.users:
            return pl.DataFrame({"user": source, "item": target, "rating": graph.weight})
        table = _pairs(source, target)
        return table if graph.weight is None else table.with_columns(w=graph.weight.astype(int))

    return recipe


def _renamed(inputs: Inputs, name: str, ids: Callable[[int], pl.Series]) -> pl.DataFrame:
    """The same graph, with `ids(n)[i]` in place of i."""
    source, target = inputs.table(name)
    new = ids(max(source.max(), target.max()) + 1)
    return _pairs(new.gather(source), new.gather(target))


def _calls(inputs: Inputs) -> pl.DataFrame:
    rng = inputs.rng()

    def phones(n: int) -> pl.Series:
        return "+44" + pl.Series(10**8 + rng.choice(9 * 10**8, n, replace=False)).cast(pl.String)

    caller, callee = _renamed(inputs, "social1m.tsv", phones)
    seconds = rng.integers(1, 3600, len(caller))
    return pl.DataFrame({"caller": caller, "callee": callee, "seconds": seconds})


def _sparse(inputs: Inputs) -> pl.DataFrame:
    rng = inputs.rng()
    return _renamed(inputs, "social1m.tsv", lambda n: pl.Series(rng.choice(2**62, n, False)))


def _urls(inputs: Inputs) -> pl.DataFrame:
    def urls(n: int) -> pl.Series:
        page = pl.int_range(n)
        url = pl.format("https://site{}.example.org/articles/archive/{}.html", page % 997, page)
        return pl.select(url).to_series()

    return _renamed(inputs, "social400k.tsv", urls)


def _crawl(inputs: Inputs) -> pl.DataFrame:
    """Ids in the order in which a crawler would meet them, and rows by source."""
    edges = read_edges(parse(["bfs", str(inputs.path("social1m.tsv"))]))
    met, _ = breadth_first_order(matrix(edges), np.bincount(edges.source).argmax())
    place = np.argsort(np.append(met, np.setdiff1d(np.arange(edges.n), met)))
    return _pairs(place[edges.source], place[edges.target]).sort("source")


def _star(inputs: Inputs) -> pl.DataFrame:
    """The hub points to half of the others, and the rest point to it."""
    leaf = np.arange(1, 2_000_000)
    return _pairs(leaf * (leaf % 2), leaf * (1 - leaf % 2))


def _path(n: int) -> Recipe:
    return lambda _: _pairs(np.arange(n - 1), np.arange(1, n))


def _dense(inputs: Inputs) -> pl.DataFrame:
    linked = inputs.rng().random((2000, 2000)) < 0.5
    np.fill_diagonal(linked, False)
    return _pairs(*np.nonzero(linked))


def _ratings(name: str, *sizes: int) -> dict[str, Recipe]:
    """Ratings; nine tenths of them to learn from; and the other pairs, to predict."""

    def split(inputs: Inputs) -> tuple[pl.DataFrame, pl.DataFrame]:
        table = inputs.table(f"{name}.csv")
        return table.slice(len(table) // 10), table.head(len(table) // 10)  # rows are shuffled

    def pairs(inputs: Inputs) -> pl.DataFrame:
        train, test = split(inputs)
        for side in "user", "item":  # libraries differ on what they never saw
            test = test.join(train, on=side, how="semi")
        return test.drop("rating")

    return {
        f"{name}.csv": _generated(generators.ratings, *sizes),
        f"{name}-train.csv": lambda inputs: split(inputs)[0],
        f"{name}-pairs.csv": pairs,
    }


RECIPES: dict[str, Recipe] = {
    "small.tsv": _generated(generators.communities, 8000, 14.5),
    "social400k.tsv": _generated(generators.communities, 400_000, 14.5),
    "social1m.tsv": _generated(generators.communities, 1_000_000, 14.5),
    "social4m.tsv": _generated(generators.communities, 4_000_000, 14.5),
    "kron20.tsv": _generated(generators.kronecker, 20),
    "kron22.tsv": _generated(generators.kronecker, 22),
    "road10k.tsv": _generated(generators.lattice, 100),
    "road2m.tsv": _generated(generators.lattice, 1414),
    "calls1m.csv": _calls,
    **_ratings("ratings100k", 1000, 1000, 140_000),
    **_ratings("ratings10m", 70_000, 10_000, 11_500_000),
    "social1m-untidy.txt": lambda inputs: inputs.table("social1m.tsv"),
    "social1m.parquet": lambda inputs: _pairs(*inputs.table("social1m.tsv")),
    "social1m-sparse.tsv": _sparse,
    "crawl1m.tsv": _crawl,
    "urls400k.tsv": _urls,
    "star2m.tsv": _star,
    "dense2k.tsv": _dense,
    "path100k.tsv": _path(100_000),
    "idle1m.tsv": lambda _: pl.DataFrame({"id": np.arange(100_000, 1_100_000)}),
}
