"""The coordinator's part in a run: totals, the program's hook, and when to stop.

A run only ever ends when every worker is waiting and no message is in flight. Workers that run
freely are paused for that once they all say they are idle and as many messages have been received
as sent (Mattern's counting wave). The pause itself is the second wave, so a stale count can cost
a pause but never end a run early.
"""

import functools
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from ..errors import InputError
from ..gas import Run, VertexProgram
from ..gas.frontier import next_threshold
from ..gas.runner import blamed
from .protocol import Action, Orders, Plan, Status
from .report import Report

PATIENT_ROUNDS = 10_000


def round_limit(n: int) -> int:
    """Enough for news to cross any graph and come back."""
    return PATIENT_ROUNDS + 2 * n


def _same(a: Any, b: Any) -> bool:
    if isinstance(a, np.ndarray) or isinstance(b, np.ndarray):
        return np.array_equal(a, b)
    return a is b or (type(a) is type(b) and (a == b) is True)


class Referee:
    def __init__(
        self,
        program: VertexProgram,
        plan: Plan,
        workers: int,
        limited: bool,
        report: Report,
        progress: Callable[[str], None] | None,
    ) -> None:
        """`limited` says that the user chose `plan.last_round`."""
        self.program, self.plan, self.spec = program, plan, plan.spec
        self.limited, self.report, self.progress = limited, report, progress
        self.free = workers > 1 and plan.mode in ("ssp", "async")
        self.settings = plan.spec.settings
        self.latest: list[Any] = [None] * workers
        self.totals: list[dict[str, np.ndarray]] = [{} for _ in range(workers)]
        self.heard: set[int] = set()  # workers with a round that the hook has not seen
        self.doing: Action | None = None
        self.changed = self.updates = self.round = self.pace = self.counted = 0
        self.wants_to_stop = False
        self.wants_pause = False  # set from outside, for a checkpoint
        self.published: dict[str, np.ndarray] = {}  # the aggregators as the workers have them
        self.threshold = np.inf
        self.resuming = False
        # Only a program that recomputes its state from its neighbours' gains by running again.
        recomputes = not (self.spec.messages or hasattr(program, "between_rounds"))
        self.encores = plan.probe.encores if plan.probe and recomputes else 0

    def __call__(self, rank: int, status: Status) -> Orders | None:
        if self.resuming:
            self.latest[rank] = status
            return self._go_on() if all(self.latest) else None
        self._count(rank, status)
        if status.waiting:
            return self._decide() if all(s and s.waiting for s in self.latest) else None
        return self._watch(rank) if self.doing is Action.FREE else None

    def standing(self) -> dict[str, Any]:
        """Where the run stands, just after orders were given to workers that all waited."""
        report = self.report
        return {
            "counts": [self.round, self.pace, self.updates],
            "threshold": float(self.threshold),
            "aggregates": self.published,
            "report": [report.vertex_updates, report.edge_visits],
            "history": {name: np.array(values) for name, values in report.aggregators.items()},
        }

    def resume(self, standing: dict[str, Any]) -> None:
        """The program must have its attributes back."""
        report, self.resuming = self.report, True
        self.round, self.pace, self.updates = standing["counts"]
        self.threshold = standing["threshold"]
        self.published = {name: value.copy() for name, value in standing["aggregates"].items()}
        report.vertex_updates, report.edge_visits = standing["report"]
        report.aggregators = {}
        for name, values in standing["history"].items():
            for value in values.copy():
                report.record(name, value)

    def _go_on(self) -> Orders:
        """After a checkpoint comes a round in step, which is right in every mode."""
        self.latest = [Status(status.effort, self.round, waiting=False) for status in self.latest]
        self.resuming, self.doing, self.counted = False, Action.ROUND, self.round
        self.settings = self.spec.settings_of(self.program)
        news = self.settings, dict(self.published)
        return Orders(Action.ROUND, self.round, *news, threshold=self.threshold)

    def _count(self, rank: int, status: Status) -> None:
        effort, before, totals = status.effort, self.latest[rank], self.totals[rank]
        self.latest[rank] = status
        self.changed += effort.changed
        self.updates += effort.updates
        self.report.vertex_updates += effort.updates
        self.report.edge_visits += effort.visits
        if before is None or status.round > before.round:
            self.heard.add(rank)
        if before is None or effort.updates:
            for name, value in effort.aggregates.items():
                # Where everyone runs in every round, a worker's newest total replaces its last.
                adds = name in totals and not self.spec.always_awake
                ufunc = self.spec.aggregators[name][0].ufunc
                totals[name] = ufunc(totals[name], value) if adds else value

    def _awake(self) -> int:
        if self.spec.always_awake:
            return (
                self.program.vertex_count if self.changed or self.doing is not Action.ROUND else 0
            )
        return int(sum(status.effort.awake + status.effort.held for status in self.latest))

    def _close_round(self, orders: Orders) -> Run:
        """Total the aggregators and call the hook; put what it changed in the orders."""
        program, run = self.program, Run(self.changed, self._awake())
        for name, (combine, identity) in self.spec.aggregators.items():
            parts = [totals.get(name, identity) for totals in self.totals]
            orders.aggregates[name] = value = np.asarray(functools.reduce(combine.ufunc, parts))
            getattr(program, name).value = value.copy() if value.ndim else value.item()
            if self.doing and name[0] != "_":
                self.report.record(name, value)
        self.published = orders.aggregates
        if not self.spec.always_awake:
            self.totals = [{} for _ in self.totals]
        self.changed, self.heard, program.round = 0, set(), self.round
        if self.doing and (hook := getattr(program, "between_rounds", None)):
            with blamed({hook.__code__.co_filename}):
                hook(run)
            orders.settings, orders.wake_all = self._new_settings(), run.waking
        return run

    def _new_settings(self) -> Any:
        old, new = self.settings, self.spec.settings_of(self.program)
        turned = (old.gather, old.scatter) != (new.gather, new.scatter)
        if turned and self.free and self.doing is Action.FREE:
            raise InputError(
                f"{self.spec.name} changes its edges between rounds, which cannot be right in"
                f" {self.plan.mode} mode, where workers are in different rounds: use sync or waves"
            )
        self.settings = new
        members = {k: v for k, v in new.members.items() if not _same(v, old.members[k])}
        return replace(new, members=members) if members or turned else None

    def _cut_short(self) -> bool:
        """Whether the run has had all that the caller allowed it."""
        cut = self.report.vertex_updates >= self.plan.most_updates
        return cut or (self.limited and self.round >= self.plan.last_round)

    def _advance(self, slowest: int) -> None:
        """Count rounds by the slowest worker with work, so that a fast one cannot use them up."""
        self.pace += max(slowest - self.counted, 0)
        self.counted = max(slowest, self.counted)

    def _hopeless(self) -> bool:
        """Whether to give up on a run without `--rounds`. Full rounds count for more."""
        n, rounds = self.program.vertex_count, self.pace
        worn = self.updates >= PATIENT_ROUNDS * n or rounds >= round_limit(n)
        return not self.limited and rounds >= PATIENT_ROUNDS and worn

    def _decide(self) -> Orders:
        """Everyone is waiting."""
        self.round = max(status.round for status in self.latest)
        if self.doing is Action.ROUND:
            self._advance(self.round)
        self.counted = self.round
        orders, awake = Orders(Action.ROUND, self.round), self._awake()
        # What was concluded from rounds out of step is checked by one round in step.
        doubtful = self.wants_to_stop or self.wants_pause or self.spec.always_awake
        checking = bool(self.doing is Action.PAUSE and awake and doubtful)
        settled = self.wants_to_stop = False
        if self.heard or not checking:
            run = self._close_round(orders)
            ended = run.stopping or not (run.awake or run.waking) or not self.program.vertex_count
            settled = ended and not checking
        if settled and self.encores:
            self.encores, settled, orders.wake_all = self.encores - 1, False, True
        if settled or self._cut_short() or self._hopeless():
            orders.action, report = Action.STOP, self.report
            report.rounds += self.round
            report.converged &= settled
            report.gave_up |= not (settled or self._cut_short())
        elif self.free and not checking:
            orders.action = Action.FREE
        efforts = [status.effort for status in self.latest]
        orders.threshold = self.threshold = next_threshold(
            sum(effort.awake for effort in efforts),
            min(effort.least_sent for effort in efforts),
            min(effort.least_held for effort in efforts),
        )
        self.latest = [Status(effort, self.round, waiting=False) for effort in efforts]
        self.doing = orders.action
        self._show(awake)
        return orders

    def _watch(self, rank: int) -> Orders | None:
        """A worker that runs freely has reported."""
        rounds = [status.round for status in self.latest]
        busy = [peer for peer, status in enumerate(self.latest) if not status.idle]
        quiet = not busy and sum(status.sent - status.received for status in self.latest) == 0
        self.round = max(rounds)
        self._advance(min(rounds[peer] for peer in (rank, *busy)))
        orders = Orders(Action.NOTE, self.round)
        if busy and self.heard.issuperset(busy):
            self._show(self._awake())
            self.wants_to_stop = self._close_round(orders).stopping
        cut = self.report.vertex_updates >= self.plan.most_updates
        if quiet or cut or self.wants_to_stop or self.wants_pause or self._hopeless():
            self.doing = orders.action = Action.PAUSE
            return orders
        return orders if orders.aggregates or orders.settings or orders.wake_all else None

    def _show(self, awake: int) -> None:
        if self.progress:
            self.progress(f"round {self.round + 1:,}: {awake:,} vertices awake")
