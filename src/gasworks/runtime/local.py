"""The launcher of workers on this machine. They meet on sockets in a folder private to the user."""

import json
import os
import shutil
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

from ..errors import GasworksError, WorkerLost

LONGEST_FOLDER = 70  # a socket's whole path holds about 100 bytes


class Local:
    def __init__(self, workers: int, threads: int) -> None:
        self.workers, self.threads = workers, threads
        short = len(os.fsencode(tempfile.gettempdir())) <= LONGEST_FOLDER
        self.folder = tempfile.mkdtemp(prefix="gasworks-", dir=None if short else "/tmp")
        self.address = f"ipc://{self.folder}/coordinator"
        self.processes: list[subprocess.Popen[bytes]] = []

    def start(self, coordinator: str) -> None:
        brief = {"workers": self.workers, "threads": self.threads, "folder": self.folder}
        brief |= {"coordinator": coordinator, "path": [os.path.abspath(p) for p in sys.path]}
        # The same gasworks as ours, found after the standard library as an installed one is.
        root = str(Path(__file__).parents[2])
        code = (
            f"import sys; sys.path.append({root!r}); import gasworks.runtime.serve as s; s.main()"
        )
        for rank in range(self.workers):
            command = [sys.executable, "-P", "-u", "-c", code, json.dumps(brief | {"rank": rank})]
            try:
                process = subprocess.Popen(
                    command,
                    stdin=subprocess.PIPE,
                    env={"OPENBLAS_NUM_THREADS": "1"} | dict(os.environ),
                    process_group=0,  # Ctrl-C is for the coordinator, which then ends the workers
                )
            except OSError as error:
                raise GasworksError(f"cannot start worker {rank}: {error.strerror}") from None
            self.processes.append(process)

    def joined(self) -> None:
        """Everyone is connected, so the socket files can go: now no crash can leave them."""
        shutil.rmtree(self.folder, ignore_errors=True)

    def check(self) -> None:
        for rank, process in enumerate(self.processes):
            if (status := process.poll()) is not None:
                how = f"was killed ({signal.strsignal(-status)})" if status < 0 else "ended"
                memory = "; it may have run out of memory" if status == -signal.SIGKILL else ""
                raise WorkerLost(f"worker {rank} {how}{memory}")

    def stop(self) -> None:
        for process in self.processes:
            process.kill()
        for process in self.processes:
            process.communicate()
        self.joined()
