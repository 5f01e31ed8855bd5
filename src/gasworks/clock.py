"""Where a run's time goes."""

import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar, Token

_current: ContextVar[Clock | None] = ContextVar("clock", default=None)


class Clock:
    """Seconds by phase. A phase inside another (compiling while reading) counts only once."""

    def __init__(self) -> None:
        self.seconds: dict[str, float] = defaultdict(float)
        self._phase = ""
        self._since = 0.0
        self._tokens: list[Token[Clock | None]] = []

    def __enter__(self) -> Clock:
        self._tokens.append(_current.set(self))
        return self

    def __exit__(self, *error: object) -> None:
        _current.reset(self._tokens.pop())

    def switch(self, name: str) -> str:
        """Charge the time from now on to `name`; return the phase that ends."""
        now, ended = time.perf_counter(), self._phase
        if ended:
            self.seconds[ended] += now - self._since
        self._phase, self._since = name, now
        return ended

    def add(self, seconds: dict[str, float]) -> None:
        """Count time that another process's clock measured."""
        for name, spent in seconds.items():
            self.seconds[name] += spent


@contextmanager
def phase(name: str) -> Iterator[None]:
    """Charge the block's time to `name` on the clock in use, if there is one."""
    clock = _current.get() or Clock()
    outer = clock.switch(name)
    try:
        yield
    finally:
        clock.switch(outer)


@contextmanager
def elsewhere() -> Iterator[Clock]:
    """Stop the clock in use while another process works, so that its times can be added."""
    with phase(""):
        yield _current.get() or Clock()
