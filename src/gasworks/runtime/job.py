"""A worker's part in the run of one program."""

import numpy as np

from ..gas import Engine
from .freerun import FreeRun
from .lockstep import Lockstep
from .protocol import Action, Orders, Outcome, Plan, Status
from .replicas import Replicas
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


def run_program(worker: Worker, plan: Plan) -> Outcome:
    group, shard = worker.group, worker.shard(plan.layout)
    engine = Engine(plan.spec, shard, plan.kernel, plan.seed)
    _load_initial(engine, plan)
    outcomes = engine.each_master("init")
    engine.prepare(plan.mode != "sync", plan.colours)
    replicas, sent_before = Replicas(engine), group.bytes_sent
    lockstep = Lockstep(replicas, group)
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
        orders = group.ask(Status(engine.effort(), engine.round, waiting=True))
        obey(orders)
        engine.round = orders.round
        if orders.action is Action.STOP:
            break
        if orders.action is Action.FREE:
            FreeRun(replicas, group, plan, obey).run(orders)
            continue
        alone = group.size == 1 and not plan.watched
        if not (alone and engine.sprint(plan.last_round - orders.round, SPRINT_BUDGET)):
            lockstep.round(orders.round + 1, orders.threshold)

    engine.each_master("finish")
    masters, edge_state = slice(shard.masters), engine.binding.edge_state
    return Outcome(
        index=shard.index[masters],
        state={name: column[masters] for name, column in engine.state.items() if name[0] != "_"},
        rows=shard.rows,
        edge_state={name: column for name, column in edge_state.items() if name[0] != "_"},
        replicas=shard.size,
        bytes_sent=group.bytes_sent - sent_before,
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
