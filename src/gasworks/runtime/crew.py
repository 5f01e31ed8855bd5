"""The coordinator's side of a group of worker processes."""

import logging
import os
import time
import weakref
from collections import Counter
from collections.abc import Callable
from contextlib import ExitStack
from typing import Any, Protocol

from ..clock import elsewhere
from ..errors import WorkerLost
from .shipping import pack
from .transport import PATIENCE, Card, Mailbox
from .worker import Listener


class Launcher(Protocol):
    """A launcher only starts workers, watches them and stops them."""

    workers: int

    def mailbox(self, check: Callable[[], None], on_loss: Callable[[int], None]) -> Mailbox:
        """The coordinator's, where the workers can reach it."""

    def start(self, coordinator: Card) -> list[Card]:
        """Return when every worker listens."""

    def name(self, rank: int) -> str:
        """What messages call a worker."""

    def joined(self) -> None:
        """Called when everyone is connected to everyone."""

    def check(self) -> None:
        """Raise if the launcher knows that the run cannot go on."""

    def stop(self) -> None: ...


class Crew:
    """Workers that have joined each other. They end when it is closed or dropped."""

    def __init__(self, launcher: Launcher) -> None:
        self.launcher, self.size, self._pid = launcher, launcher.workers, os.getpid()
        self._levels: dict[str, int] = {}
        self._said: dict[str, Counter[int]] = {}
        held = ExitStack()
        self.close = weakref.finalize(self, _close, launcher, held, self._pid)
        lost: list[int] = []

        def check() -> None:
            launcher.check()
            if lost:
                raise _lost(launcher, "the coordinator", lost[0])

        try:
            self.mailbox = launcher.mailbox(check, lost.append)
            held.callback(self.mailbox.close)
            cards = launcher.start(self.mailbox.card)
            self.mailbox.admit(cards)
            for rank, card in enumerate(cards):
                self.mailbox.connect(rank, card)
            for message in [*cards, self.mailbox.card], "connect":
                self._tell_all(message)
                self._results(None)
            launcher.joined()
        except BaseException:
            self.close()
            raise

    @property
    def alive(self) -> bool:
        """A forked child must start workers of its own."""
        return self.close.alive and self._pid == os.getpid()

    def execute(
        self, job: Any, args: list[tuple[Any, ...]], listener: Listener | None
    ) -> list[Any]:
        """Call `job(worker, *args[rank])` on every worker. A failure ends them all."""
        try:
            self._said.clear()
            levels = self._new_levels()
            for rank in range(self.size):
                if rank == 0 or args[rank] is not args[rank - 1]:
                    packed = pack((job, args[rank]))
                self.mailbox.send(rank, (packed, levels))
            with elsewhere() as clock:
                values, seconds = zip(*self._results(listener), strict=True)
                # Waiting for a peer that is reading or compiling looks like computing.
                clock.add(min(seconds, key=lambda phases: phases["compute"]))
            return list(values)
        except BaseException:
            self.close()
            raise

    def _tell_all(self, item: Any) -> None:
        for rank in range(self.size):
            self.mailbox.send(rank, item)

    def _results(self, listener: Listener | None) -> list[Any]:
        results: dict[int, Any] = {}
        checked = time.monotonic()
        while len(results) < self.size:
            self.mailbox.fetch(wait=not any(self.mailbox.inbox))
            for rank, queue in enumerate(self.mailbox.inbox):
                while queue:
                    kind, item = queue.popleft()
                    if kind == "error":
                        raise item
                    if kind == "lost":
                        raise _lost(self.launcher, self.launcher.name(rank), item)
                    if kind == "done":
                        results[rank] = item
                    elif kind == "log":
                        self._log(rank, logging.makeLogRecord(item | {"worker": rank}))
                    elif listener and (answer := listener(rank, item)) is not None:
                        self._tell_all(answer)
            if time.monotonic() - checked > PATIENCE / 1000:  # the others may keep us busy
                self.mailbox.check()
                checked = time.monotonic()
        return [results[rank] for rank in range(self.size)]

    def _new_levels(self) -> dict[str, int]:
        """The levels of the caller's loggers that the workers do not have yet."""
        loggers = {"": logging.root, **logging.root.manager.loggerDict}
        levels = {name: getattr(logger, "level", 0) for name, logger in loggers.items()}
        known, self._levels = self._levels, levels
        return {k: level for k, level in levels.items() if not k or level != known.get(k, 0)}

    def _log(self, rank: int, record: logging.LogRecord) -> None:
        if record.name.partition(".")[0] == "gasworks":  # every worker has the same to say
            times = self._said.setdefault(record.msg, Counter())
            is_repeat = times[rank] < max(times.values(), default=0)
            times[rank] += 1
            if is_repeat:
                return
        if (logger := logging.getLogger(record.name)).isEnabledFor(record.levelno):
            logger.handle(record)


def _lost(launcher: Launcher, witness: str, rank: int) -> WorkerLost:
    time.sleep(PATIENCE / 1000)  # a dying process closes its sockets before it has a status
    launcher.check()
    cause = "it has ended or is stopped, or the network between them does not let it through"
    return WorkerLost(f"{witness} lost touch with {launcher.name(rank)}: {cause}")


def _close(launcher: Launcher, held: ExitStack, pid: int) -> None:
    if pid == os.getpid():  # a forked child's exit must not end its parent's workers
        with held:
            launcher.stop()
