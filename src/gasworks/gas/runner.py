"""Running a loop as machine code or in the interpreter, with the same errors from both."""

from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np

from .. import native
from ..errors import ProgramError
from .binding import SLOTS
from .blame import blamed as blamed

TASK_VERTICES = 64
_kernel = cache(native.kernel)


def tasks_for(count: int) -> int:
    """Tasks for so many vertices. Threads must play no part, or sums would depend on them."""
    return min(SLOTS, -(-count // TASK_VERTICES))


class Compiled:
    def call(self, loop: Callable[..., Any], *args: Any) -> int:
        return _kernel(loop)(*args)

    def across(self, loop: Callable[..., Any], tasks: int, *args: Any) -> int:
        return _kernel(loop).across(tasks, *args)


class Interpreted(Compiled):
    def __init__(self, files: set[str]) -> None:
        self.files = files  # where the program's code is

    def call(self, loop: Callable[..., Any], *args: Any) -> int:
        with blamed(self.files, ProgramError), np.errstate(all="ignore"):
            return int(loop(*args) or 0)

    def across(self, loop: Callable[..., Any], tasks: int, *args: Any) -> int:
        return sum(self.call(loop, task, 0, *args) for task in range(tasks))
