"""`gasworks generate` and `gasworks fetch`: graphs for those who have none at hand."""

import argparse
import logging
from functools import partial
from typing import Any, NamedTuple

lazy from gasworks.datasets import check_output, generators, write_table
lazy from gasworks.datasets.named import DATA_SETS, fetch

from .parsing import add_command

log = logging.getLogger(__name__)


class Kind(NamedTuple):
    """A function of `datasets.generators`, whose defaults stand unless an option is given."""

    about: str
    example: str
    columns: tuple[str, ...]
    options: dict[str, tuple[type, str]]


KINDS = {
    "kronecker": Kind(
        "Graph500's Kronecker graph: huge hubs, no communities",
        "--scale 20",
        ("source", "target"),
        {"scale": (int, "up to 2**N vertices"), "edge_factor": (int, "edges drawn per vertex")},
    ),
    "communities": Kind(
        "a social graph: skewed degrees, most edges inside a community",
        "--vertices 1000000",
        ("source", "target"),
        {
            "vertices": (int, "how many"),
            "degree": (float, "edges drawn per vertex"),
            "mixing": (float, "share of the edges that may leave their community"),
        },
    ),
    "lattice": Kind(
        "a street grid with lengths, each street listed once (read it with --undirected)",
        "--side 1000",
        ("source", "target", "weight"),
        {"side": (int, "N by N crossings"), "missing": (float, "share of the streets left out")},
    ),
    "ratings": Kind(
        "half-star ratings from a low-rank model with noise",
        "--users 70000 --items 10000 --count 10000000",
        ("user", "item", "rating"),
        {"users": (int, "how many"), "items": (int, "how many"), "count": (int, "pairs drawn")},
    ),
}


def add_commands(subparsers: Any) -> None:
    """Add `generate` and `fetch` to the command line."""
    about = "write a random graph"
    parser = add_command(subparsers, "generate", about, "generate communities -o edges.tsv")
    parser.set_defaults(handler=_generate)
    kinds = parser.add_subparsers(dest="kind", metavar="KIND", required=True)
    for name, kind in KINDS.items():
        parser = add_command(
            kinds, name, kind.about, f"generate {name} {kind.example} -o {name}.tsv"
        )
        option = partial(parser.add_argument, default=argparse.SUPPRESS, metavar="N")
        for key, (convert, meaning) in kind.options.items():
            option("--" + key.replace("_", "-"), type=convert, help=meaning)
        parser.add_argument("--seed", type=int, default=0, metavar="N", help="default: 0")
        parser.add_argument(
            "-o", "--output", required=True, metavar="FILE", help=".tsv, .csv or .parquet"
        )

    about = "download a well-known data set and print its path"
    parser = add_command(subparsers, "fetch", about, 'pagerank "$(gasworks fetch wiki-Vote)"')
    parser.set_defaults(handler=_fetch)
    parser.add_argument("name", nargs="?", metavar="NAME", help="leave out to list the data sets")
    parser.add_argument("--folder", metavar="DIR", help="where to keep it (default: your cache)")


def _generate(args: argparse.Namespace) -> int:
    check_output(args.output)
    kind = KINDS[args.kind]
    given = {key: value for key, value in vars(args).items() if key in kind.options}
    graph = getattr(generators, args.kind)(**given, seed=args.seed)
    columns = graph.ids.take(graph.source), graph.ids.take(graph.target), graph.weight
    write_table(dict(zip(kind.columns, columns, strict=False)), args.output)
    log.info("wrote %s rows to %s", f"{len(graph.source):,}", args.output)
    return 0


def _fetch(args: argparse.Namespace) -> int:
    if args.name:
        print(fetch(args.name, args.folder))
    else:
        width = max(map(len, DATA_SETS))
        for name, entry in DATA_SETS.items():
            print(f"{name:{width}}  {entry.about}")
    return 0
