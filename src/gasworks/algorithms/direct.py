"""Running a kernel that solves a problem directly, on the shards that programs use."""

import logging
from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from ..datasets.group import Alone
from ..partition import Layout, Shard, Strategy, build_shard
from ..runtime import Options, Session, Worker
from ..runtime.job import assemble

log = logging.getLogger("gasworks")

UNWEIGHTED = {"weight": "none"}  # how to read a graph whose weights cannot matter


class Solved(NamedTuple):
    """A worker's part of an answer. Each column starts with a row for each master."""

    columns: dict[str, np.ndarray]
    visits: int
    rounds: int = 1


def wants_rounds(session: Session) -> bool:
    """Whether an option is set that only has a meaning for a vertex program."""
    options = session.options
    return (options.mode, options.rounds, options.kernel) != (None, None, Options().kernel)


def note_no_rounds(session: Session, what: str) -> None:
    if wants_rounds(session):
        log.warning("%s are found directly, so --mode, --rounds and --kernel change nothing", what)


def _job(worker: Worker, layout: Layout, kernel: Any, *args: Any) -> tuple[Any, ...]:
    shard = worker.shard(layout)
    sent_before, masters = worker.group.bytes_sent, slice(shard.masters)
    solved = kernel(shard, *args)
    columns = {name: column[masters] for name, column in solved.columns.items()}
    sent = worker.group.bytes_sent - sent_before
    return shard.index[masters], columns, solved.visits, solved.rounds, shard.size, sent


def solve(
    session: Session, layout: Layout, kernel: Callable[..., Solved], *args: Any
) -> dict[str, np.ndarray]:
    """Call `kernel(shard, *args)` on every worker. Returns whole columns; adds to the report."""
    parts = session.execute(_job, layout, kernel, *args)
    index, columns, visits, rounds, replicas, sent = map(list, zip(*parts, strict=True))
    report, n = session.report, session.graph.n
    report.rounds += max(rounds)
    report.vertex_updates += n
    report.edge_visits += sum(visits)
    report.bytes_sent += sum(sent)
    report.replication = sum(replicas) / n if n else 1.0
    with session.working():
        return assemble(n, index, columns)


def on_first_worker(
    shard: Shard, source: np.ndarray, target: np.ndarray, finish: Callable[[Shard], np.ndarray]
) -> np.ndarray:
    """Bring what is left of a problem to one worker, where a long chain costs no messages.

    The edges go by index. Every worker gets what `finish` gives: a value for each of all vertices.
    """
    group = shard.group
    parts = group.exchange([(source, target), *[None] * (group.size - 1)])
    values = None
    if group.rank == 0:
        source, target = map(np.concatenate, zip(*parts, strict=True))
        rest = replace(shard.edges, source=source, target=target, weight=None, columns={})
        values = finish(build_shard(rest, Layout(Strategy()), Alone()))
    whole: np.ndarray = group.gather_all(values)[0]
    return whole
