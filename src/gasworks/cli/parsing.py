"""Options as argparse arguments, and back."""

import argparse
import difflib
import os
import re
from collections.abc import Iterable
from typing import Any, NoReturn

from .. import datasets
from ..algorithms.command import Option
from ..errors import InputError


class Parser(argparse.ArgumentParser):
    def __init__(self, **how: Any) -> None:
        formatter = argparse.RawDescriptionHelpFormatter
        super().__init__(**how, formatter_class=formatter, allow_abbrev=False)
        self.set_defaults(parser=self)

    def error(self, message: str) -> NoReturn:
        message = re.sub(r"expected one argument", r"\g<0> (write --option=-x for -x)", message)
        raise InputError(f"{message}; see `{self.prog} --help`")

    def refuse(self, words: list[str]) -> NoReturn:
        flag = next((word for word in words if word.startswith("-")), words[0]).partition("=")[0]
        close = difflib.get_close_matches(flag, self._option_string_actions, 1, cutoff=0.7)
        if not close and "--set" in self._option_string_actions:  # a program's own parameter
            close = [f"--set {flag.lstrip('-')}=VALUE"]
        self.error(f"unknown option {flag}" + (f" (did you mean {close[0]}?)" if close else ""))


def add_command(subparsers: Any, name: str, about: str, example: str) -> Parser:
    parser: Parser = subparsers.add_parser(
        name, help=about, description=about, epilog=f"example:\n  gasworks {example}"
    )
    return parser


def add_options(parser: Parser, title: str, options: Iterable[Option]) -> None:
    group = parser.add_argument_group(title)
    for option in options:
        how: dict[str, Any] = {"action": "store_const", "const": option.value}
        if option.metavar:
            action = "append" if option.repeat else "store"
            how = {"action": action, "type": option.type, "metavar": option.metavar}
        flags = ["-o"] * (option.flag == "--output") + [option.flag]
        group.add_argument(*flags, dest=option.name, help=option.help.replace("%", "%%"), **how)
    parser.set_defaults(options=(*(parser.get_default("options") or ()), *options))


def given(args: argparse.Namespace, options: Iterable[Option]) -> dict[str, Any]:
    """The keywords for those of the options that were given."""
    values = {option.name: getattr(args, option.name) for option in options}
    return {name: value for name, value in values.items() if value is not None}


def check(args: argparse.Namespace) -> None:
    """Before any work: every required option is there, and every output can safely be written."""
    for option in args.options:
        if option.required and getattr(args, option.name) is None:
            hint = f" (--source chooses a column; try {option.flag} {args.source})"
            needs = f"{option.flag} {option.metavar} is needed: {option.help}"
            raise InputError(needs + (hint if args.source else ""))
    inputs = [*args.files, *given(args, (each for each in args.options if each.reads)).values()]
    outputs = given(args, (each for each in args.options if each.writes))
    for name, path in outputs.items():
        datasets.check_output(path, inputs, table=name == "output")
    if len({os.path.realpath(path) for path in outputs.values()}) < len(outputs):
        raise InputError(f"two outputs have the same name: {', '.join(outputs.values())}")
