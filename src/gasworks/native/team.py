"""Threads that wait for tasks inside machine code.

A round of 16 waves hands out work some 50 times in a few milliseconds. Waking a Python thread
takes 50 microseconds or more each time; a thread that is still watching the board takes about 2.

Each thread gets a run of consecutive tasks, so that it streams through memory and meets the same
vertices in every round. When it has done those, it takes tasks off the far end of the others' runs.
"""

import os
import threading
from functools import cache

import numpy as np

from .kernels import kernel
from .linker import Entry
from .parallel import threads
from .primitives import atomic_add, atomic_read, atomic_swap, call_entry, yield_core

APART = 16  # words between two that different threads write: a pair of cache lines
ENTRY, FRAME, UNFINISHED, RUNS = 0, 1, APART, 2 * APART
FIRST = 1 << 32  # a run of tasks is one word: its first task times this, plus its end
PATIENCE = 1000  # looks at an empty board before a helper goes to sleep


def _claim(board: np.ndarray, owner: int, from_front: bool) -> int:
    """Take a task off a lane's run, or return -1."""
    while True:
        run = atomic_read(board, RUNS + owner * APART)
        first, end = run // FIRST, run % FIRST
        if first == end:
            return -1
        if atomic_swap(board, RUNS + owner * APART, run, run + FIRST if from_front else run - 1):
            return first if from_front else end - 1


@kernel
def _serve(board: np.ndarray, lane: int, entry: int, frame: int, tasks: int) -> None:
    """Lane 0 posts a job and leaves when it is done. The others leave when they have been idle."""
    lanes = (len(board) - RUNS) // APART
    if lane == 0:
        board[ENTRY], board[FRAME], board[UNFINISHED] = entry, frame, tasks
        owners = min(lanes, tasks)
        for owner in range(owners):
            run = tasks * owner // owners * FIRST + tasks * (owner + 1) // owners
            at = RUNS + owner * APART
            atomic_add(board, at, run - atomic_read(board, at))
    idle, done, other = 0, 0, lane
    while idle < PATIENCE or lane == 0:
        task = _claim(board, lane, True)
        if task < 0:
            task = _claim(board, other, False)
        if task >= 0:
            # The job cannot end before this task does, so the board still describes it.
            call_entry(board[ENTRY], board[FRAME], task, lane)
            idle, done = 0, done + 1
            continue
        if done:
            atomic_add(board, UNFINISHED, -done)
        if lane == 0 and atomic_read(board, UNFINISHED) == 0:
            return
        done, other = 0, (other + 1) % lanes
        if other == lane:
            idle += 1
            yield_core()


class _Team:
    def __init__(self, size: int) -> None:
        self.board = np.zeros(RUNS + size * APART, np.int64)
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
