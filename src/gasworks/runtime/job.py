"""A worker's part in the run of one program."""

import time

import numpy as np

from ..gas import Engine, snapshot
from ..gas.frontier import UPDATES
from ..partition import Layout
from .freerun import FreeRun
from .identity import edge_digest
from .lockstep import Lockstep
from .protocol import Action, Orders, Outcome, Plan, Saving, Status
from .replicas import Replicas
from .trace import COMPUTING, WAITING, Recorder
from .worker import Worker

SPRINT_BUDGET = 2_000_000  # vertices and edges between two chances for Ctrl-C


def _load_initial(engine: Engine, plan: Plan) -> None:
    ours = engine.shard.index[: engine.shard.masters]
    for name, (indices, values) in plan.initial.items():
        if indices is None:
            engine.state[name][: len(ours)] = values[ours]
        elif len(ours):
            places = ours.searchsorted(indices).clip(max=len(ours) - 1)
            here = ours[places] == indices
            engine.state[name][places[here]] = values[here]


def survey(worker: Worker, layout: Layout) -> tuple[np.ndarray, np.ndarray | None, int]:
    """Which vertices and edges are here, and the digest of the edges."""
    shard = worker.shard(layout)
    return shard.index[: shard.masters], shard.rows, edge_digest(shard)


def _saving(engine: Engine, with_digest: bool) -> Saving:
    shard, taken = engine.shard, snapshot.take(engine)
    digest = edge_digest(shard) if with_digest else 0
    return Saving(shard.index[: shard.masters], shard.rows if taken.edges else None, digest, taken)


def run_program(worker: Worker, plan: Plan, saved: snapshot.Snapshot | None = None) -> Outcome:
    group, shard = worker.group, worker.shard(plan.layout)
    engine = Engine(plan.spec, shard, plan.kernel, plan.seed)
    _load_initial(engine, plan)
    outcomes = engine.each_master("init")
    engine.prepare(plan.mode != "sync", plan.colours)
    replicas, sent_before = Replicas(engine), group.bytes_sent
    recorder = Recorder(plan.probe, plan.seed, group.rank, group.size)
    lockstep = Lockstep(replicas, group, recorder)
    if saved:
        snapshot.restore(engine, saved)
    else:
        senders = engine.start(outcomes)
        lockstep.spread(senders, senders)

    def obey(orders: Orders) -> None:
        if orders.settings:
            engine.adopt(orders.settings)
            replicas.review()
        engine.publish(orders.aggregates)
        if orders.wake_all:
            engine.wake_all()

    while True:
        status, asked = Status(engine.effort(), engine.round, waiting=True), time.time()
        recorder.mark(WAITING)
        orders = group.ask(status)
        recorder.mark(COMPUTING)
        obey(orders)
        if orders.round > engine.round:  # after a pause, all count on from the furthest
            engine.round = orders.round
            recorder.reached(engine.round, asked, asked, 0)
        if orders.save:
            group.ask(_saving(engine, orders.digest))
        if orders.action is Action.STOP:
            break
        if orders.action is Action.FREE:
            FreeRun(replicas, group, plan, obey, recorder).run()
            continue
        started, budget = time.time(), min(SPRINT_BUDGET, plan.stride)
        most = 1 if plan.watched else plan.last_round - orders.round
        if group.size > 1:
            in_step = plan.mode in ("sync", "waves")  # otherwise this round is only a check
            lockstep.rounds(most if in_step else 1, orders.threshold, budget)
        elif plan.watched or not engine.sprint(most, budget):
            lockstep.round(orders.round + 1, orders.threshold)
        recorder.reached(engine.round, started, time.time(), engine.counts[UPDATES])

    engine.each_master("finish")
    masters, edge_state = slice(shard.masters), engine.binding.edge_state
    return Outcome(
        index=shard.index[masters],
        state={name: column[masters] for name, column in engine.state.items() if name[0] != "_"},
        rows=shard.rows,
        edge_state={name: column for name, column in edge_state.items() if name[0] != "_"},
        replicas=shard.size,
        bytes_sent=group.bytes_sent - sent_before,
        trace=recorder.trace(),
    )


def assemble(
    size: int, places: list[np.ndarray], parts: list[dict[str, np.ndarray]]
) -> dict[str, np.ndarray]:
    """Whole columns from each worker's rows of them."""
    if len(parts) == 1:
        return parts[0]
    whole = {name: np.empty((size, *part.shape[1:]), part.dtype) for name, part in parts[0].items()}
    for rows, columns in zip(places, parts, strict=True):
        for name, column in columns.items():
            whole[name][rows] = column
    return whole
