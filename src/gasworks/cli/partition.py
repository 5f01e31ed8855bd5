"""`gasworks partition`: what each partitioner would make of a graph."""

import argparse
import sys
from typing import Any

from ..algorithms.command import Option
from ..partition import partition_costs
from . import terminal
from .options import ENGINE, FILE, add_input, integer
from .parsing import add_command, add_options, check, given
from .partitioner import partitioner

OPTIONS = (
    Option("--workers", "N", "the number of parts; no process is started", integer, required=True),
    Option(
        "--partition",
        "NAME",
        "only this one, or FILE.py:function; repeatable",
        partitioner,
        keyword="partitions",
        repeat=True,
    ),
    *(option for option in ENGINE if option.name == "threads"),
)


def add_commands(subparsers: Any) -> None:
    about = "compare the ways to split a graph among workers"
    parser = add_command(subparsers, "partition", about, "partition edges.tsv --workers 16")
    add_options(parser, "partition", OPTIONS)
    add_input(parser)
    parser.set_defaults(handler=_partition)


def _partition(args: argparse.Namespace) -> int:
    check(args)
    with terminal.progress() as progress:
        progress("partitioning")
        costs = partition_costs(args.files, **given(args, (*OPTIONS, *FILE)))
    header = ["partition", "replication", "balance", "bytes_per_round", "seconds"]
    thousands = "," * sys.stdout.isatty()
    formats = ["", ".3f", ".3f", thousands, ".3f"]
    rows = [list(map(format, cost, formats)) for cost in costs]
    if sys.stdout.isatty():
        terminal.table(header, rows, [name == "partition" for name in header])
    else:
        print("\n".join(map("\t".join, [header, *rows])))
    return 0
