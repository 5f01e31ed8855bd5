"""Is an answer right, and how good? Nothing here shares code with gasworks.

A check takes the result table and the command line. It raises `Wrong`, or returns the figures of
quality that the job has.
"""

import hashlib
from collections.abc import Callable
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks.peers import DAMPING, Options, parse, read_edges, read_table, table, with_scipy

Quality = dict[str, float]


class Wrong(Exception):
    """The result is not an answer to the job."""


def _require(holds: object, fault: str) -> None:
    if not holds:
        raise Wrong(fault)


def kept(file: Path, what: object, suffix: str) -> Path:
    """Where to keep something that is worked out from `file`, for as long as that is unchanged."""
    stat = file.stat()
    key = hashlib.sha256(repr((stat.st_size, stat.st_mtime_ns, what)).encode()).hexdigest()[:16]
    folder = file.parent / "references"
    folder.mkdir(exist_ok=True)
    return folder / f"{file.name}-{key}{suffix}"


def _cached(file: Path, what: object, make: Callable[[], pl.DataFrame]) -> pl.DataFrame:
    path = kept(file, what, ".parquet")
    if not path.exists():
        make().write_parquet(partial := path.with_suffix(".partial"))
        partial.rename(path)
    return pl.read_parquet(path)


def busiest(file: Path) -> str:
    """The id with the most out-edges: a search from there has something to find."""
    return str(
        _cached(file, "busiest", lambda: read_table(file).select(pl.nth(0).mode().min())).item()
    )


def sweeps(file: Path) -> int:
    """How many plain sweeps from ranks of 1, normalised at the end, come within the tolerance."""
    options = parse(["pagerank", str(file)])
    right, (inward, share) = reference(options)["rank"], with_scipy.pull(read_edges(options))
    rank, count = np.ones(len(right)), 0
    while np.abs(rank / rank.sum() - right.to_numpy()).sum() > options.tolerance:
        rank, count = 1 - DAMPING + inward @ (rank * share), count + 1
    return count


def reference(options: Options) -> pl.DataFrame:
    """SciPy's answer, a thousand times closer than the tolerance."""

    def solve() -> pl.DataFrame:
        edges = read_edges(options)
        tight = Options(**vars(options) | {"tolerance": options.tolerance / 1000})
        return table(edges, getattr(with_scipy, options.job)(edges, tight))

    question = {key: value for key, value in vars(options).items() if key not in ("o", "report")}
    return _cached(options.file, sorted(question.items()), solve)


def _by_vertex(result: pl.DataFrame, ids: pl.Series) -> pl.DataFrame:
    """The result's rows in the order of `ids`."""
    found = ids.cast(pl.String).to_frame("id").join(result, on="id", maintain_order="left")
    once = len(result) == len(found) == len(ids) == found["id"].n_unique()
    _require(once, "not one row for each vertex")
    return found


def _numbers(column: pl.Series) -> np.ndarray:
    return column.cast(pl.Float64).to_numpy()


def _labels(column: pl.Series) -> np.ndarray:
    _require(not column.has_nulls(), "a vertex has no label")
    return column.rank("dense").to_numpy().astype(np.int64)


def _ranks(result: pl.DataFrame, options: Options) -> Quality:
    right = reference(options)
    rank = _numbers(_by_vertex(result, right["id"])["rank"])
    error = np.abs(rank - right["rank"].to_numpy()).sum() / right["rank"].sum()
    _require(error <= options.tolerance, f"L1 error {error:.2g}")
    return {"L1 error": error}


def _equal(result: pl.DataFrame, options: Options) -> Quality:
    right = reference(options)
    result = _by_vertex(result, right["id"])
    for column in right.drop("id"):
        same = np.isclose(_numbers(result[column.name]), _numbers(column), rtol=1e-9, atol=0)
        _require(same.all(), f"{column.name} differs at {np.count_nonzero(~same):,} vertices")
    return {}


def _same_groups(result: pl.DataFrame, options: Options) -> Quality:
    right = reference(options)
    result = _by_vertex(result, right["id"])
    both = pl.DataFrame({"found": result["component"], "right": right["component"]})
    _require(
        both.n_unique() == both["found"].n_unique() == both["right"].n_unique(), "other groups"
    )
    _require((_numbers(result["size"]) == _numbers(right["size"])).all(), "wrong sizes")
    return {}


def nmi(a: np.ndarray, b: np.ndarray) -> float:
    """Mutual information of two labellings, over the mean of their entropies."""

    def entropy(labels: np.ndarray) -> float:
        share = np.unique(labels, return_counts=True)[1] / len(labels)
        return -(share * np.log(share)).sum()

    return 2 - 2 * entropy(a * (b.max() + 1) + b) / (entropy(a) + entropy(b))


def _communities(result: pl.DataFrame, options: Options) -> Quality:
    edges = read_edges(options)
    label = _labels(_by_vertex(result, edges.ids)["community"])
    ends = label[edges.source], label[edges.target]
    volume = np.bincount(np.concatenate(ends)) / (2 * len(edges.source))
    quality = {"modularity": np.mean(ends[0] == ends[1]) - volume @ volume}
    for truth in options.file.parent.glob(f"{options.file.stem}-*labels.txt"):
        vertex, group = (column.to_numpy() for column in read_table(truth))
        quality["NMI"] = nmi(label[vertex], group)
    return quality


def _scored(result: pl.DataFrame, options: Options) -> tuple[pl.DataFrame, pl.DataFrame]:
    """The result as numbers, and all the ratings of which the input is a part."""
    result = result.cast({"user": pl.Int64, "item": pl.Int64, "score": pl.Float64})
    _require(np.isfinite(result["score"].to_numpy()).all(), "a score is no number")
    _require(result.n_unique(["user", "item"]) == len(result), "a pair is repeated")
    return result, read_table(options.file.with_name(options.file.name.replace("-train", "")))


def _recommendations(result: pl.DataFrame, options: Options) -> Quality:
    result, ratings = _scored(result, options)
    train, pair = read_table(options.file), ["user", "item"]
    counts = result["user"].unique_counts()
    _require(
        len(counts) == train["user"].n_unique() and (counts == 10).all(), "not 10 for each user"
    )
    _require(train.join(result, on=pair, how="semi").is_empty(), "a seen item is recommended")
    held_out = ratings.join(train, on=pair, how="anti")
    hits = len(held_out.join(result, on=pair, how="semi"))
    return {"precision at 10": hits / (10 * held_out["user"].n_unique())}


def _predictions(result: pl.DataFrame, options: Options) -> Quality:
    result, ratings = _scored(result, options)
    asked, pair = read_table(options.predict), ["user", "item"]
    both = ratings.join(asked.join(result, on=pair), on=pair)
    _require(len(both) == len(asked) == len(result), "not one row for each pair")
    return {"RMSE": float(np.sqrt(((both["score"] - both["rating"]) ** 2).mean()))}


def _waits(result: pl.DataFrame, options: Options) -> Quality:
    _require((_numbers(result["error"]) <= options.tolerance).all(), "a mode ends too far off")
    waited = _numbers(result["waiting"]) * _numbers(result["seconds"])
    return {
        f"seconds {mode} waits": each for mode, each in zip(result["mode"], waited, strict=True)
    }


def _cut(result: pl.DataFrame, options: Options) -> Quality:
    return {name: _numbers(result[name]).item() for name in ("replication", "balance", "seconds")}


CHECKS: dict[str, Callable[[pl.DataFrame, Options], Quality]] = {
    "pagerank": _ranks,
    "influence": _ranks,
    "hits": _equal,
    "smoothing": _equal,
    "least": _equal,
    "compare": _waits,
    "partition": _cut,
    "components": _same_groups,
    "bfs": _equal,
    "distances": _equal,
    "triangles": _equal,
    "kcore": _equal,
    "communities": _communities,
    "implicit": _recommendations,
    "explicit": _predictions,
}


def check(options: Options) -> Quality:
    """Judge the result file of this command line."""
    try:
        return CHECKS[options.job](
            pl.read_csv(options.o, separator="\t", infer_schema=False), options
        )
    except (pl.exceptions.PolarsError, FileNotFoundError) as error:
        raise Wrong(str(error).splitlines()[0]) from error
