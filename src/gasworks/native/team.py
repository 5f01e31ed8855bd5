"""Threads that wait for tasks inside machine code.

A round of 16 waves hands out work some 50 times in a few milliseconds. Waking a Python thread
takes 50 microseconds or more each time; a thread that is still watching the board takes about 2.
"""

import os
import threading
from functools import cache

import numpy as np

from .kernels import kernel
from .linker import Entry
from .parallel import threads
from .primitives import atomic_add, atomic_read, atomic_swap, call_entry, yield_core

ENTRY, FRAME, TASKS, UNCLAIMED, UNFINISHED = range(5)
PATIENCE = 1000  # looks at an empty board before a helper goes to sleep


@kernel
def _serve(board: np.ndarray, lane: int, entry: int, frame: int, tasks: int) -> None:
    """Lane 0 posts a job and leaves when it is done. The others leave when they have been idle."""
    if lane == 0:
        board[ENTRY], board[FRAME], board[TASKS], board[UNFINISHED] = entry, frame, tasks, tasks
        atomic_add(board, UNCLAIMED, tasks)
    idle = 0
    while atomic_read(board, UNFINISHED) > 0 if lane == 0 else idle < PATIENCE:
        left = atomic_read(board, UNCLAIMED)
        if left == 0:
            idle += 1
            yield_core()
        elif atomic_swap(board, UNCLAIMED, left, left - 1):
            # The job cannot end before this task does, so the board still describes it.
            call_entry(board[ENTRY], board[FRAME], board[TASKS] - left, lane)
            atomic_add(board, UNFINISHED, -1)
            idle = 0


class _Team:
    def __init__(self, size: int) -> None:
        self.board = np.zeros(5, np.int64)
        self.busy = threading.Lock()
        _serve(self.board, 0, 0, 0, 0)  # compile here, where an error has someone to reach
        self.alarms = [threading.Event() for _ in range(1, size)]
        for lane, alarm in enumerate(self.alarms, 1):
            threading.Thread(target=self._help, args=(lane, alarm), daemon=True).start()

    def _help(self, lane: int, alarm: threading.Event) -> None:
        while alarm.wait():
            alarm.clear()  # first, or a job posted while it leaves the board would not wake it
            _serve(self.board, lane, 0, 0, 0)

    def run(self, entry: int, frame: int, tasks: int) -> None:
        with self.busy:
            for alarm in self.alarms[: tasks - 1]:
                if not alarm.is_set():
                    alarm.set()
            _serve(self.board, 0, entry, frame, tasks)


_team = cache(_Team)
os.register_at_fork(after_in_child=_team.cache_clear)


def share(entry: Entry, frame: int, tasks: int) -> None:
    """Run a kernel's tasks on the calling thread and its team."""
    _team(threads()).run(entry.address, frame, tasks)
