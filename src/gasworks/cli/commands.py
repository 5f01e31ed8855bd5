"""The whole command line, put together."""

import logging
import warnings
lazy from importlib.metadata import version

from . import algorithms, compare, generate, info, partition
from .parsing import Parser
from .terminal import Notices, say


def execute(words: list[str]) -> int:
    """Run one command, and return its exit status."""
    parser = Parser(
        prog="gasworks",
        description="Graph algorithms, and your own vertex programs, on an edge file.",
        epilog="example:\n  gasworks pagerank edges.tsv\n  gasworks pagerank --help",
    )
    parser.add_argument("--version", action="store_true", help="print the version")
    subparsers = parser.add_subparsers(metavar="COMMAND")
    for module in (algorithms, compare, partition, info, generate):
        module.add_commands(subparsers)
    args, rest = parser.parse_known_args(words)
    if "files" in args and not any(word.startswith("-") for word in rest):
        args.files += rest  # those that came after an option
    elif rest:
        getattr(args, "parser", parser).refuse(rest)
    if args.version:
        print("gasworks", version("gasworks"))
        return 0
    if "handler" not in args:
        say(parser.format_help())
        return 2
    logging.getLogger().addHandler(Notices())
    logging.getLogger("gasworks").setLevel(logging.INFO)
    warnings.showwarning = lambda message, *_, **__: say(f"warning: {message}")
    status: int = args.handler(args)
    return status
