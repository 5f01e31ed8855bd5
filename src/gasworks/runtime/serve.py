"""A worker process: join the others, then do the coordinator's jobs."""

import fcntl
import logging
import os
import pickle
import resource
import shutil
import signal
import threading
import time
import traceback
from contextlib import suppress
from typing import IO, Any

from .. import native
from ..clock import Clock, phase
from ..errors import GasworksError
from .peers import Peers
from .transport import Card, Mailbox
from .worker import Worker
lazy from .network import NetworkMailbox

# Waking from sleep doubles the time of a small exchange, so a worker with a core to itself stays
# awake for about as long as a wave takes.
ALERT = 0.002


class _Forward(logging.Handler):
    """Sends log records to the coordinator, which hands them to the caller's own handlers."""

    def __init__(self, server: Server) -> None:
        super().__init__()
        self.server = server

    def emit(self, record: logging.LogRecord) -> None:
        if os.getpid() != self.server.pid:  # a forked child cannot use our sockets
            return logging.StreamHandler().emit(record)
        try:
            text = self.format(record)
        except Exception:
            return self.handleError(record)
        plain = {k: v for k, v in vars(record).items() if type(v) in (str, int, float, bool)}
        self.server.tell("log", plain | {"msg": text, "exc_text": None, "stack_info": None})


class Server:
    """It listens in `folder`, or else on `host`, where at first only `coordinator` may connect.

    `channel` comes from the process that started this one.
    """

    def __init__(
        self,
        channel: IO[bytes],
        rank: int,
        workers: int,
        threads: int,
        folder: str | None = None,
        host: str = "",
        coordinator: Any = None,
        silence: float = 0,
    ) -> None:
        self.channel, self.coordinator, self.threads = channel, workers, threads
        self.folder, self.pid = folder, os.getpid()
        self.lifeline = os.dup(0)  # a job that reads standard input must find it empty
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        # Between hosts, nothing else tells of a coordinator that is gone before it connects.
        self.deadline = None if folder else time.monotonic() + 4 * silence
        with suppress(ValueError, OSError):  # each peer takes several files
            most = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
            resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))
        try:
            if folder:
                address = f"ipc://{folder}/{rank}"
                self.mailbox = Mailbox(rank, workers, address, self._check, self._on_loss)
                self.mailbox.alert = ALERT if workers <= native.threads() else 0
            else:
                self.mailbox = NetworkMailbox(
                    rank, workers, host, self._check, self._on_loss, silence
                )
                self.mailbox.admit([coordinator])
            os.write(channel.fileno(), pickle.dumps(self.mailbox.card))
        except OSError as error:
            if isinstance(error, BrokenPipeError) or (folder and not os.path.isdir(folder)):
                self._leave()  # the run ended while we were starting
            raise
        threading.Thread(target=self._leave_with_parent, daemon=True).start()

    def tell(self, kind: str, item: Any) -> None:
        if os.getpid() != self.pid:  # a forked child has come to the end of the job
            os._exit(0)
        self.mailbox.send(self.coordinator, (kind, item))

    def serve(self) -> None:
        """Never returns: a worker is ended from outside, or leaves when its coordinator is gone."""
        worker = Worker(self._join(), self.channel)
        logging.getLogger().addHandler(_Forward(self))
        while True:
            try:
                self.tell("done", self._do(worker, *self.mailbox.receive(self.coordinator)))
            except GasworksError as error:
                self.tell("error", error)
            except MemoryError:
                self.tell("error", MemoryError())
            except Exception:
                failure = f"worker {self.mailbox.rank} failed:\n{traceback.format_exc()}"
                self.tell("error", GasworksError(failure))

    def _join(self) -> Peers:
        mailbox, peers = self.mailbox, Peers(self.mailbox)
        cards: list[Card] = mailbox.receive(self.coordinator)
        self.deadline = None
        mailbox.admit(cards)
        mailbox.connect(self.coordinator, cards[self.coordinator])
        self.tell("done", None)
        mailbox.receive(self.coordinator)  # now everyone admits everyone
        for peer in peers.others:
            mailbox.connect(peer, cards[peer])
        peers.gather_all(None)
        self.tell("done", None)
        return peers

    def _do(self, worker: Worker, job: Any, levels: dict[str, int]) -> tuple[Any, dict[str, float]]:
        _end_with(self.lifeline)
        for name, level in levels.items():
            logging.getLogger(name).setLevel(level)
        with Clock() as clock, native.use_threads(self.threads), phase("compute"):
            function, args = pickle.loads(job[0], buffers=job[1])
            value = function(worker, *args)
        return value, dict(clock.seconds)

    def _check(self) -> None:
        if self.deadline and time.monotonic() > self.deadline:
            self._leave()

    def _on_loss(self, peer: int) -> None:
        if peer == self.coordinator:
            self._leave()
        self.tell("lost", peer)

    def _leave_with_parent(self) -> None:
        while os.read(self.lifeline, 1):
            pass
        self._leave()

    def _leave(self) -> None:
        if self.folder:
            shutil.rmtree(self.folder, ignore_errors=True)
        os.killpg(0, signal.SIGKILL)


def _end_with(pipe: int) -> None:
    """Have Linux end us when the pipe closes, even if a job never lets another thread run.

    That skips all clearing up, so it waits for the first job: by then the socket files are gone.
    """
    with suppress(OSError):
        fcntl.fcntl(pipe, fcntl.F_SETOWN, -os.getpid())
        fcntl.fcntl(pipe, fcntl.F_SETFL, os.O_ASYNC)
