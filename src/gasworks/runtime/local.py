"""The launcher of workers on this machine. They meet on sockets in a folder private to the user."""

import os
import shutil
import tempfile
from collections.abc import Callable
from typing import Any

from .. import native
from .process import Process
lazy from .transport import Card, Mailbox

LONGEST_FOLDER = 70  # a socket's whole path holds about 100 bytes


class Local:
    """Workers start at once, and do their imports while the coordinator does its own."""

    def __init__(self, workers: int, threads: int | None) -> None:
        self.workers = workers
        self.processes: list[Process] = []
        threads = threads or max(1, native.threads() // workers)
        short = len(os.fsencode(tempfile.gettempdir())) <= LONGEST_FOLDER
        self.folder = tempfile.mkdtemp(prefix="gasworks-", dir=None if short else "/tmp")
        try:
            for rank in range(workers):
                brief = {"rank": rank, "workers": workers, "threads": threads}
                self.processes.append(Process(**brief, folder=self.folder))
        except BaseException:
            self.stop()
            raise

    def mailbox(self, check: Callable[[], None], on_loss: Callable[[int], None]) -> Mailbox:
        address = f"ipc://{self.folder}/coordinator"
        return Mailbox(self.workers, self.workers, address, check, on_loss)

    def start(self, coordinator: Card) -> list[Card]:
        cards: list[Any] = []
        for process in self.processes:
            while not (card := process.card(0.1)):
                self.check()
            cards.append(card)
        return cards

    def name(self, rank: int) -> str:
        return self.processes[rank].name

    def joined(self) -> None:
        """Everyone is connected, so the socket files can go: now no crash can leave them."""
        shutil.rmtree(self.folder, ignore_errors=True)

    def check(self) -> None:
        for process in self.processes:
            process.check()

    def stop(self) -> None:
        processes, self.processes = self.processes, []
        for process in processes:
            process.kill()
        try:
            for process in processes:
                process.wait()
        finally:
            self.joined()
