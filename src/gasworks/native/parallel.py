"""How many threads to use, and a pool of them for Python calls that release the GIL."""

import math
import os
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar, copy_context
from functools import cache
from pathlib import Path

_threads: ContextVar[int | None] = ContextVar("threads", default=None)


@cache
def _usable_cores() -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    try:
        quota, period = Path("/sys/fs/cgroup/cpu.max").read_text().split()
        return min(cores or 1, math.ceil(int(quota) / int(period)))
    except OSError, ValueError:  # no control group, or no limit in it
        return cores or 1


def threads() -> int:
    """The threads that parallel work uses: one for each usable core, unless `use_threads` says."""
    return _threads.get() or _usable_cores()


@contextmanager
def use_threads(count: int | None) -> Iterator[None]:
    token = _threads.set(count or _threads.get())
    try:
        yield
    finally:
        _threads.reset(token)


def stretch(count: int, task: int, tasks: int) -> range:
    """One task's even share of so many items."""
    return range(count * task // tasks, count * (task + 1) // tasks)


def each[T, R](function: Callable[[T], R], items: Iterable[T]) -> list[R]:
    """`map`, on all threads."""
    items = list(items)
    if min(threads(), len(items)) <= 1:
        return [function(item) for item in items]
    context = copy_context()
    pool = ThreadPoolExecutor(threads())
    try:
        return list(pool.map(lambda item: context.copy().run(function, item), items))
    finally:
        pool.shutdown(cancel_futures=True)
