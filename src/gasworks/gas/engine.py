"""One program on one shard: the steps of a wave, and the choice of loop for each.

The engine knows nothing of peers or modes. The runtime calls its steps in order, and moves rows
between masters and mirrors in between.
"""

from dataclasses import dataclass, field
from types import SimpleNamespace
from typing import Any

import numpy as np

from .. import native
from ..errors import InputError, ProgramError
from ..native import Struct, constant, simd
from ..partition import BOTH, Shard
from ..partition.arcs import TASK_ARCS
from . import frontier as front
from . import loops, scatter, sprint
from .analysis import edge_step, example_value, facts_of
from .binding import SLOTS, Binding
from .blocks import Blocks, should_hoist
from .combiners import Room
from .runner import Compiled, Interpreted, tasks_for
from .sieve import MANY, sieve
from .spec import Settings, Spec, refuse
from .tables import Table, as_bytes, as_rows, table_of

WAVES = 16
EVERYONE = -1  # in place of a wave
MOST_WAVES = 1 << 16


@dataclass
class Effort:
    """What a worker did since it last said, and where it stands."""

    changed: int = 0
    updates: int = 0
    visits: int = 0
    awake: int = 0
    held: int = 0
    least_sent: float = np.inf
    least_held: float = np.inf
    aggregates: dict[str, np.ndarray] = field(default_factory=dict)


class Engine:
    def __init__(self, spec: Spec, shard: Shard, kernel: str, seed: int) -> None:
        self.spec, self.shard, self.kernel = spec, shard, kernel
        self.binding = Binding(spec, shard, seed)
        self.state, self.data = self.binding.state, self.binding.data
        self.masters = np.arange(shard.masters, dtype=np.int32)
        files = {function.__code__.co_filename for function in spec.steps.values()}
        self.runner = Interpreted(files) if kernel == "python" else Compiled()
        self.steps = {
            step: edge_step(self.binding, step, kernel == "python")
            for step in ("gather", "scatter", "send")
            if step in spec.steps
        }
        self.inward = self.steps.get("gather")
        self.outward = self.steps.get("scatter", self.steps.get("send"))
        read = {name for s in self.steps.values() for name in s.reads["v"] | s.reads["other"]}
        self.mirrored = [name for name in self.state if name in read]  # what mirrors need
        self.writes_edges = "scatter" in spec.steps and bool(spec.edge_state)

    @property
    def round(self) -> int:
        return int(self.data.clock[0])

    @round.setter
    def round(self, number: int) -> None:
        self.data.clock[0] = number

    @property
    def changed(self) -> int:
        return int(self.counts[front.CHANGED])

    # Before the first round.

    def each_master(self, step: str, dtype: Any = np.uint8) -> np.ndarray:
        """Run `init`, `wave` or `finish`, and return its outcomes."""
        returned = np.full(self.shard.masters, loops.NO_ANSWER, dtype)
        if step in self.spec.steps:
            call, tasks = self.binding.on_vertex(step), tasks_for(len(returned))
            job = Struct(
                call=call, data=self.data, returned=returned, numeric=constant(step == "wave")
            )
            self.runner.across(loops.on_vertices, tasks, job, self.masters, tasks)
        return returned

    def prepare(self, in_waves: bool, colours: np.ndarray | None) -> None:
        """Build what the rounds need, once the state is set. All workers call this at once."""
        for name in self.mirrored:
            self.shard.broadcast(self.state[name])
        spec, shard = self.spec, self.shard
        wave, self.waves, self.cuts = self._waves(in_waves, colours)
        holds, blocks = "priority" in spec.steps, spec.messages and not spec.combine.idempotent
        self.frontier = front.new_frontier(wave, self.waves, shard.size, holds, blocks)
        self.counts = self.frontier.counts

        program = SimpleNamespace(**spec.numbers)
        giver = next((step for step in ("gather", "send") if step in self.steps), None)
        value = example_value(self.binding, giver, self.steps[giver], program) if giver else 0.0
        most = shard.counts(shard.arcs(BOTH), False).max(initial=0) if spec.combine.whole else 0
        room = Room(value, shard.size, int(most), native.threads(), self.kernel, program)
        self.combiner = spec.combine.prepare(room)

        tiled = self.inward and self.kernel == "block" and self.cuts and not spec.combine.whole
        hoists = tiled and should_hoist(
            self.steps["gather"], native.mentioned(spec.steps["gather"])
        )
        arrives = scatter.improves if spec.messages else scatter.wakes
        arrives = scatter.delivers if spec.consumes else arrives
        outcome = np.zeros(shard.size, np.uint8)
        hoisted = table_of(value, shard.size if hoists else 0)
        self.e = Struct(
            data=self.data,
            frontier=self.frontier,
            combiner=self.combiner,
            outcome=outcome,
            written=as_bytes(outcome, *self.state.values()),
            gather=self.inward and self.inward.call,
            apply=self.binding.on_vertex("apply"),
            scatter=self.outward.call if self.outward else scatter.wake_everyone,
            arrives=arrives,
            priority=self.binding.on_vertex("priority") if holds else None,
            hoisted=hoisted,
            hoisted_bytes=as_bytes(*hoisted),
            hoists=constant(hoists),
            gathers=constant(self.inward and not spec.combine.whole),
            whole=constant(spec.combine.whole),
            messages=constant(spec.messages),
            consumes=constant(spec.consumes),
            stays=constant("stay_awake" in spec.mentioned),
            screens=constant(scatter.screens(self.outward, spec.messages)),
            fetches=None,
            cuts=np.zeros(SLOTS + 1, np.int64),
            idle=False,
            two_passes=False,
        )
        self.blocks = Blocks(self.e, shard, self.steps["gather"], self.cuts) if tiled else None
        self.scatterer = scatter.Scatter(self.e, shard, self.outward, self.runner)
        self.scatterer.may_pull = not self.writes_edges
        self.seen = self._second_copies() if spec.combine.whole else {}
        self.answers = self._apply_answers()
        self.adopt(spec.settings)

    def _second_copies(self) -> dict[str, np.ndarray]:
        """What a whole combiner's gather reads. Its block kernel prefetches the widest of them."""
        copies = {}
        for name in sorted(self.steps["gather"].reads["other"] & self.state.keys()):
            column = self.state[name]
            copies[name] = simd.aligned(*column.shape, dtype=column.dtype)
            copies[name][:] = column
            setattr(self.data, f"seen_{name}", copies[name])
        if copies and self.kernel == "block" and self.shard.size:
            widest = max(copies.values(), key=lambda column: column.nbytes)
            self.e.soon = as_bytes(widest)[0]
            self.e.fetches = constant(True)
            self.e.wide = constant(self.e.soon.shape[1] > front.LINE)
        return copies

    def _waves(self, in_waves: bool, colours: Any) -> tuple[np.ndarray, int, tuple[int, ...]]:
        """Each master's wave, their number and, if they are ranges, where replicas change wave."""
        shard = self.shard
        if colours is not None or (in_waves and "wave" in self.spec.steps):
            given = colours is not None
            wave = colours[shard.index[: shard.masters]] if given else self.each_master("wave", int)
            if wave.min(initial=0) < 0 or wave.max(initial=0) >= MOST_WAVES:
                raise ProgramError(f"a wave must be a number from 0 to {MOST_WAVES - 1}")
            return (
                wave.astype(np.int32),
                1 + max(shard.group.gather_all(int(wave.max(initial=0)))),
                (),
            )
        waves = min(WAVES, max(shard.edges.n, 1)) if in_waves else 1
        firsts = np.arange(waves + 1) * shard.edges.n // waves
        owners = [slice(0, shard.masters), *shard.mirrors]
        cuts = [owner.start + shard.index[owner].searchsorted(firsts) for owner in owners]
        wave = np.repeat(np.arange(waves, dtype=np.int32), np.diff(cuts[0]))
        return wave, waves, tuple(np.concatenate(cuts).tolist())

    def _apply_answers(self) -> bool:
        """Whether `apply` can return a value, as far as the compiler can tell."""
        combiner = self.combiner
        if self.spec.combine.whole:
            with np.errstate(all="ignore"):
                total = combiner.finish(combiner.start(combiner, 0, 0, 0))
        else:
            total = combiner.load(combiner.identity, 0)
        facts = facts_of(self.binding, "apply", self.kernel == "python", total)
        return facts is None or facts.returns is not None

    def start(self, outcomes: np.ndarray) -> np.ndarray:
        """Act on what `init` returned; return the vertices that are to scatter."""
        self.e.outcome[: len(outcomes)] = outcomes
        if not any(self.shard.group.gather_all(bool((outcomes != loops.NO_ANSWER).any()))):
            self.wake_all()
        return self.collect(self.masters)

    # Between rounds.

    def adopt(self, settings: Settings) -> None:
        """Take on the parameters and directions that the hook left."""
        for name, value in settings.members.items():
            setattr(self.data, f"p_{name}", value)
        self.e.data = self.data
        spec, shard = self.spec, self.shard
        scatters = self.outward or not spec.always_awake
        self.gathering = shard.arcs(settings.gather)
        self.scattering = shard.arcs(settings.scatter if scatters else 0, spec.messages)
        self.e.idle = not (self.gathering.kinds or spec.messages)
        if spec.combine.whole:
            self._lists()  # sorted first, these may serve for scattering too
        self.e.two_passes = self.writes_edges and self.scattering.kinds == BOTH
        if spec.combine.whole and not shard.receives_at_home(self.gathering.kinds):
            raise InputError(
                f"{spec.combine} needs all of a vertex's edges on one worker: use --partition rows"
                " or ranges, and no `class Edge` if it gathers in both directions"
            )

    def publish(self, aggregates: dict[str, np.ndarray]) -> None:
        for name, value in aggregates.items():
            self.binding.aggregators[name].value = value[()]

    def wake_all(self) -> None:
        self.frontier.awake[: self.shard.masters] = 1
        front.overflow(self.frontier)

    def begin_round(self, number: int, threshold: float) -> np.ndarray:
        """Return the held vertices that are now to scatter."""
        self.round = number
        if self.blocks and self.blocks.step.reads["self"]:
            self.blocks.touch()
        if not self.frontier.holds:
            return self.masters[:0]
        count = self.runner.call(front.release, self.frontier, float(threshold))
        released: np.ndarray = self.frontier.senders[:count]
        return released

    def awake(self) -> int:
        if self.spec.always_awake:
            return self.shard.masters
        return self.runner.call(front.count_awake, self.frontier)

    def effort(self) -> Effort:
        """Report, and start counting afresh."""
        changed, updates, visits, held, _ = self.counts.tolist()
        self.counts[: front.HELD] = 0
        aggregates = {}
        for name, (combine, identity) in self.spec.aggregators.items():
            rows = self.binding.aggregators[name].rows
            aggregates[name] = combine.ufunc.reduce(rows)[: identity.size].reshape(identity.shape)
            rows[:] = identity.flat[0]
        _, sent, least = self.frontier.buckets.tolist()
        return Effort(changed, updates, visits, self.awake(), held, sent, least, aggregates)

    # The steps of a wave.

    def schedule(self) -> range:
        """The waves of a round. Where no vertex can see another, one is enough."""
        apart = self.spec.always_awake and not (self.gathering.kinds or self.scattering.kinds)
        return range(EVERYONE, 0) if apart else range(self.waves)

    def is_due(self, wave: int) -> bool:
        return self.spec.always_awake or bool(self.frontier.queued[wave])

    def take(self, wave: int) -> np.ndarray:
        """The vertices to run in a wave, valid until the next call. Wave `waves` is the mirrors."""
        if wave == EVERYONE:
            return self.masters
        frontier = self.frontier
        vertices: np.ndarray = frontier.members[frontier.start[wave] : frontier.start[wave + 1]]
        if self.spec.always_awake and wave < self.waves:
            return vertices
        if len(vertices) >= MANY and front.is_full(frontier, wave) and not frontier.blocks:
            count = sieve(self.runner, frontier.awake, vertices, frontier.batch)
            frontier.queued[wave] = 0
        else:
            count = frontier.queued[wave] and self.runner.call(front.take, frontier, wave)
        batch: np.ndarray = frontier.batch[:count]
        return batch

    def is_whole(self, vertices: np.ndarray, wave: int) -> bool:
        """Whether these, in the order that `take` gave them, are all of a wave."""
        first, last = (0, self.waves) if wave == EVERYONE else (wave, wave + 1)
        return bool(len(vertices) == self.frontier.start[last] - self.frontier.start[first])

    def span(self, wave: int, peer: int = -1) -> tuple[int, int]:
        """The range of our masters in a wave, or of our mirrors of a peer's."""
        at = (peer + 1) * (self.waves + 1) + wave
        return self.cuts[at], self.cuts[at + 1]

    def _lists(self) -> Any:
        """The arcs to gather over, by receiver."""
        step = self.steps["gather"]
        return self.shard.lists(self.gathering, False, step.weighted, step.numbered)

    def gather(self, vertices: np.ndarray, wave: int, peer: int = -1) -> None:
        """Total the arcs that this worker holds for some of its masters, or of a peer's."""
        if not (len(vertices) and self.e.gathers and self.gathering.kinds):
            return
        visits = self.blocks and self.blocks.gather(
            self.gathering, len(vertices), *self.span(wave, peer)
        )
        if visits is None:
            tasks = tasks_for(len(vertices))
            visits = self.runner.across(loops.gather, tasks, self.e, self._lists(), vertices, tasks)
        self.counts[front.VISITS] += visits

    def give_up(self, mirrors: np.ndarray) -> Table:
        """The totals of these mirrors, which start again from nothing."""
        partials = tuple(column[mirrors] for column in self.combiner.totals)
        if self.spec.consumes:
            for column, identity in zip(self.combiner.totals, self.combiner.identity, strict=True):
                column[mirrors] = identity
        return partials

    def absorb(self, vertices: np.ndarray, partials: Table) -> None:
        self.runner.call(loops.absorb, self.combiner, vertices, partials)

    def wake(self, vertices: np.ndarray, messages: Table | None = None) -> None:
        if messages:
            self.runner.call(scatter.receive, self.e, vertices, messages)
        else:
            self.runner.call(front.wake_each, self.frontier, vertices)

    def apply(self, vertices: np.ndarray) -> np.ndarray:
        """Return the vertices that are to scatter now, valid until the next call."""
        if not len(vertices):
            return vertices
        arcs, tasks = None, tasks_for(len(vertices))
        if self.e.whole:
            arcs, before = self._lists(), np.empty(len(vertices) + 1, np.int64)
            self.counts[front.VISITS] += self.runner.call(loops.tally_work, arcs, vertices, before)
            tasks = min(max(tasks, int(before[-1]) // TASK_ARCS), SLOTS, len(vertices))
            self.e.cuts[: tasks + 1] = before.searchsorted(
                np.arange(tasks + 1) * before[-1] // tasks
            )
        changed = self.runner.across(loops.apply, tasks, self.e, arcs, vertices, tasks)
        if not self.answers:
            advice = "return True if the vertex changed, and False if not"
            raise refuse(self.spec.steps["apply"], f"`apply` never returns a value; {advice}")
        self.counts[front.CHANGED] += changed
        self.counts[front.UPDATES] += len(vertices)
        self.written(vertices)
        return self.collect(vertices)

    def collect(self, vertices: np.ndarray) -> np.ndarray:
        if self.spec.always_awake and not self.scattering.kinds:
            return vertices[:0]
        senders: np.ndarray = self.frontier.senders
        if len(vertices) >= MANY and not (self.frontier.holds or self.e.stays):
            return senders[: sieve(self.runner, self.e.outcome, vertices, senders)]
        return senders[: self.runner.call(loops.collect, self.e, vertices)]

    def written(self, vertices: np.ndarray) -> None:
        """Let gathers see the new state of these replicas."""
        tasks = tasks_for(len(vertices))
        for name, seen in self.seen.items():
            columns = as_rows(self.state[name]), as_rows(seen)
            self.runner.across(loops.copy_rows, tasks, *columns, vertices, tasks)
        if self.blocks:
            self.blocks.touch(vertices)

    def scatter(self, senders: np.ndarray) -> None:
        if len(senders) and self.scattering.kinds:
            self.counts[front.VISITS] += self.scatterer(self.scattering, senders)

    def sprint(self, rounds: int, budget: int) -> int:
        """Run up to so many rounds without returning to Python, if they are small; say how many."""
        spec = self.spec
        if spec.always_awake or spec.combine.whole or self.round < sprint.AFTER:
            return 0
        most = min(sprint.MOST_AWAKE, self.shard.size // 4 + 64)
        if self.awake() > most:
            return 0
        if self.blocks:
            self.blocks.touch()
        outward = self.scatterer.lists(self.scattering, True)
        inward = self._lists() if self.e.gathers else outward
        return self.runner.call(sprint.sprint, self.e, inward, outward, rounds, most, budget)
