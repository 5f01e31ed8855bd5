"""Calling a plain function as machine code."""

import logging
import threading
from array import array
from collections.abc import Callable
from functools import cache, update_wrapper
from typing import Any, NamedTuple

from ..clock import phase
from .digests import fingerprint
from .structs import kind_of, words_of
lazy from . import team  # it is itself made of kernels
lazy from .cache import remember
lazy from .linker import Entry

_lock = threading.RLock()


@cache
def _compiler() -> Any:
    logging.getLogger("gasworks").info("compiling; the machine code is kept for later runs")
    from . import compiler

    return compiler


class Kernel:
    """A function that is compiled at its first call with each set of argument types.

    It takes numbers, contiguous arrays, tuples and structs, and returns an int or nothing. It may
    call other plain functions. Indices are not checked, and only a literal one may be negative.
    """

    def __init__(self, function: Callable[..., Any]) -> None:
        update_wrapper(self, function)
        self.function = function
        self._entries: dict[tuple[Any, ...], Entry] = {}

    def __call__(self, *args: Any) -> int:
        return self._run(None, args)

    def across(self, tasks: int, *args: Any) -> int:
        """Call `function(task, lane, *args)` for each task, on all threads; sum the results.

        The lane is below `threads()`, and no two calls have the same one at the same time.
        """
        return self._run(tasks, args) if tasks else 0

    def entry(self, args: tuple[Any, ...], shared: bool) -> Entry:
        key = (shared, *[kind_of(value).digest for value in args])
        if key not in self._entries:
            kinds = tuple(map(kind_of, args))
            with _lock, phase("compile"):
                if key not in self._entries:
                    name = fingerprint(self.function, key)
                    code = remember(name, lambda: _compiler().build(self.function, kinds, shared))
                    self._entries[key] = Entry(f"{name}{id(self)}", code)
        return self._entries[key]

    def _run(self, tasks: int | None, args: tuple[Any, ...]) -> int:
        entry, words = self.entry(args, tasks is not None), [0, 0, 0]
        for value in args:
            words += words_of(value)
        frame = array("q", words)
        if tasks is None or tasks == 1:
            entry.call(frame.buffer_info()[0], 0, 0)
        else:
            team.share(entry, frame.buffer_info()[0], tasks)
        if frame[0]:
            raise entry.failure(frame[0], frame[1])
        return int(frame[2])


kernel = Kernel


class Facts(NamedTuple):
    """What typing a function showed."""

    returns: Any  # a value of the type that it returns; vectors are empty
    optional: bool  # whether it can also return None
    reads: list[set[str]]  # for each argument that is a view, the attributes read


def inspect(function: Any, *args: Any) -> Facts:
    """Type a function for arguments like these, without running it."""
    with _lock, phase("compile"):
        kinds = tuple(map(kind_of, args))
        key = fingerprint("facts", function, [kind.digest for kind in kinds])
        return Facts(*remember(key, lambda: _compiler().inspect(function, kinds)))
