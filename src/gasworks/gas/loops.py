"""The loops over one shard. They are compiled with a program inlined, or run as they stand.

`e` is the engine's struct. Loops that start with `task, lane` run on all threads, each task on
one stretch of the vertices; they return the edges that they visited.
"""

from typing import Any

import numpy as np

from .. import native
from ..native import stretch
from . import frontier as front

NO_ANSWER = 2  # the outcome of a method that returned None; otherwise it is 0 or 1
VERTEX_WORK = 16  # in arcs
AHEAD = 6  # vertices between the prefetch of a list and its use


def outcome_of(returned: Any) -> int:
    if returned is None:
        return NO_ANSWER
    return 1 if native.present(returned) else 0


def fold(combiner: Any, v: int, value: Any) -> None:
    combiner.store(combiner.totals, v, combiner.merge(combiner.load(combiner.totals, v), value))


def reserve(columns: Any, vertices: np.ndarray, i: int) -> None:
    """Fetch the rows that a loop will soon write. Other cores have read them since it last did,
    and a write that has to wait for those holds up every write behind it.
    """
    if i & 7 == 0:
        for column in columns:
            native.prefetch_to_write(column, vertices[min(i + 64, len(vertices) - 1)])


def on_vertices(task: int, lane: int, step: Any, vertices: np.ndarray, tasks: int) -> None:
    """Run `init`, `wave` or `finish`, and keep what it returns."""
    for i in stretch(len(vertices), task, tasks):
        returned = step.call(step.data, task, vertices[i], None)
        if step.numeric:
            step.returned[vertices[i]] = returned
        else:
            step.returned[vertices[i]] = outcome_of(returned)


def _fetch(e: Any, arcs: Any, a: int) -> None:
    """Prefetch a later neighbour's row: two lines of a wide one, and the CPU goes on from there."""
    if e.wide:
        row = e.soon[arcs.other[min(a + 24, len(arcs.other) - 1)]]
        native.prefetch(row, 0)
        native.prefetch(row, front.LINE)
    else:
        native.prefetch(e.soon, arcs.other[min(a + 64, len(arcs.other) - 1)])


def _gathered(e: Any, arcs: Any, slot: int, lane: int, v: int) -> Any:
    first, last = arcs.start[v], arcs.start[v + 1]
    total = e.combiner.start(e.combiner, v, lane, last - first)
    for a in range(first, last):
        if e.fetches:
            _fetch(e, arcs, a)
        total = e.combiner.merge(total, e.gather(e.data, slot, v, int(arcs.other[a]), arcs, a))
    return total


def gather(task: int, lane: int, e: Any, arcs: Any, vertices: np.ndarray, tasks: int) -> int:
    visits, last = 0, len(vertices) - 1
    for i in stretch(len(vertices), task, tasks):
        v = vertices[i]
        native.prefetch(arcs.start, vertices[min(i + 2 * AHEAD, last)])
        native.prefetch(arcs.other, arcs.start[vertices[min(i + AHEAD, last)]])
        e.combiner.store(e.combiner.totals, v, _gathered(e, arcs, task, lane, v))
        visits += arcs.start[v + 1] - arcs.start[v]
    return visits


def absorb(combiner: Any, vertices: np.ndarray, partials: Any) -> None:
    """Fold in totals that were made on another worker."""
    for i in range(len(vertices)):
        fold(combiner, vertices[i], combiner.load(partials, i))


def copy_rows(task: int, lane: int, column: Any, into: Any, vertices: Any, tasks: int) -> None:
    for i in stretch(len(vertices), task, tasks):
        reserve((into,), vertices, i)
        native.assign(into[vertices[i]], column[vertices[i]])


def tally_work(arcs: Any, vertices: np.ndarray, before: np.ndarray) -> int:
    """Fill in the work that comes before each vertex, and after the last; return their arcs."""
    before[0] = 0
    for i, v in enumerate(vertices):
        before[i + 1] = before[i] + arcs.start[v + 1] - arcs.start[v] + VERTEX_WORK
    return int(before[len(vertices)]) - VERTEX_WORK * len(vertices)


def apply(task: int, lane: int, e: Any, arcs: Any, vertices: np.ndarray, tasks: int) -> int:
    """Returns the number that changed. With a whole combiner this also gathers, over `arcs`."""
    changed, combiner = 0, e.combiner
    mine = range(e.cuts[task], e.cuts[task + 1]) if e.whole else stretch(len(vertices), task, tasks)
    for i in mine:
        v = vertices[i]
        reserve(e.written, vertices, i)
        if e.whole:
            native.prefetch(arcs.other, arcs.start[vertices[min(i + AHEAD, len(vertices) - 1)]])
            total = combiner.finish(_gathered(e, arcs, task, lane, v))
        elif e.idle:
            total = combiner.start(combiner, v, lane, 0)
        else:
            total = combiner.load(combiner.totals, v)
        e.outcome[v] = outcome = outcome_of(e.apply(e.data, task, v, total))
        changed += outcome & 1
        if e.consumes:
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
