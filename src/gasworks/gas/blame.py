"""Finding the line of the user's code that an error is about."""

import inspect
import linecache
import re
import sysconfig
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from ..errors import GasworksError, ProgramError, at_line


def refuse(function: Callable[..., Any], problem: str) -> ProgramError:
    """An error that points at a method's first line."""
    return at_line(function.__code__.co_filename, function.__code__.co_firstlineno, problem)


def _inside(owner: type) -> tuple[str, int] | None:
    """Some line of a class. Its methods know theirs even in a notebook, where it does not."""
    for member in vars(owner).values():
        if inspect.isfunction(member) and member.__code__.co_filename != "<string>":
            return member.__code__.co_filename, member.__code__.co_firstlineno
    with suppress(OSError, TypeError):
        return inspect.getfile(owner), inspect.getsourcelines(owner)[1]
    return None


def refuse_declaration(program: type, problem: str, *names: str) -> ProgramError:
    """An error that points at a class, or at a name in it, such as `State` and then `rank`."""
    owners = [each for each in program.__mro__[:-2] if set(names[:1]) <= {*vars(each)}]
    owner = next(iter(owners), program)
    place = _inside(owner) or next(filter(None, map(_inside, program.__mro__[:-2])), None)
    if not place:
        return ProgramError(problem)
    file, line = place
    lines = linecache.getlines(file)

    def declaring(name: str) -> list[int]:
        pattern = re.compile(rf"\s*(class |def )?{name}\s*[:=(]")
        return [number for number, text in enumerate(lines, 1) if pattern.match(text)]

    line = max((each for each in declaring(owner.__name__) if each <= line), default=line)
    for name in names:
        line = min((each for each in declaring(name) if each >= line), default=line)
    return at_line(file, line, problem)


@contextmanager
def declaring(program: Any, *names: str) -> Iterator[None]:
    """Give the line of a declaration to an error in reading it."""
    try:
        yield
    except ProgramError as error:
        raise refuse_declaration(type(program), str(error), *names) from None


def _is_users(file: str) -> bool:
    installed = (sysconfig.get_path(name) for name in ("stdlib", "purelib", "platlib"))
    return not file.startswith((*installed, str(Path(__file__).parents[1]), "<frozen", "<string>"))


@contextmanager
def blamed(files: set[str], passing: type = GasworksError) -> Iterator[None]:
    """Turn an exception from the user's code, in these files or called from them, into one that
    names its line. Exceptions of the type `passing` say enough as they are."""
    try:
        yield
    except Exception as error:
        frames = traceback.extract_tb(error.__traceback__)
        entered = next((i for i, f in enumerate(frames) if f.filename in files), None)
        if entered is None or isinstance(error, passing) or type(error).__name__ == "BdbQuit":
            raise
        frame = [f for f in frames[entered:] if f.filename in files or _is_users(f.filename)][-1]
        problem = f"{type(error).__name__}: {error}".rstrip(": ")
        raise at_line(frame.filename, frame.lineno or 0, problem) from error
