"""A worker process: join the others, then do the coordinator's jobs."""

import json
import logging
import os
import pickle
import shutil
import sys
import threading
import traceback
from collections.abc import Callable
from typing import Any

from .. import native
from ..clock import Clock, phase
from ..errors import GasworksError
from .peers import Peers
from .transport import Mailbox
from .worker import Worker


class _Forward(logging.Handler):
    """Sends log records to the coordinator, which hands them to the caller's own handlers."""

    def __init__(self, send: Callable[[Any], None]) -> None:
        super().__init__()
        self.send = send

    def emit(self, record: logging.LogRecord) -> None:
        plain = {k: v for k, v in vars(record).items() if isinstance(v, str | int | float)}
        self.send(
            ("log", plain | {"msg": self.format(record), "exc_text": None, "stack_info": None})
        )


def serve(mailbox: Mailbox, threads: int) -> None:
    """Never returns: a launcher ends its workers."""
    peers = Peers(mailbox)
    coordinator, worker = peers.size, Worker(peers)
    logging.getLogger().addHandler(_Forward(lambda item: mailbox.send(coordinator, item)))
    mailbox.send(coordinator, ("done", (mailbox.address, {})))
    addresses, levels = mailbox.receive(coordinator)
    for name, level in levels.items():
        logging.getLogger(name).setLevel(level)
    for peer in peers.others:
        mailbox.connect(peer, addresses[peer])
    mailbox.send(coordinator, ("done", (peers.gather_all(None), {})))
    while True:
        job, arrays = mailbox.receive(coordinator)
        try:
            with Clock() as clock, native.use_threads(threads), phase("compute"):
                function, args = pickle.loads(job, buffers=arrays)
                value = function(worker, *args)
            mailbox.send(coordinator, ("done", (value, dict(clock.seconds))))
            value = args = None
        except (GasworksError, MemoryError) as error:
            mailbox.send(
                coordinator, ("error", MemoryError() if isinstance(error, MemoryError) else error)
            )
        except Exception:
            failure = GasworksError(f"worker {peers.rank} failed:\n{traceback.format_exc()}")
            mailbox.send(coordinator, ("error", failure))


def _leave_with_parent(folder: str) -> None:
    """Standard input closes when the coordinator ends, however it ends."""
    while os.read(0, 1):
        pass
    shutil.rmtree(folder, ignore_errors=True)
    os._exit(1)


def main() -> None:
    """The entry point of a worker that `local.py` started."""
    brief = json.loads(sys.argv[1])
    threading.Thread(target=_leave_with_parent, args=(brief["folder"],), daemon=True).start()
    sys.path += [path for path in brief["path"] if path not in sys.path]
    address = f"ipc://{brief['folder']}/{brief['rank']}"
    mailbox = Mailbox(brief["rank"], brief["workers"], address, lambda: None)
    mailbox.connect(brief["workers"], brief["coordinator"])
    serve(mailbox, brief["threads"])
