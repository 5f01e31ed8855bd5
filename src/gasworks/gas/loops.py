"""The loops over one shard. They are compiled with a program inlined, or run as they stand.

`e` is the engine's struct. Loops that start with `task, lane` run on all threads, each task on
one stretch of the vertices; they return the edges that they visited.
"""

from typing import Any

import numpy as np

from .. import native
from ..partition.arcs import SENDER_BITS
from . import frontier as front
from .frontier import CHANGED, HELD, LEAST_HELD, LEAST_SENT, UPDATES, VISITS

NO_ANSWER = 2  # the outcome of a method that returned None; otherwise it is 0 or 1
ANY_ARC = 2  # for `push`; otherwise 0 for forward arcs, 1 for backward


def _stretch(count: int, task: int, tasks: int) -> range:
    return range(count * task // tasks, count * (task + 1) // tasks)


def _outcome(returned: Any) -> int:
    if returned is None:
        return NO_ANSWER
    return 1 if native.present(returned) else 0


def _fold(combiner: Any, v: int, value: Any) -> None:
    combiner.store(combiner.totals, v, combiner.merge(combiner.load(combiner.totals, v), value))


def on_vertices(task: int, lane: int, step: Any, vertices: np.ndarray, tasks: int) -> None:
    """Run `init`, `wave` or `finish`, and keep what it returns."""
    for i in _stretch(len(vertices), task, tasks):
        returned = step.call(step.data, task, vertices[i], None)
        if step.numeric:
            step.returned[vertices[i]] = returned
        else:
            step.returned[vertices[i]] = _outcome(returned)


def _gathered(e: Any, arcs: Any, slot: int, lane: int, v: int) -> Any:
    first, last = arcs.start[v], arcs.start[v + 1]
    total = e.combiner.start(e.combiner, v, lane, last - first)
    for a in range(first, last):
        total = e.combiner.merge(total, e.gather(e.data, slot, v, int(arcs.other[a]), arcs, a))
    return total


def gather(task: int, lane: int, e: Any, arcs: Any, vertices: np.ndarray, tasks: int) -> int:
    visits = 0
    for i in _stretch(len(vertices), task, tasks):
        v = vertices[i]
        e.combiner.store(e.combiner.totals, v, _gathered(e, arcs, task, lane, v))
        visits += arcs.start[v + 1] - arcs.start[v]
    return visits


def hoist(
    task: int, lane: int, e: Any, tiles: Any, fanout: Any, vertices: np.ndarray, tasks: int
) -> None:
    """Evaluate a `gather` that reads only `other`, once for each vertex that an edge would ask."""
    for i in _stretch(len(vertices), task, tasks):
        other = vertices[i]
        if fanout[other]:
            e.combiner.store(e.hoisted, other, e.gather(e.data, lane, 0, other, tiles, 0))


def gather_tiles(task: int, lane: int, e: Any, tiles: Any, first_block: int) -> int:
    """The block kernel: one block of receivers, tile by tile."""
    block = first_block + task
    base, tile = tiles.bounds[block], block * tiles.columns
    for v in range(base, tiles.bounds[block + 1]):
        e.combiner.start(e.combiner, v, lane, 0)
    for column in range(tiles.columns):
        senders = column << tiles.shift
        for a in range(tiles.start[tile + column], tiles.start[tile + column + 1]):
            packed = int(tiles.other[a])
            v, other = base + (packed >> SENDER_BITS), senders + (packed & (1 << SENDER_BITS) - 1)
            if e.hoists:
                _fold(e.combiner, v, e.combiner.load(e.hoisted, other))
            else:
                _fold(e.combiner, v, e.gather(e.data, lane, v, other, tiles, a))
    return int(tiles.start[tile + tiles.columns] - tiles.start[tile])


def absorb(combiner: Any, vertices: np.ndarray, partials: Any) -> None:
    """Fold in totals that were made on another worker."""
    for i in range(len(vertices)):
        _fold(combiner, vertices[i], combiner.load(partials, i))


def apply(task: int, lane: int, e: Any, arcs: Any, vertices: np.ndarray, tasks: int) -> int:
    """Returns the number that changed. With a whole combiner this also gathers, over `arcs`."""
    changed, combiner = 0, e.combiner
    for i in _stretch(len(vertices), task, tasks):
        v = vertices[i]
        if e.whole:
            total = combiner.finish(_gathered(e, arcs, task, lane, v))
        elif e.idle:
            total = combiner.start(combiner, v, lane, 0)
        else:
            total = combiner.load(combiner.totals, v)
        e.outcome[v] = outcome = _outcome(e.apply(e.data, task, v, total))
        changed += outcome & 1
        if e.messages:
            combiner.start(combiner, v, lane, 0)
    return changed


def collect(e: Any, vertices: np.ndarray) -> int:
    """After `apply`: put the vertices that are to scatter now in `senders`; return how many."""
    frontier, count = e.frontier, 0
    for v in vertices:
        sends = e.outcome[v] == 1
        if frontier.holds:  # noqa: SIM102 (a constant must stand alone to be pruned)
            if sends:
                sends = not front.hold(frontier, v, np.floor(float(e.priority(e.data, 0, v, None))))
        frontier.senders[count] = v
        count += int(sends)
        if e.stays:  # noqa: SIM102
            if e.data.staying[v]:
                e.data.staying[v] = False
                front.wake(frontier, v)
    return count


def wakes(combiner: Any, v: int, returned: Any) -> bool:
    """Whether what `scatter` returned wakes v."""
    return _outcome(returned) == 1


def delivers(combiner: Any, v: int, message: Any) -> bool:
    """Add what `send` returned to v's next total; say whether that wakes v."""
    if message is None:
        return False
    _fold(combiner, v, native.present(message))
    return True


def wake_everyone(data: Any, slot: int, v: int, other: int, arcs: Any, a: int) -> bool:
    """The `scatter` of a program that has none."""
    return True


def push(task: int, lane: int, e: Any, arcs: Any, only: int, senders: Any, tasks: int) -> int:
    """Scatter from each sender. As one of many tasks this sets flags, and leaves the queues."""
    visits = 0
    for i in _stretch(len(senders), task, tasks):
        v = senders[i]
        for a in range(arcs.start[v], arcs.start[v + 1]):
            if only != ANY_ARC and arcs.number[a] & 1 != only:
                continue
            visits += 1
            other = int(arcs.other[a])
            if e.arrives(e.combiner, other, e.scatter(e.data, lane, v, other, arcs, a)):
                if tasks == 1:
                    front.wake(e.frontier, other)
                elif not e.frontier.awake[other]:  # reading first spares the other cores' caches
                    e.frontier.awake[other] = 1
    return visits


def mark(sending: np.ndarray, senders: np.ndarray, fanout: np.ndarray) -> int:
    """Flag the senders; return the arcs that they have."""
    total = 0
    for v in senders:
        sending[v] = True
        total += fanout[v]
    return total


def pull(task: int, lane: int, e: Any, arcs: Any, sending: np.ndarray, tasks: int) -> int:
    """Scatter as the receivers see it. One that only needs waking stops at the first cause."""
    visits, awake = 0, e.frontier.awake
    for v in _stretch(len(awake), task, tasks):
        for a in range(arcs.start[v], arcs.start[v + 1]):
            if awake[v] and not e.messages:
                break
            visits += 1
            other = int(arcs.other[a])
            if sending[other] and e.arrives(
                e.combiner, v, e.scatter(e.data, lane, other, v, arcs, a)
            ):
                awake[v] = 1
    return visits


def _push_alone(e: Any, arcs: Any, senders: int) -> int:
    visits = 0
    for only in range(0 if e.two_passes else ANY_ARC, 2 if e.two_passes else ANY_ARC + 1):
        visits += push(0, 0, e, arcs, only, e.frontier.senders[:senders], 1)
    return visits


def sprint(e: Any, inward: Any, outward: Any, rounds: int, most_awake: int, budget: int) -> int:
    """Whole rounds, for as long as the frontier stays small; returns how many.

    The budget of work brings it back now and then, so that Ctrl-C and peers are heard.
    """
    frontier, counts = e.frontier, e.frontier.counts
    for done in range(rounds):
        awake = front.count_awake(frontier)
        spent = counts[UPDATES] + counts[VISITS] + done * frontier.waves
        if awake + counts[HELD] == 0 or awake > most_awake or spent > budget:
            return done
        e.data.clock[0] += 1
        if frontier.holds:
            least = frontier.buckets[LEAST_SENT], frontier.buckets[LEAST_HELD]
            senders = front.release(frontier, front.next_threshold(awake, least[0], least[1]))
            counts[VISITS] += _push_alone(e, outward, senders)
        for wave in range(frontier.waves):
            batch = frontier.batch[: front.take(frontier, wave)]
            if e.gathers:
                counts[VISITS] += gather(0, 0, e, inward, batch, 1)
            counts[UPDATES] += len(batch)
            counts[CHANGED] += apply(0, 0, e, inward, batch, 1)
            counts[VISITS] += _push_alone(e, outward, collect(e, batch))
    return rounds
