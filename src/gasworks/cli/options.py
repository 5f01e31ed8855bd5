"""The options that commands share."""

from ..algorithms.command import Option
from ..datasets.options import FORMATS
from ..gas import MODES
from ..partition import DEFAULT, STRATEGIES
from .parsing import Parser, add_options
from .partitioner import partitioner


def integer(text: str) -> int:
    if int(text) < 0:
        raise ValueError
    return int(text)


integer.__name__ = "whole number"  # argparse's message names the type

FILE = (
    Option("--source", "COL", "the column that edges leave: a name, or a number from 1"),
    Option("--target", "COL", "the column that edges reach"),
    Option("--weight", "COL", "the column of weights, or `none`"),
    Option("--undirected", None, "each row is an edge both ways"),
    Option("--simple", None, "merge repeated edges and drop self loops"),
    Option("--vertices", "FILE", "ids to include even if no edge names them", reads=True),
    Option("--header", None, "the first row names the columns"),
    Option("--no-header", None, "the first row is an edge", keyword="header", value=False),
    Option("--separator", "TEXT", "a character, or tab, comma, semicolon, pipe or blanks"),
    Option("--encoding", "NAME", "if the text is not UTF-8"),
    Option("--ids", "text", "keep ids that look like integers as text"),
    Option("--format", "NAME", ", ".join(FORMATS)),
    Option("--bad-rows", "FILE", "put unreadable rows there and go on", writes=True),
)
ENGINE = (
    Option("--workers", "N", "processes (default 1)", integer),
    Option("--threads", "N", "threads in each (default: all usable cores, shared out)", integer),
    Option("--mode", "NAME", ", ".join(MODES)),
    Option("--staleness", "S", "in ssp, the most rounds that a worker leads (default 2)", integer),
    Option(
        "--partition",
        "NAME",
        f"{', '.join(STRATEGIES)} or FILE.py:function (default {DEFAULT})",
        partitioner,
    ),
    Option("--kernel", "NAME", "block (default), edge, or python to debug"),
    Option("--rounds", "N", "stop after at most N rounds", integer),
    Option("--seed", "N", "of all random choices (default 0)", integer),
    Option("--checkpoint", "DIR", "save there as it goes, and resume from there"),
    Option("--checkpoint-every", "SECONDS", "default: as often as costs 3% of the time", float),
    Option("--retries", "N", "times that lost workers are replaced (default 3)", integer),
    Option("--scheduler", "ADDRESS", "start the workers on this Dask cluster", keyword="client"),
)
OUTPUT = (
    Option("--output", "FILE", "write the result: .tsv, .csv, .parquet or DIR/", writes=True),
    Option("--top", "K", "only the top K rows", integer),
    Option("--report", "FILE.json", "write the counts and times of the run", writes=True),
)


def add_input(parser: Parser) -> None:
    """The files of a graph, as `args.files`, and the options of reading them."""
    about = "edge files, folders of parts, or - for standard input"
    parser.add_argument("files", nargs="+", metavar="FILE", help=about)
    add_options(parser, "reading the files", FILE)
