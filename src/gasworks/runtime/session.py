"""`run`, and the session that it and every algorithm work in."""

import copy
import logging
import time
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from .. import native
from ..clock import Clock, phase
from ..datasets import ReadOptions
from ..errors import ConvergenceWarning, InputError, ProgramError
from ..gas import Spec, VertexProgram
from ..gas.colouring import colour
from ..gas.spec import working_copy
from ..graph import Graph
from ..partition import BOTH, FORWARD, Layout, reverse, strategy_for
from .checkpoints import make_folder
from .holding import Holding, default_workers
from .initial import initial_state
from .job import assemble
from .options import Options, split
from .protocol import Plan
from .recovery import Recovery
from .referee import round_limit
from .report import Report
from .result import Result
from .worker import Listener

log = logging.getLogger("gasworks")


def run(program: Any, graph: Any, initial: Any = None, **options: Any) -> Result:
    """Run a vertex program on a graph, or on whatever `read` takes.

    `initial` gives the fields that vertices have before `init`: an earlier result, or a table or
    file whose first column holds ids. The options are the engine's and those of `read`.
    """
    with Session(graph, **options) as session:
        return session.run(program, initial)


class Session:
    """A graph that is read and partitioned once, on workers that stay until the session closes.

    Pass it in place of a graph. Its engine options are the defaults of what runs in it.

    >>> import gasworks as gw
    >>> with gw.Session([("a", "b"), ("b", "c")]) as graph:
    ...     [gw.pagerank(graph, damping=d).top(1)[0][0] for d in (0.5, 0.9)]
    ['c', 'c']
    """

    def __init__(self, data: Any, needs: dict[str, Any] | None = None, /, **options: Any) -> None:
        """`needs` holds the options of reading that an algorithm sets, such as `nonnegative`."""
        self._started, self._clock = time.perf_counter(), Clock()
        engine, reading = split(options)
        if isinstance(data, Reused):
            data, reading = data.open(needs, options, self._clock), {}
        self._borrowed = isinstance(data, Session)
        if not self._borrowed and "workers" not in engine:
            engine["workers"] = default_workers(engine.get("client"))
        self.options: Options = replace(data.options if self._borrowed else Options(), **engine)
        if self.options.checkpoint is not None:
            make_folder(self.options.checkpoint)
        with self.working("reading"), phase("read"):
            if self._borrowed:
                self.holding: Holding = data.holding
                self._check_loan(data.options, reading, needs or {})
            else:
                self.holding = Holding(data, ReadOptions.of(reading | (needs or {})), self.options)
        self.graph: Graph = self.holding.outline  # its `n` and other facts, but no rows
        self.report = Report(self.graph.n, self.holding.edges, workers=self.options.workers)
        self.report.input = self.graph.origin.summary()

    def _check_loan(self, lender: Options, reading: dict[str, Any], needs: dict[str, Any]) -> None:
        lasting = "workers", "client", "collect"
        fixed = [n for n in lasting if getattr(self.options, n) != getattr(lender, n)]
        for name in (*reading, *fixed):
            raise InputError(f"{name} must be given when the session is opened")
        if needs.get("nonnegative") and not self.holding.reading.nonnegative:
            self.holding.execute(_require_weights)

    def __enter__(self) -> Session:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def close(self) -> None:
        """Workers that hold the ids of a result end when it and the session are dropped."""
        if not (self._borrowed or self.holding.lent):
            self.holding.close()

    @contextmanager
    def working(self, doing: str = "computing") -> Iterator[None]:
        """Give a block the session's threads, and count its time."""
        if self.options.progress:
            self.options.progress(doing)
        with self._clock, native.use_threads(self.options.threads), phase("compute"):
            yield

    def execute(self, job: Any, *args: Any, listener: Listener | None = None) -> list[Any]:
        """Call `job(worker, *args)` on every worker at once, for a kernel that is not a program.

        If a worker is lost, new ones do the job again: it must not rely on an earlier one.
        """
        attempt = partial(self.holding.each, job, [args] * self.options.workers, listener)
        with self.working():
            return self.holding.persist(attempt, self.options.retries)

    def layout(self, home_arcs: int = FORWARD, numbered: bool = False, cut: bool = True) -> Layout:
        """The layout that the options ask for. Without `cut`, a vertex cut gives way to rows."""
        strategy = strategy_for(self.options.partition)
        if strategy.place and not cut:
            if self.options.workers > 1:
                log.info("partitioned by rows, since each vertex needs its edges together")
            strategy = strategy_for("rows")
        return Layout(strategy, 0 if strategy.place else home_arcs, numbered)

    def result(self, columns: dict[str, Any], with_ids: bool = True, **how: Any) -> Result:
        """The ids and these columns, with the report of all that has run so far."""
        table = {"id": self.holding.ids} | columns if with_ids else columns
        self.report.seconds.update(self._clock.seconds, total=time.perf_counter() - self._started)
        return Result(table, copy.deepcopy(self.report), **how)

    def run(self, program: Any, initial: Any = None, **options: Any) -> Result:
        """Run a program. Engine options given here hold for this run only."""
        chosen, graph = replace(self.options, **options), self.holding
        with self.working("preparing"):
            program = working_copy(program, graph.locate, self.graph.n)
            plan = self._plan(program, initial, chosen)
            recovery = Recovery(graph, program, plan, chosen, self.report)
            parts, referee = graph.persist(recovery.attempt, chosen.retries), recovery.referee
            vars(self.report).update(vars(referee.report))
            state = assemble(self.graph.n, [p.index for p in parts], [p.state for p in parts])
            rows = [np.asarray(part.rows) for part in parts]
            edges = assemble(graph.edges, rows, [p.edge_state for p in parts])
        self.report.mode = plan.mode
        self.report.bytes_sent += sum(part.bytes_sent for part in parts)
        self.report.traces += [part.trace for part in parts if part.trace]
        self.report.replication = sum(part.replicas for part in parts) / (self.graph.n or 1) or 1.0
        if self.report.gave_up:
            warnings.warn(
                f"{plan.spec.name} had not settled after {referee.round:,} rounds, so it was"
                " stopped; --rounds sets another limit",
                ConvergenceWarning,
                stacklevel=3,
            )
        for columns, fields in (state, plan.spec.state), (edges, plan.spec.edge_state):
            for name in columns:
                if fields[name].is_vertex:
                    columns[name] = self._named(name, columns[name])
        edges = {k: v if isinstance(v, np.ndarray) else v.to_numpy() for k, v in edges.items()}
        return self.result(state, edges=edges, program=program)

    def _named(self, name: str, indices: np.ndarray) -> Any:
        if indices.ndim > 1 or ((indices < -1) | (indices >= self.graph.n)).any():
            raise ProgramError(f"the field {name} is a gw.Vertex, but does not hold an index or -1")
        return self.holding.ids.take(indices)

    def _plan(self, program: VertexProgram, initial: Any, options: Options) -> Plan:
        spec = Spec.of(program)
        mode = _mode(program, spec, options)
        gather, scatter = spec.settings.gather, spec.settings.scatter
        # Messages leave from the sender's worker, as in Pregel; gathers run on the receiver's.
        home = reverse(scatter) if spec.messages else gather | scatter
        home = BOTH if self.graph.undirected else home or FORWARD
        if home == BOTH and spec.edge_state:  # an edge with fields must exist only once
            home = FORWARD if gather in (0, BOTH) else gather
        colours = None
        if program.exclusive:
            parts = self.holding.execute(_colours, self.layout(BOTH, cut=False))
            colours = assemble(self.graph.n, *map(list, zip(*parts, strict=True)))["color"]
        free = options.workers > 1 and mode in ("ssp", "async")
        return Plan(
            spec=spec,
            layout=self.layout(home, spec.numbered, cut=not spec.combine.whole),
            mode=mode,
            kernel=options.kernel,
            seed=options.seed,
            staleness=options.staleness,
            last_round=options.rounds
            if options.rounds is not None
            else 2**62
            if free
            else round_limit(self.graph.n),
            watched=hasattr(program, "between_rounds") or bool(spec.aggregators),
            initial=initial_state(initial, spec.state, self.holding),
            colours=colours,
            probe=options.probe,
        )


class Reused:
    """Data for many calls of one algorithm. The first opens a session, reading as it needs to."""

    def __init__(self, data: Any) -> None:
        self.data = data
        self.session: Session | None = None
        self.made: dict[str, Any] = {}  # by `once`

    def open(self, needs: dict[str, Any] | None, options: dict[str, Any], clock: Clock) -> Session:
        """The time for reading goes on the clock of the call that needed it."""
        if self.session is None:
            lasting = options | dict.fromkeys(("mode", "rounds", "probe"))
            self.session = Session(self.data, needs, **lasting)
            clock.add(self.session._clock.seconds)
        return self.session

    def close(self) -> None:
        for each in (*self.made.values(), self.session):
            if isinstance(each, Reused | Session):
                each.close()


def original(data: Any) -> Any:
    """What the user gave, for an algorithm that must know its kind."""
    return data.data if isinstance(data, Reused) else data


def once[T](data: Any, name: str, make: Callable[[], T]) -> T:
    """What an algorithm makes of its data. If that is `Reused`, only the first call makes it."""
    made: dict[str, T] = data.made if isinstance(data, Reused) else {}
    if name not in made:
        made[name] = make()
    return made[name]


def derived(data: Any, name: str, graph: Graph) -> Any:
    """A graph that was made from the data, to be reused if the data is."""
    return once(data, name, partial(Reused, graph)) if isinstance(data, Reused) else graph


def _colours(worker: Any, layout: Layout) -> tuple[np.ndarray, dict[str, np.ndarray]]:
    shard = worker.shard(layout)
    masters = slice(shard.masters)
    return shard.index[masters], {"color": colour(shard).value[masters]}


def _require_weights(worker: Any) -> None:
    worker.edges.require_weights(nonnegative=True)


def _mode(program: VertexProgram, spec: Spec, options: Options) -> str:
    own_waves = "wave" in spec.steps and program.modes == VertexProgram.modes
    mode = options.mode or ("waves" if own_waves else program.modes[0])
    if mode not in program.modes:
        raise InputError(
            f"{spec.name} gives right answers only in {' or '.join(program.modes)} mode"
        )
    if program.exclusive and options.workers > 1 and mode in ("ssp", "async"):
        raise InputError(
            f"{spec.name} is exclusive, and in {mode} mode neighbours on two workers could update"
            " together: use --mode waves, or one worker"
        )
    return mode
