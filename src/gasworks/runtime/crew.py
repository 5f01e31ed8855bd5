"""The coordinator's side of a group of worker processes."""

import logging
import time
from typing import Any

from ..clock import elsewhere
from .shipping import pack
from .transport import PATIENCE, Mailbox
from .worker import Listener


class Crew:
    """A launcher only starts workers, watches them and stops them. The rest is here."""

    def __init__(self, launcher: Any) -> None:
        self.launcher, self.size, self.alive = launcher, launcher.workers, True
        self.said: set[str] = set()
        try:
            self.mailbox = Mailbox(self.size, self.size, launcher.address, launcher.check)
            launcher.start(self.mailbox.address)
            addresses = [address for address, _ in self._results(None)]
            loggers = {"": logging.root, **logging.root.manager.loggerDict}
            levels = {k: v.level for k, v in loggers.items() if isinstance(v, logging.Logger)}
            for rank, address in enumerate(addresses):
                self.mailbox.connect(rank, address)
                self.mailbox.send(rank, (addresses, levels))
            self._results(None)
            launcher.joined()
        except BaseException:
            self.close()
            raise

    def execute(
        self, job: Any, args: list[tuple[Any, ...]], listener: Listener | None
    ) -> list[Any]:
        """Call `job(worker, *args[rank])` on every worker. A failure ends them all."""
        try:
            for rank in range(self.size):
                if rank == 0 or args[rank] is not args[rank - 1]:
                    packed = pack((job, args[rank]))
                self.mailbox.send(rank, packed)
            with elsewhere() as clock:
                values, seconds = zip(*self._results(listener), strict=True)
                # Waiting for a peer that is reading or compiling looks like computing.
                clock.add(min(seconds, key=lambda phases: phases["compute"]))
            return list(values)
        except BaseException:
            self.close()
            raise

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
                    if kind == "done":
                        results[rank] = item
                    elif kind == "log":
                        self._log(logging.makeLogRecord(item))
                    elif listener and (answer := listener(rank, item)) is not None:
                        for each in range(self.size):
                            self.mailbox.send(each, answer)
            if time.monotonic() - checked > PATIENCE / 1000:  # the others may keep us busy
                self.launcher.check()
                checked = time.monotonic()
        return [results[rank] for rank in range(self.size)]

    def _log(self, record: logging.LogRecord) -> None:
        if record.name.startswith("gasworks"):  # every worker has the same thing to say
            if record.msg in self.said:
                return
            self.said.add(record.msg)
        logging.getLogger(record.name).handle(record)

    def close(self) -> None:
        self.alive = False
        self.launcher.stop()
        if hasattr(self, "mailbox"):
            self.mailbox.close()
