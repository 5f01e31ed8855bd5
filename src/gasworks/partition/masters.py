"""From the edges that a worker was dealt to its shard: masters, mirrors and local numbers."""

from typing import Any

import numpy as np

from .. import native
from ..graph import Graph
from .cut import CHUNK, chunks, look_up
from .shard import Shard
from .shuffle import count, deal


@native.kernel
def _mark(task: int, lane: int, seen: np.ndarray, keys: np.ndarray) -> None:
    for key in keys[task * CHUNK : (task + 1) * CHUNK]:
        seen[key] = True


def _touched(edges: Graph) -> np.ndarray:
    seen = np.zeros(edges.n, bool)
    for end in (edges.source, edges.target):
        _mark.across(chunks(len(end)), seen, end)
    return np.flatnonzero(seen).astype(np.int32)


def _by_owner(vertices: np.ndarray, owner: np.ndarray, parts: int) -> list[np.ndarray]:
    owners = look_up(owner, vertices)
    return [vertices[rows] for rows in deal(owners, owners, count(owners, owners, parts))]


def _move_to_replicas(owner: np.ndarray, touched: np.ndarray, group: Any) -> None:
    """Each vertex's home names as its master the first worker, from itself on, with an edge of it.

    `owner` ends up right for the vertices that are touched or at home here.
    """
    asking = _by_owner(touched, owner, group.size)
    asked = group.exchange(asking)
    for step in reversed(range(group.size)):
        peer = (group.rank + step) % group.size
        owner[asked[peer]] = peer
    answers = group.exchange([owner[vertices] for vertices in asked])
    for vertices, answer in zip(asking, answers, strict=True):
        owner[vertices] = answer


def shard_of(edges: Graph, owner: np.ndarray, home_arcs: int, rows: Any, group: Any) -> Shard:
    """Renumbers the edges in place, and uses up `owner`. Every worker must call this at once."""
    touched = _touched(edges)
    if not home_arcs:
        _move_to_replicas(owner, touched, group)
    masters, theirs = np.flatnonzero(owner == group.rank), _by_owner(touched, owner, group.size)
    theirs[group.rank] = touched[:0]
    index = np.concatenate([masters, *theirs])
    ends = np.cumsum([len(masters), *map(len, theirs)]).tolist()
    local = np.empty(edges.n, np.int32)
    local[index] = np.arange(len(index), dtype=np.int32)
    for end in (edges.source, edges.target):
        look_up(local, end, out=end)
    shared = [look_up(local, vertices) for vertices in group.exchange(theirs)]
    mirrors = list(map(slice, ends[:-1], ends[1:], strict=True))
    return Shard(edges, index, len(masters), mirrors, shared, home_arcs, group, rows)
