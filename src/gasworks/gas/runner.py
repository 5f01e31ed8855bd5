"""Running a loop as machine code or in the interpreter, with the same errors from both."""

import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

import numpy as np

from .. import native
from ..errors import GasworksError, at_line
from .binding import SLOTS

TASK_VERTICES = 64
_kernel = cache(native.kernel)


def tasks_for(count: int) -> int:
    """Tasks for so many vertices. Threads must play no part, or sums would depend on them."""
    return min(SLOTS, -(-count // TASK_VERTICES))


@contextmanager
def blamed(files: set[str]) -> Iterator[None]:
    """Turn an exception from the user's code in these files into one that names its line."""
    try:
        yield
    except Exception as error:
        frames = [f for f in traceback.extract_tb(error.__traceback__) if f.filename in files]
        if not frames or isinstance(error, GasworksError) or type(error).__name__ == "BdbQuit":
            raise
        problem = f"{type(error).__name__}: {error}".rstrip(": ")
        raise at_line(frames[-1].filename, frames[-1].lineno or 0, problem) from error


class Compiled:
    def call(self, loop: Callable[..., Any], *args: Any) -> int:
        return _kernel(loop)(*args)

    def across(self, loop: Callable[..., Any], tasks: int, *args: Any) -> int:
        return _kernel(loop).across(tasks, *args)


class Interpreted(Compiled):
    def __init__(self, files: set[str]) -> None:
        self.files = files  # where the program's code is

    def call(self, loop: Callable[..., Any], *args: Any) -> int:
        with blamed(self.files), np.errstate(all="ignore"):
            return int(loop(*args) or 0)

    def across(self, loop: Callable[..., Any], tasks: int, *args: Any) -> int:
        return sum(self.call(loop, task, 0, *args) for task in range(tasks))
