"""One worker process, as the process that started it sees it."""

import os
import pickle
import signal
import socket
import subprocess
import sys
import threading
import time
from contextlib import suppress
from typing import Any
from weakref import WeakSet

from ..errors import GasworksError, WorkerLost

SILENCE = 12.0  # seconds for which a worker may be stopped or cut off before it counts as lost

_running: WeakSet[Process] = WeakSet()


class Process:
    """It ends when its standard input closes, so it cannot outlive us, however we end.

    `brief` holds the arguments of `serve.Server`.
    """

    def __init__(self, **brief: Any) -> None:
        self.name = f"worker {brief['rank']}"
        self._stopped_since: float | None = None
        self._sending = threading.Lock()
        environment = {"OPENBLAS_NUM_THREADS": "1"} | dict(os.environ)
        environment.pop("MALLOC_TRIM_THRESHOLD_", None)  # Dask sets it, and it slows every round
        script = os.path.join(os.path.dirname(os.path.abspath(__file__)), "boot.py")
        try:
            self._channel, theirs = socket.socketpair()
            with theirs:
                self.send(brief | {"path": [path for path in sys.path if os.path.isabs(path)]})
                self._popen: Any = subprocess.Popen(
                    [sys.executable, "-P", "-u", script, str(theirs.fileno())],
                    stdin=subprocess.PIPE,
                    stdout=2 if sys.__stderr__ else subprocess.DEVNULL,  # results go to ours
                    pass_fds=[theirs.fileno()],
                    env=environment,
                    start_new_session=True,  # Ctrl-C is for the coordinator
                )
        except OSError as error:
            raise GasworksError(f"cannot start {self.name}: {error.strerror}") from None
        _running.add(self)

    def send(self, item: Any) -> None:
        with self._sending, self._channel.makefile("wb") as stream:
            pickle.dump(item, stream, 5)

    def card(self, seconds: float) -> Any:
        """How to reach it, or None if it is not listening within that time."""
        self._channel.settimeout(seconds)
        try:
            return pickle.loads(self._channel.recv(4096))
        except TimeoutError:
            return None
        except EOFError, ConnectionError:
            self._popen.wait()
            return self.check()
        finally:
            self._channel.settimeout(None)

    def check(self) -> None:
        """Raise `WorkerLost` if it has ended, or has been stopped for too long."""
        if (status := self._popen.poll()) is not None:
            how = f"ended with status {status}"
            how = f"was killed ({signal.strsignal(-status)})" if status < 0 else how
            memory = "; it may have run out of memory" if status == -signal.SIGKILL else ""
            raise WorkerLost(f"{self.name} {how}{memory}")
        if not self._is_stopped():
            self._stopped_since = None
        elif self._stopped_since is None:
            self._stopped_since = time.monotonic()
        elif time.monotonic() - self._stopped_since > SILENCE:
            raise WorkerLost(f"{self.name} has been stopped by a signal for {SILENCE:g} s")

    def _is_stopped(self) -> bool:
        with suppress(ChildProcessError):  # it has just ended
            flags = os.WSTOPPED | os.WNOHANG | os.WNOWAIT
            return os.waitid(os.P_PID, self._popen.pid, flags) is not None
        return False

    def kill(self) -> None:
        """End it, and any process that it started."""
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(self._popen.pid, signal.SIGKILL)

    def wait(self) -> None:
        self._popen.wait()
        self.release()

    def release(self) -> None:
        self._popen.stdin.close()
        self._channel.close()


def _release_all() -> None:
    """A forked child must not hold the pipes open that tell workers of our end."""
    for process in _running:
        process.release()


os.register_at_fork(after_in_child=_release_all)
