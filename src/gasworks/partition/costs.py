"""What each partitioner would cost on a graph, found in one process."""

import numbers
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from .. import datasets, native
from ..clock import Clock, phase
from ..datasets.group import Alone
from ..errors import InputError
from ..graph import Graph
from .arcs import BOTH, FORWARD
from .cut import Cut
from .shuffle import count
from .strategies import STRATEGIES, strategy_for

SENDS, RECEIVES = 1, 2  # what a vertex does on a worker; a byte holds these bits for four workers
VALUE_BYTES, TOTAL_BYTES = 4, 8  # what PageRank sends to a mirror, and gets from one


class Cost(NamedTuple):
    partition: str
    replication: float  # replicas for each vertex
    balance: float  # the edges of the fullest worker, over the mean
    bytes_per_round: int  # sent by all workers in a sweep of PageRank
    seconds: float  # to place the edges


@native.kernel
def _mark(roles: np.ndarray, senders: np.ndarray, receivers: np.ndarray, placed: Any) -> None:
    for edge in range(len(placed)):
        byte, shift = placed[edge] >> 2, 2 * (placed[edge] & 3)
        roles[senders[edge], byte] |= SENDS << shift
        roles[receivers[edge], byte] |= RECEIVES << shift


@native.kernel
def _count_mirrors(roles: Any, home: Any, parts: int, moves: bool, mirrors: np.ndarray) -> None:
    """Count mirrors by role. With `moves`, a master is the first replica from its home on."""
    for vertex in range(len(home)):
        found = False
        for turn in range(home[vertex], home[vertex] + parts):
            part = turn - parts * (turn >= parts)
            role = roles[vertex, part >> 2] >> 2 * (part & 3) & 3
            mirrors[role] += found
            found |= role != 0 or not moves


def _mirrors(graph: Graph, cut: Cut, parts: int, moves: bool) -> list[int]:
    """How many mirrors there are, how many of them send, and how many receive."""
    roles, mirrors = np.zeros((graph.n, -(-parts // 4)), np.uint8), np.zeros(4, np.int64)
    _mark(roles, graph.source, graph.target, cut.first)
    if graph.undirected:
        _mark(roles, graph.target, graph.source, cut.second)
    _count_mirrors(roles, cut.home, parts, moves, mirrors)
    _, send, receive, both = mirrors.tolist()
    return [send + receive + both, send + both, receive + both]


def _cost(graph: Graph, partition: Any, parts: int) -> Cost:
    strategy = strategy_for(partition)
    with Clock() as clock, phase("partition"):  # which leaves out compiling
        cut = strategy.cut(graph, BOTH if graph.undirected else FORWARD, parts, Alone())
    mirrors, sending, receiving = _mirrors(graph, cut, parts, moves=bool(strategy.place))
    loads = count(cut.first, cut.second, parts)
    return Cost(
        partition=getattr(strategy.place, "name", partition),
        replication=1 + mirrors / max(graph.n, 1),
        balance=float(loads.max() / loads.mean()) if graph.edges else 1.0,
        bytes_per_round=sending * VALUE_BYTES + receiving * TOTAL_BYTES,
        seconds=clock.seconds["partition"],
    )


def partition_costs(
    graph: Any,
    workers: int,
    partitions: Iterable[Any] | None = None,
    threads: int | None = None,
    **options: Any,
) -> list[Cost]:
    """What each partitioner would make of a graph on so many workers, without starting them.

    `partitions` lists names and functions; by default, all the built-in ones. The options are
    those of `read`.

    >>> import gasworks as gw
    >>> path = [(v, v + 1) for v in range(99)]
    >>> [(c.partition, c.replication) for c in gw.partition_costs(path, 2, ["ranges", "rows"])]
    [('ranges', 1.01), ('rows', 1.99)]
    """
    most = datasets.MAX_WORKERS
    if not isinstance(workers, numbers.Integral) or not 1 <= workers <= most:
        raise InputError(f"--workers must be a whole number from 1 to {most}; got {workers!r}")
    one = isinstance(partitions, str) or callable(partitions)
    chosen = [partitions] if one else list(STRATEGIES if partitions is None else partitions)
    for partition in chosen:  # before a long read
        strategy_for(partition)
    with native.use_threads(threads):
        read = datasets.read(graph, **options)
        datasets.require_memory(read.n * workers // 4, f"{read.origin.name} in {workers} parts")
        return [_cost(read, partition, int(workers)) for partition in chosen]
