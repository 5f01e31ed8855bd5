"""The coordinator's part in a run that may have to start again: saving it, and resuming it."""

import copy
import logging
import time
from typing import Any

import numpy as np

from ..gas import VertexProgram
from ..gas.snapshot import Snapshot
from .attributes import Attributes, Unsaveable
from .checkpoints import Checkpoints
from .holding import Holding
from .identity import OTHER_GRAPH, identity
from .job import assemble, run_program, survey
from .options import Options
from .protocol import Action, Orders, Outcome, Plan, Saving, Status
from .referee import Referee
from .report import Report

log = logging.getLogger("gasworks")

WORK_PER_SAVE = 30  # so saving takes about 3% of the time, and a slow save stays under 5%
LEAST_INTERVAL = 1.0
# For the first save, whose cost is not known yet: seconds for each byte, and to hash each edge.
BYTE_SECONDS, EDGE_SECONDS = 5e-9, 15e-9


class Recovery:
    """Each `attempt` runs the program from its newest checkpoint, or else from the start."""

    def __init__(
        self, graph: Holding, program: VertexProgram, plan: Plan, options: Options, report: Report
    ) -> None:
        self.graph, self.program, self.plan, self.options = graph, program, plan, options
        self.report_before, self.attempted = report, False
        self.attributes: Any = None
        self.checkpoints: Any = None
        if options.checkpoint is not None or (plan.spec.hooked and graph.may_lose_workers):
            self.attributes = Attributes(program)
        if options.checkpoint is not None:
            which = identity(graph, program, self.attributes, plan, options.rounds)
            self.checkpoints = Checkpoints(options.checkpoint, which)
        self.complaints: set[str] = set()

    def attempt(self) -> list[Outcome]:
        options, report = self.options, copy.deepcopy(self.report_before)
        saved = self.checkpoints and self.checkpoints.newest()
        if self.attributes and (saved or self.attempted):
            self.attributes.reset(saved["attributes"] if saved else {})
        self.attempted, limited = True, options.rounds is not None
        self.referee = Referee(
            self.program, self.plan, options.workers, limited, report, options.progress
        )
        self.edges: int | None = None  # their digest
        jobs = self._resume(saved) if saved else [(self.plan,)] * options.workers
        del saved
        self.arrived: dict[int, Saving] = {}
        self.began: float | None = None  # the pause or the save that is under way
        self._schedule(self._first_cost())
        listener = self._listen if self.checkpoints else self.referee
        outcomes = self.graph.each(run_program, jobs, listener)
        if self.checkpoints:
            self.checkpoints.finish()
        return outcomes

    def _resume(self, saved: dict[str, Any]) -> list[Any]:
        """For each worker, the plan and its share of a checkpoint."""
        workers = self.options.workers
        surveys = self.graph.each(survey, [(self.plan.layout,)] * workers)
        self.edges = sum(digest for _, _, digest in surveys) % 2**64
        if self.edges != saved["graph"]:
            raise self.checkpoints.refusal(OTHER_GRAPH)
        self.referee.resume(saved["referee"])
        log.warning("resuming from the checkpoint of round %s", f"{self.referee.round:,}")
        habits = saved["habits"] if len(saved["habits"]) == workers else [{}] * workers
        shares = [
            Snapshot(
                {name: column[index] for name, column in saved["vertices"].items()},
                {name: column[rows] for name, column in saved["edges"].items()},
                own,
            )
            for (index, rows, _), own in zip(surveys, habits, strict=True)
        ]
        return [(self.plan, share) for share in shares]

    def _first_cost(self) -> float:
        spec, graph = self.plan.spec, self.graph
        vertex = 16 + sum(field.default.nbytes for field in spec.state.values())
        edge = sum(field.default.nbytes for field in spec.edge_state.values())
        size = graph.outline.n * vertex + graph.edges * edge
        return size * BYTE_SECONDS + graph.edges * EDGE_SECONDS

    def _schedule(self, cost: float) -> None:
        every = self.options.checkpoint_every
        interval = max(LEAST_INTERVAL, WORK_PER_SAVE * cost) if every is None else every
        self.due = time.monotonic() + interval

    def _listen(self, rank: int, item: Status | Saving) -> Orders | None:
        if isinstance(item, Saving):
            self.arrived[rank] = item
            if len(self.arrived) < self.options.workers:
                return None
            self._save([self.arrived.pop(rank) for rank in range(self.options.workers)])
            self._schedule(time.monotonic() - (self.began or 0))
            self.began = None
            return Orders(Action.NOTE)
        self.referee.wants_pause = due = time.monotonic() >= self.due
        orders = self.referee(rank, item)
        if orders and due and orders.round and orders.action is not Action.NOTE:
            self.began = self.began or time.monotonic()
            orders.save = orders.action in (Action.ROUND, Action.FREE)
            orders.digest = self.edges is None
        return orders

    def _save(self, parts: list[Saving]) -> None:
        """A run that cannot be saved goes on."""
        if self.edges is None:
            self.edges = sum(part.digest for part in parts) % 2**64
        snapshots, n = [part.snapshot for part in parts], self.graph.outline.n
        index, rows = [part.index for part in parts], [np.asarray(part.rows) for part in parts]
        try:
            content = {
                "graph": self.edges,
                "referee": self.referee.standing(),
                "attributes": self.attributes.changes(),
                "habits": [each.habits for each in snapshots],
                "vertices": assemble(n, index, [each.vertices for each in snapshots]),
                "edges": assemble(self.graph.edges, rows, [each.edges for each in snapshots]),
            }
            self.checkpoints.add(content)
        except Unsaveable as what:
            self._complain(f"between_rounds has changed {what}; keep it in numbers or arrays")
        except OSError as error:
            self._complain(error.strerror or str(error))

    def _complain(self, cause: str) -> None:
        if cause not in self.complaints:
            self.complaints.add(cause)
            folder = self.options.checkpoint
            log.warning("cannot save a checkpoint in %s: %s; the run goes on", folder, cause)
