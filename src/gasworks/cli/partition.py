"""`gasworks partition`: what each partitioner would make of a graph."""

import argparse
from typing import Any

import numpy as np

from .. import datasets, native
from ..algorithms.command import Option
from ..graph import Ids
from ..partition import strategy_for
from ..partition.costs import Cost, partition_costs
from ..runtime import Options, Report, Result
from . import terminal
from .algorithms import deliver
from .options import ENGINE, FILE, OUTPUT, add_input, integer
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
    add_options(parser, "the result", OUTPUT)
    parser.set_defaults(handler=_partition)


def _partition(args: argparse.Namespace) -> int:
    check(args)
    Options(args.workers, args.threads)  # refuses bad numbers before a long read
    for name in args.partitions or ():
        strategy_for(name)
    with terminal.progress() as progress, native.use_threads(args.threads):
        progress("partitioning")
        graph = datasets.read(args.files, **given(args, FILE))
        costs = partition_costs(graph, args.workers, args.partitions)
    names, *figures = zip(*costs, strict=True)
    table = dict(zip(Cost._fields, [Ids(list(names)), *map(np.array, figures)], strict=True))
    deliver(Result(table, Report(graph.n, graph.edges), descending=False), args)
    return 0
