"""Scattering: senders push along their arcs or, when they have most of them, receivers pull.

`e` is the engine's struct; see `loops.py`.
"""

from typing import Any

import numpy as np

from .. import native
from ..errors import ProgramError
from ..native import Struct, stretch
from ..partition import Arcs, Shard
from . import frontier as front
from .analysis import EdgeStep
from .loops import AHEAD, fold, outcome_of
from .runner import Compiled, tasks_for

ANY_ARC = 2  # for `push`; otherwise 0 for forward arcs, 1 for backward
SORTING_COST = 6  # sorting arcs into lists takes about as long as so many pushes over them all


def wakes(combiner: Any, v: int, returned: Any) -> bool:
    """Whether what `scatter` returned wakes v."""
    return outcome_of(returned) == 1


def delivers(combiner: Any, v: int, message: Any) -> bool:
    """Add what `send` returned to v's next total; say whether that wakes v."""
    if message is None:
        return False
    fold(combiner, v, native.present(message))
    return True


def improves(combiner: Any, v: int, message: Any) -> bool:
    """As `delivers`, but only a message that changes the total wakes v."""
    before = combiner.load(combiner.totals, v)
    return delivers(combiner, v, message) and combiner.load(combiner.totals, v) != before


def receive(e: Any, vertices: np.ndarray, messages: Any) -> None:
    """Take in the messages that another worker has totalled."""
    for i, v in enumerate(vertices):
        if e.arrives(e.combiner, v, e.combiner.load(messages, i)):
            front.wake(e.frontier, v)


def wake_everyone(data: Any, slot: int, v: int, other: int, arcs: Any, a: int) -> bool:
    """The `scatter` of a program that has none."""
    return True


def push(task: int, lane: int, e: Any, arcs: Any, only: int, senders: Any, tasks: int) -> int:
    """Scatter from each sender. As one of many tasks this only sets its lane's bits."""
    visits, bits, last = 0, e.frontier.bits[lane], len(senders) - 1
    for i in stretch(len(senders), task, tasks):
        v, soon = senders[i], arcs.start[senders[min(i + AHEAD, last)]]
        native.prefetch(arcs.start, senders[min(i + 2 * AHEAD, last)])
        native.prefetch(arcs.other, soon)
        native.prefetch(arcs.weight, soon if len(arcs.weight) else 0)
        for a in range(arcs.start[v], arcs.start[v + 1]):
            if only != ANY_ARC and arcs.number[a] & 1 != only:
                continue
            visits += 1
            other = int(arcs.other[a])
            woken = e.arrives(e.combiner, other, e.scatter(e.data, lane, v, other, arcs, a))
            if tasks > 1:  # no branch to mispredict, and no cache line to share
                bits[other >> 3] |= int(woken) << (other & 7)
            elif woken:
                front.wake(e.frontier, other)
    return visits


def push_alone(e: Any, arcs: Any, senders: np.ndarray) -> int:
    visits = 0
    for only in range(0 if e.two_passes else ANY_ARC, 2 if e.two_passes else ANY_ARC + 1):
        visits += push(0, 0, e, arcs, only, senders, 1)
    return visits


def mark(task: int, lane: int, sending: Any, senders: Any, fanout: Any, tasks: int) -> int:
    """Flag the senders; return the arcs that they have."""
    total = 0
    for i in stretch(len(senders), task, tasks):
        sending[senders[i]] = True
        total += fanout[senders[i]]
    return total


def pull(task: int, lane: int, e: Any, arcs: Any, sending: Any, first: Any, tasks: int) -> int:
    """Scatter as the receivers see it. One that only needs waking stops at the first cause."""
    visits, awake = 0, e.frontier.awake
    for v in stretch(len(awake), task, tasks):
        if e.screens:
            if first[v] == len(awake) or not wakes(0, v, e.scatter(e.data, lane, v, v, arcs, 0)):
                continue
            if sending[first[v]]:  # settled without a look at the lists
                awake[v], visits = 1, visits + 1
                continue
        for a in range(arcs.start[v], arcs.start[v + 1]):
            if awake[v] and not e.messages:
                break
            visits += 1
            other = int(arcs.other[a])
            if sending[other]:
                awake[v] |= e.arrives(e.combiner, v, e.scatter(e.data, lane, other, v, arcs, a))
    return visits


def screens(step: EdgeStep | None, messages: bool) -> bool:
    """Whether scatter's answer depends on the receiver alone, so that one call gives it."""
    return not step or not (messages or step.reads["v"] or step.weighted or step.numbered)


def _first_senders(lists: Struct) -> np.ndarray:
    """Each receiver's; the number of replicas for one that has none."""
    starts, size = lists.start[:-1], len(lists.start) - 1
    return np.where(starts < lists.start[1:], lists.other.take(starts, mode="clip"), size)


class Scatter:
    """Chooses the loop."""

    def __init__(self, e: Struct, shard: Shard, step: EdgeStep | None, runner: Compiled) -> None:
        self.e, self.shard, self.runner = e, shard, runner
        self.carried = (step.weighted, step.numbered) if step else (False, False)
        self.may_pull = True
        self.pushed, self.pulled = 0, False

    def lists(self, arcs: Arcs, by_sender: bool) -> Any:
        return self.shard.lists(arcs, by_sender, *self.carried)

    def __call__(self, arcs: Arcs, senders: np.ndarray) -> int:
        """Returns the arcs visited."""
        e, shard, tasks = self.e, self.shard, 1
        if len(senders) * 256 > shard.size:
            fanout, sending = shard.counts(arcs, True), np.zeros(shard.size, bool)
            parts = tasks_for(1 + len(senders) // 64)
            load = self.runner.across(mark, parts, sending, senders, fanout, parts)
            everything = shard.derive(("arcs", arcs), fanout.sum) + shard.size
            dense = load > 0 and load * (8 if e.screens else 3) > everything
            if dense and self.may_pull and self._worth_sorting(arcs, everything):
                try:
                    return self._pull(arcs, sending)
                except ProgramError:
                    if not e.screens:
                        raise
                    self.may_pull = False  # the failing vertex may be one that nobody scatters to
            if load * 64 > everything and not e.messages:
                tasks = tasks_for(len(senders))
        passes, lists = (0, 1) if e.two_passes else (ANY_ARC,), self.lists(arcs, True)
        visits = sum(self.runner.across(push, tasks, e, lists, k, senders, tasks) for k in passes)
        if tasks > 1:
            front.merge_bits(e.frontier)
        self.pushed += visits
        return visits

    def _worth_sorting(self, arcs: Arcs, everything: int) -> bool:
        """A search has only a dense round or two, which would not repay a second set of lists."""
        same = self.shard.same_lists(arcs, self.carried[1])
        return same or self.pulled or not 0 < self.pushed < SORTING_COST * everything

    def _pull(self, arcs: Arcs, sending: np.ndarray) -> int:
        lists, tasks, first = self.lists(arcs, False), tasks_for(self.shard.size), None
        if self.e.screens:
            first = self.shard.derive(("first", arcs), lambda: _first_senders(lists))
        self.pulled = True
        front.overflow(self.e.frontier)
        return self.runner.across(pull, tasks, self.e, lists, sending, first, tasks)
