"""`gasworks compare COMMAND FILE`: any algorithm's command, in each mode."""

import argparse
import logging
from typing import Any

from ..algorithms.command import Option
from ..algorithms.compare import compare
from ..errors import InputError
from ..gas import MODES
from ..gas.blame import blamed
from . import algorithms, terminal
from .options import ENGINE, OUTPUT, integer
from .parsing import add_command, add_options, check, given
from .sources import import_file

OWN = (
    Option("--modes", "A,B", f"some of {','.join(MODES)} (default: all that are allowed)"),
    Option("--repeats", "N", "timed runs in each mode (default 5)", integer),
    Option("--accuracy", "E", "stop each mode once its error is this small", float),
    Option("--score", "FILE.py:NAME", "a function of a result, lower is better, as the error"),
    Option("--straggler", "F", "one worker, drawn by --seed, is F times as slow", float),
    Option("--spell", "SECONDS", "draw the straggler anew this often", float),
    Option("--plot", "FILE", "draw errors and timelines: .png, .svg or .pdf", writes=True),
    Option("--traces", "FILE.json", "save every run's figures and timeline", writes=True),
)
WORKERS = Option("--workers", "N", "processes (default 2)", integer)


def add_commands(subparsers: Any) -> None:
    about = "run an algorithm in each mode, to the same accuracy"
    parser = add_command(subparsers, "compare", about, "compare pagerank edges.tsv --plot a.png")
    ours = "workers", "mode", "checkpoint", "checkpoint_every"
    engine = [each for each in ENGINE if each.name not in ours]
    commands = parser.add_subparsers(metavar="COMMAND", required=True)
    for each in algorithms.add_parsers(commands, "compare "):
        add_options(each, "the comparison", OWN)
        add_options(each, "the table", OUTPUT)
        add_options(each, "the engine", [WORKERS, *engine])
        each.set_defaults(handler=_compare)


def _compare(args: argparse.Namespace) -> int:
    check(args)
    keywords = given(args, (option for option in args.options if option not in OUTPUT))
    if args.score:
        keywords["score"] = _score(args.score)
    _say_things_once()
    with terminal.progress(shown=args.kernel != "python") as progress:
        comparison = compare(args.function, args.files, progress=progress, **keywords)
    algorithms.deliver(comparison, args)
    terminal.summarise(comparison.report)
    return 3 if comparison.report.gave_up else 0


def _score(name: str) -> Any:
    path, _, wanted = name.rpartition(":")
    module = import_file(path or name, "FILE.py:NAME")
    if not callable(function := getattr(module, wanted, None)):
        raise InputError(f"{path or name} has no such function; --score takes FILE.py:NAME")
    return blamed({module.__file__})(function)


def _say_things_once() -> None:
    """Every one of the many runs has the same notices."""
    said: set[str] = set()

    def is_new(record: logging.LogRecord) -> bool:
        new = record.getMessage() not in said
        said.add(record.getMessage())
        return new

    for handler in logging.getLogger().handlers:
        handler.addFilter(is_new)
