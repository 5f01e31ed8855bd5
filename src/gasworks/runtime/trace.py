"""Watching a run: what each worker does and when, and slowing one of them on purpose."""

import random
import time
from array import array
from dataclasses import dataclass

import numpy as np

ACTIVITIES = ("computing", "exchanging", "waiting", "slowed")
COMPUTING, EXCHANGING, WAITING, SLOWED = range(4)
SHORTEST_SLEEP = 2e-4  # the system cannot keep to less


@dataclass(frozen=True)
class Probe:
    """An experiment on a run. With one, the report holds a `Trace` from each worker."""

    straggler: float = 1.0  # one worker takes this many times as long to compute
    spell: float = np.inf  # seconds until that worker is drawn again
    updates: int = 2**62  # the run stops once it has made this many vertex updates
    encores: int = 0  # times that a settled program is woken again, to take it nearer its limit

    def slow_worker(self, seed: int, workers: int, seconds: float = 0.0) -> int:
        return random.Random(f"{seed} {int(seconds / self.spell)}").randrange(workers)


@dataclass
class Trace:
    """One worker's run. Times are those of `time.time`, which all workers share."""

    worker: int
    times: np.ndarray  # `activities[i]` lasts from `times[i]` to `times[i + 1]`
    activities: np.ndarray
    # A row for each round, or run of small ones: start, end, the last's number, vertex updates.
    rounds: np.ndarray

    def seconds(self) -> np.ndarray:
        """The time spent on each of the `ACTIVITIES`."""
        return np.bincount(self.activities, np.diff(self.times), len(ACTIVITIES))


class Recorder:
    """A mark costs one reading of the clock; without a probe, nothing is kept."""

    def __init__(self, probe: Probe | None, seed: int, rank: int, workers: int) -> None:
        self.probe, self.seed, self.rank, self.workers = probe, seed, rank, workers
        self.times, self.activities = array("d", [time.time()]), array("b", [COMPUTING])
        self.rounds = array("d")
        self.owed = 0.0

    def mark(self, activity: int) -> None:
        """The worker now turns to this."""
        if self.probe and activity != self.activities[-1]:
            if self.probe.straggler > 1 and self.activities[-1] == COMPUTING:
                self._straggle(self.probe)
            self.times.append(time.time())
            self.activities.append(activity)

    def _straggle(self, probe: Probe) -> None:
        now = time.time()
        if probe.slow_worker(self.seed, self.workers, now - self.times[0]) == self.rank:
            self.owed += (probe.straggler - 1) * (now - self.times[-1])
        if self.owed > SHORTEST_SLEEP:
            self.times.append(now)
            self.activities.append(SLOWED)
            time.sleep(self.owed)
            self.owed -= time.time() - now

    def reached(self, round: int, start: float, end: float, updates: int) -> None:
        if self.probe:
            self.rounds.extend((start, end, round, updates))

    def trace(self) -> Trace | None:
        if not self.probe:
            return None
        times, rounds = np.append(self.times, time.time()), np.reshape(self.rounds, (-1, 4))
        return Trace(self.rank, times, np.array(self.activities), rounds)
