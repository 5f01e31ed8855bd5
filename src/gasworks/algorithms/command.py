"""How an algorithm's function appears on the command line."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Option:
    """`--some-name` is passed as the keyword `some_name`, and only if it is given."""

    flag: str
    metavar: str | None  # None: a switch
    help: str
    type: Callable[[str], Any] = str
    keyword: str | None = None  # if it is not the flag's name
    value: Any = True  # what a switch passes
    repeat: bool = False  # collects a list
    required: bool = False
    reads: bool = False  # names a file, which no output may overwrite
    writes: bool = False  # names a file, which is checked before the work

    @property
    def name(self) -> str:
        return self.keyword or self.flag.removeprefix("--").replace("-", "_")


@dataclass(frozen=True)
class Command:
    about: str
    example: str
    options: tuple[Option, ...] = ()


START = Option("--from", "ID", "the vertex to start from", keyword="start", required=True)


def command[F: Callable[..., Any]](about: str, example: str, *options: Option) -> Callable[[F], F]:
    """Make `function(graph, **options)` a command of the same name, once `api.py` lists it."""

    def mark(function: F) -> F:
        function.command = Command(about, example, options)  # type: ignore[attr-defined]
        return function

    return mark
