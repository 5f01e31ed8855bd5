"""What an engine holds between two rounds, as plain arrays, and the way back."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from .. import native
from . import frontier as front
from .engine import Engine

Arrays = dict[str, np.ndarray]


@dataclass
class Snapshot:
    """`vertices` and `edges` are enough to go on, however the graph is partitioned next.

    `habits` holds the order of the queues and the choices between loops. They decide the order in
    which floats are added, so with them the same shard goes on to the same bytes.
    """

    vertices: Arrays  # a row for each master
    edges: Arrays
    habits: dict[str, Any]


def _columns(engine: Engine) -> Arrays:
    """Those with a row for each replica. Between rounds, a mirror's row adds nothing."""
    frontier = engine.frontier
    columns = {f"state.{name}": column for name, column in engine.state.items()}
    columns["awake"] = frontier.awake
    if frontier.holds:
        columns |= {"held": frontier.held, "bucket": frontier.bucket}
    if engine.spec.messages:
        columns |= {f"message.{at}": column for at, column in enumerate(engine.combiner.totals)}
    return columns


def _queued(frontier: Any) -> np.ndarray:
    """The places in `queue` that are in use."""
    waves: Any = np.arange(frontier.waves + 1)
    lengths = np.where(front.is_full(frontier, waves), 0, frontier.queued)
    firsts = frontier.start[:-1] - (lengths.cumsum() - lengths)
    places: np.ndarray = np.repeat(firsts, lengths) + np.arange(lengths.sum())
    return places


def _shape(engine: Engine) -> str:
    return native.fingerprint(engine.shard.index.astype(np.int32), engine.frontier.wave)


def take(engine: Engine) -> Snapshot:
    """No message may be in flight. The arrays are views, good until the engine goes on."""
    frontier, scatterer, masters = engine.frontier, engine.scatterer, engine.shard.masters
    vertices = {name: column[:masters] for name, column in _columns(engine).items()}
    if frontier.holds:  # the other buckets were never written
        vertices["bucket"] = np.where(vertices["held"], vertices["bucket"], 0.0)
    habits = {
        "shape": _shape(engine),
        "mirrors_awake": frontier.awake[masters:],
        "queued": frontier.queued,
        "queue": frontier.queue[_queued(frontier)],
        "pile": frontier.pile[: frontier.counts[front.PILED]],
        "buckets": frontier.buckets,
        "scatter": [int(scatterer.pushed), scatterer.pulled, scatterer.may_pull],
        "blocks": not engine.blocks or engine.blocks.usable,
    }
    return Snapshot(vertices, engine.binding.edge_state, habits)


def restore(engine: Engine, snapshot: Snapshot) -> None:
    """In place of `start`. All workers call this at once."""
    frontier, shard, habits = engine.frontier, engine.shard, snapshot.habits
    for name, column in _columns(engine).items():
        column[: shard.masters] = snapshot.vertices[name]
    for name, column in engine.binding.edge_state.items():
        column[:] = snapshot.edges[name]
    for name in engine.mirrored:
        shard.broadcast(engine.state[name])
    engine.written(np.arange(shard.size, dtype=np.int32))
    engine.data.staying[:] = False  # `init` ran again, for the sake of `wave`

    held, pile = np.flatnonzero(frontier.held & front.IS_HELD), np.flatnonzero(frontier.held)
    frontier.buckets[front.LEAST_HELD] = frontier.bucket[held].min(initial=np.inf)
    front.overflow(frontier)
    if habits.get("shape") == _shape(engine):
        frontier.awake[shard.masters :] = habits["mirrors_awake"]
        frontier.queued[:], frontier.buckets[:] = habits["queued"], habits["buckets"]
        frontier.queue[_queued(frontier)], pile = habits["queue"], habits["pile"]
        scatterer = engine.scatterer
        scatterer.pushed, scatterer.pulled, scatterer.may_pull = habits["scatter"]
        if engine.blocks:
            engine.blocks.usable = habits["blocks"]
    frontier.pile[: len(pile)] = pile
    frontier.counts[front.HELD], frontier.counts[front.PILED] = len(held), len(pile)
