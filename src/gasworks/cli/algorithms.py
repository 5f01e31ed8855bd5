"""A command for each algorithm in `api.py`, and `run` for the user's own."""

import argparse
import json
import sys
from collections.abc import Iterator
from typing import Any

from .. import api, datasets
from ..runtime import Result
from . import programs, terminal
from .options import ENGINE, OUTPUT, add_input
from .parsing import Parser, add_command, add_options, check, given


def functions() -> dict[str, Any]:
    """Each command that turns a graph into a result."""
    listed = {name: each for name in vars(api) if hasattr(each := getattr(api, name), "command")}
    return listed | {"run": programs.run}


def add_parsers(subparsers: Any, before: str = "") -> Iterator[Parser]:
    """A parser for each algorithm, with its own options and those of its input."""
    for name, function in functions().items():
        command = function.command
        parser = add_command(subparsers, name, command.about, f"{before}{name} {command.example}")
        parser.set_defaults(function=function)
        if function is programs.run:
            parser.add_argument("program", metavar=programs.PROGRAM.metavar)
            parser.set_defaults(options=(programs.PROGRAM,))
        add_options(parser, name, command.options)
        add_input(parser)
        yield parser


def add_commands(subparsers: Any) -> None:
    for parser in add_parsers(subparsers):
        add_options(parser, "the result", OUTPUT)
        add_options(parser, "the engine", ENGINE)
        parser.set_defaults(handler=_run)


def _run(args: argparse.Namespace) -> int:
    check(args)
    keywords = given(args, (option for option in args.options if option not in OUTPUT))
    if datasets.names_folder(args.output):
        keywords["collect"] = False
    with terminal.progress(shown=args.kernel != "python") as progress:
        result = args.function(args.files, progress=progress, **keywords)
    deliver(result, args)
    terminal.summarise(result.report)
    return 3 if result.report.gave_up else 0


def deliver(result: Result, args: argparse.Namespace) -> None:
    """Send a result where the `OUTPUT` options say."""
    rows = result if args.top is None else result.best(args.top)
    try:
        if args.output:
            rows.write(args.output)
        elif sys.stdout.isatty():
            terminal.show(result, args.top)
        else:
            sys.stdout.flush()
            rows.write(sys.stdout.buffer)
            sys.stdout.flush()
    finally:  # also when the pipe was closed
        if args.report:
            with datasets.whole_file(args.report) as stream:
                stream.write(json.dumps(result.report.to_dict(), indent=2).encode() + b"\n")
