"""Where a run's time goes."""

import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_current: ContextVar["Clock | None"] = ContextVar("clock", default=None)


class Clock:
    """Seconds by phase. A phase inside another (compiling while reading) counts only once."""

    def __init__(self) -> None:
        self.seconds: dict[str, float] = defaultdict(float)
        self._phase = ""
        self._since = 0.0

    def __enter__(self) -> "Clock":
        self._token = _current.set(self)
        return self

    def __exit__(self, *error: object) -> None:
        _current.reset(self._token)

    def switch(self, name: str) -> str:
        """Charge the time from now on to `name`; return the phase that ends."""
        now, ended = time.perf_counter(), self._phase
        if ended:
            self.seconds[ended] += now - self._since
        self._phase, self._since = name, now
        return ended


@contextmanager
def phase(name: str) -> Iterator[None]:
    """Charge the block's time to `name` on the clock in use, if there is one."""
    clock = _current.get() or Clock()
    outer = clock.switch(name)
    try:
        yield
    finally:
        clock.switch(outer)
