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
        self.changed = self.updates = self.round = self.slowest = 0
        self.wants_to_stop = False

    def __call__(self, rank: int, status: Status) -> Orders | None:
        self._count(rank, status)
        if status.waiting:
            return self._decide() if all(s and s.waiting for s in self.latest) else None
        return self._watch() if self.doing is Action.FREE else None

    def _count(self, rank: int, status: Status) -> None:
        effort, before, totals = status.effort, self.latest[rank], self.totals[rank]
        self.latest[rank] = status
        self.changed += effort.changed
        self.updates += effort.updates
        self.report.vertex_updates += effort.updates
        self.report.edge_visits += effort.visits
        if before is None or status.round > before.round:
            self.heard.add(rank)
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
            if self.doing:
                self.report.record(name, value)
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

    def _spent(self, round: int) -> bool:
        """Whether a run has had its rounds. Without `--rounds`, full ones count for more."""
        if self.limited:
            return round >= self.plan.last_round
        n = self.program.vertex_count
        return round >= PATIENT_ROUNDS and (
            self.updates >= PATIENT_ROUNDS * n or round >= round_limit(n)
        )

    def _decide(self) -> Orders:
        """Everyone is waiting."""
        self.round = self.slowest = max(status.round for status in self.latest)
        orders, awake = Orders(Action.ROUND, self.round, self.round), self._awake()
        # What the hook concluded from rounds out of step is checked by one round in step.
        checking = (
            self.doing is Action.PAUSE and awake and (self.wants_to_stop or self.spec.always_awake)
        )
        settled, self.wants_to_stop = False, False
        if checking:
            self.changed = 0
        else:
            run = self._close_round(orders)
            settled = run.stopping or not (run.awake or run.waking) or not self.program.vertex_count
        if settled or self._spent(self.round):
            orders.action, report = Action.STOP, self.report
            report.rounds += self.round
            report.converged &= settled
            report.gave_up |= not (settled or self.limited)
        elif self.free and not checking:
            orders.action = Action.FREE
        efforts = [status.effort for status in self.latest]
        orders.threshold = next_threshold(
            sum(effort.awake for effort in efforts),
            min(effort.least_sent for effort in efforts),
            min(effort.least_held for effort in efforts),
        )
        self.latest = [replace(status, round=self.round, waiting=False) for status in self.latest]
        self.doing = orders.action
        self._show(awake)
        return orders

    def _watch(self) -> Orders | None:
        """A worker that runs freely has reported."""
        rounds = [status.round for status in self.latest]
        busy = [rank for rank, status in enumerate(self.latest) if not status.idle]
        quiet = not busy and sum(status.sent - status.received for status in self.latest) == 0
        moved = (min(rounds), max(rounds) > min(rounds)) != (
            self.slowest,
            self.round > self.slowest,
        )
        self.slowest, self.round = min(rounds), max(rounds)
        orders = Orders(Action.NOTE, self.round, self.slowest)
        news = self.plan.mode == "ssp" and moved
        if busy and self.heard.issuperset(busy):
            self._show(self._awake())
            self.wants_to_stop = self._close_round(orders).stopping
            news = news or bool(orders.aggregates or orders.settings or orders.wake_all)
        hopeless = busy and not self.limited and self._spent(min(rounds[rank] for rank in busy))
        if quiet or hopeless or self.wants_to_stop:
            self.doing = orders.action = Action.PAUSE
        return orders if news or orders.action is Action.PAUSE else None

    def _show(self, awake: int) -> None:
        if self.progress:
            self.progress(f"round {self.round + 1:,}: {awake:,} vertices awake")
