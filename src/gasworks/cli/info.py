"""`gasworks info`: what was read, and how."""

import argparse
from typing import Any

from .. import datasets
from ..datasets.limits import in_words
from ..text import printable
from . import terminal
from .options import FILE, add_input
from .parsing import add_command, check, given

BAR = 40  # characters in the longest bar


def add_commands(subparsers: Any) -> None:
    parser = add_command(subparsers, "info", "show what was read, and how", "info edges.csv")
    add_input(parser)
    parser.set_defaults(handler=_info)


def _info(args: argparse.Namespace) -> int:
    check(args)
    with terminal.progress() as progress:
        progress("reading")
        facts = datasets.describe(datasets.read(args.files, **given(args, FILE)))
    weights = facts["weights"]
    lines = {
        "read": facts["summary"],
        "direction": "undirected" if facts["undirected"] else "directed",
        "ids": facts["ids"],
        "vertices": facts["vertices"],
        "edges": facts["edges"],
        "weights": f"{weights[0]:g} to {weights[1]:g}" if weights else "none",
        "repeated edges": facts["repeats"],
        "self loops": facts["loops"],
        "mutual edges": facts["mutual"],
        "sinks": facts["sinks"],
        "isolated": facts["isolated"],
        "largest degree": facts["max_degree"],
        "memory for a run": f"about {in_words(max(facts['memory'], 10**6))}, besides Python's own",
    }
    for name, value in lines.items():
        if value is not None:
            print(f"{name:18}{f'{value:,}' if isinstance(value, int) else printable(value)}")
    print(f"\n{'degree':>17} {'vertices':>11}")
    most = max((count for _, _, count in facts["degrees"]), default=1)
    for low, high, count in facts["degrees"]:
        span = f"{low:,}" + (f"-{high:,}" if high > low else "")
        print(f"{span:>17} {count:>11,} {'#' * -(-count * BAR // most)}".rstrip())
    return 0
