"""The modes side by side: one graph, one accuracy, repeated runs.

Nothing is measured from inside a timed run except the times at which workers change activity. The
error at some point of a run comes from another run, which is cut short after as many updates.
"""

import inspect
import logging
import math
import numbers
import time
from collections.abc import Callable, Iterable
from contextlib import closing
from dataclasses import replace
from functools import partial
from importlib import import_module
from typing import Any

import numpy as np

from .. import datasets, runtime
from ..errors import InputError, ProgramError
from ..gas import MODES, VertexProgram
from ..runtime import Result, Session
from ..runtime.holding import default_workers
from ..runtime.session import Reused
from ..runtime.trace import Probe
from .comparison import Comparison, Trial, drawing

log = logging.getLogger("gasworks")
Score = Callable[[Result], float]

TIGHTER, TIGHTEST = 1e-4, 1e-13  # the reference's tolerance, against the modes' and at all
ENCORES, LONGER = 50, 20  # its further rounds, and its limit as a multiple of `rounds`
HALVINGS = 6  # a mode is cut within a 64th of its run from where it reaches the accuracy
CURVE_POINTS = 12
# The built-ins that have many right answers: what is scored, and how.
SCORES: dict[str, tuple[str, Score]] = {
    "als": ("loss", lambda result: result.report.facts.get("loss", math.nan)),  # if untrained
    "coloring": ("colors", lambda result: result.report.facts["colors"]),
    "communities": ("1 - modularity", lambda result: 1 - result.report.facts["modularity"]),
}


def compare(
    algorithm: Any,
    graph: Any,
    *,
    modes: str | Iterable[str] | None = None,
    repeats: int = 5,
    straggler: float = 1.0,
    spell: float = math.inf,
    accuracy: float | None = None,
    score: Score | None = None,
    reference: Result | None = None,
    plot: Any = None,
    traces: Any = None,
    **options: Any,
) -> Comparison:
    """Run a built-in (`gw.pagerank`, or its name) or a vertex program in each mode.

    The error is the distance from `reference`, by default a tightly converged run, or else
    `score(result)`, where lower is better. Modes stop at the same `tolerance` if the algorithm has
    one, and otherwise at the worst error that any of them ends with; `accuracy` names another.
    With `straggler`, one worker takes that many times as long to compute; `seed` draws it, anew
    every `spell` seconds. `plot` and `traces` name a picture and a JSON file to write. The other
    options go to the algorithm, with 2 workers by default.

    >>> import gasworks as gw
    >>> table = gw.compare(gw.pagerank, [(0, 1), (1, 2)], modes="sync,waves", workers=1)
    >>> table["mode"].tolist(), bool(table["error"].max() < 1e-6)
    (['sync', 'waves'], True)
    """
    started, name, function = time.perf_counter(), *_callable(algorithm)
    wanted = _check(modes, repeats, straggler, spell, options)
    if accuracy is not None and not (isinstance(accuracy, numbers.Real) and accuracy == accuracy):
        raise InputError(f"--accuracy must be a number; got {accuracy!r}")
    if traces is not None:
        datasets.check_output(traces, graph, table=False)
    if plot is not None:
        datasets.check_output(plot, graph, table=False)
        drawing().format_of(plot)
    inherited = graph.options if isinstance(graph, Session) else runtime.Options(workers=2)
    if options.get("workers") is None:
        client = options.get("client")
        options["workers"] = inherited.workers if client is None else default_workers(client)
    workers = options["workers"]
    if straggler > 1 and workers == 1:
        raise InputError("--straggler needs 2 workers or more")
    seed = inherited.seed if options.get("seed") is None else options["seed"]

    with closing(Reused(graph)) as data:
        bench = _Bench(name, function, data, Probe(straggler, spell), options)
        first = bench.warm_up(wanted, explicit=modes is not None)
        measure, bench.score = ("score", score) if score else SCORES.get(name, ("error", None))
        if reference is not None or bench.score is None:
            truth = bench.reference(list(first.values())) if reference is None else reference
            measure, bench.score = "error", partial(distance, truth)
        if measure not in ("error", "score"):
            log.info("%s has no one right answer, so the error column holds its %s", name, measure)
        whole = {mode: bench.judge(result) for mode, result in first.items()}
        if accuracy is None and bench.tolerance is None and options.get("rounds") is None:
            accuracy = max((t.error for t in whole.values() if t.report.converged), default=None)
        cuts = {mode: bench.cut(mode, trial, accuracy) for mode, trial in whole.items()}
        trials: dict[str, list[Trial]] = {mode: [] for mode in whole}
        for _ in range(repeats):  # in turn, so that a change in the machine's load hits all alike
            for mode, updates in cuts.items():
                trials[mode].append(bench.trial(mode, "timing", updates))
        drawn = plot is not None or traces is not None
        curves = {mode: bench.curve(mode, trials[mode][0]) for mode in trials if drawn}

    like = next(iter(whole.values())).report
    report = runtime.Report(like.vertices, like.edges, workers=workers, input=like.input)
    report.mode, report.replication = ",".join(trials), like.replication
    report.gave_up = any(trial.report.gave_up for each in trials.values() for trial in each)
    report.converged = not report.gave_up
    report.seconds.update(bench.seconds, total=time.perf_counter() - started)
    report.facts = {"algorithm": options.get("program", name), "workers": workers}
    report.facts |= {"repeats": repeats, "measure": measure}
    if (goal := bench.tolerance if accuracy is None else accuracy) is not None:
        report.facts["accuracy"] = goal
    if straggler > 1:
        who = f"worker {bench.probe.slow_worker(seed, workers)}"
        who = who if spell == math.inf else f"a worker drawn every {spell:g} s"
        report.facts["straggler"] = f"{who}, {straggler:g} times as slow (seed {seed})"
    comparison = Comparison.of(report, trials, curves)
    if traces is not None:
        comparison.save(traces)
    if plot is not None:
        drawing().draw(comparison, plot)
    return comparison


def distance(reference: Result, result: Result) -> float:
    """The worst column's L1 distance over the reference's L1 norm.

    Where values are not finite floats, it is the share of them that differ.
    """
    if result.columns != reference.columns or len(result) != len(reference):
        raise InputError("the reference must have the same rows and columns as the result")
    worst = 0.0
    for name in reference.columns[1:]:
        right, found, error = reference[name], result[name], 0.0
        wrong = right != found
        if right.dtype.kind == "f":
            finite = np.isfinite(right) & np.isfinite(found)
            wrong &= ~finite & ~(np.isnan(right) & np.isnan(found))
            error = np.abs(right[finite] - found[finite]).sum() / (np.abs(right[finite]).sum() or 1)
        worst = max(worst, float(error + wrong.sum() / max(wrong.size, 1)))
    return worst


def _callable(algorithm: Any) -> tuple[str, Callable[..., Result]]:
    kind = algorithm if isinstance(algorithm, type) else type(algorithm)
    if issubclass(kind, VertexProgram):
        return kind.__name__, partial(runtime.run, algorithm)
    named = isinstance(algorithm, str)
    function = vars(import_module("gasworks.api")).get(algorithm) if named else algorithm
    if not callable(function) or (named and not hasattr(function, "command")):
        raise InputError(f"compare takes an algorithm or a vertex program; got {algorithm!r}")
    return getattr(function, "__name__", "the algorithm"), function


def _check(modes: Any, repeats: Any, straggler: Any, spell: Any, options: Any) -> list[str]:
    """Refuse what makes no sense; return the modes as a list."""
    for name in ("mode", "checkpoint"):
        if options.pop(name, None) is not None:
            raise InputError(f"compare runs each of --modes from the start, and takes no --{name}")
    if not isinstance(repeats, numbers.Integral) or int(repeats) < 1:
        raise InputError(f"--repeats must be a whole number of 1 or more; got {repeats!r}")
    if not (isinstance(straggler, numbers.Real) and 1 <= float(straggler) <= 1000):
        raise InputError(f"--straggler says how many times as slow, 1 to 1000; got {straggler!r}")
    if not (isinstance(spell, numbers.Real) and float(spell) >= 1e-6):
        raise InputError(f"--spell must be a number of seconds above 0; got {spell!r}")
    if isinstance(modes, str):
        modes = modes.replace(",", " ").split()
    wanted = list(dict.fromkeys(MODES if modes is None else modes))
    if not wanted or not set(wanted) <= set(MODES):
        raise InputError(f"--modes takes some of {','.join(MODES)}; got {wanted}")
    return wanted


class _Bench:
    """Runs one algorithm again and again on the same workers and shards."""

    def __init__(
        self,
        name: str,
        function: Callable[..., Result],
        data: Reused,
        probe: Probe,
        options: dict[str, Any],
    ) -> None:
        self.name, self.function, self.data, self.probe = name, function, data, probe
        self.options, self.progress = options, options.pop("progress", None)
        self.score: Any = None
        self.seconds: dict[str, float] = {}
        own = inspect.signature(function).parameters.get("tolerance")
        self.tolerance = options.get("tolerance", own.default) if own else None

    def run(self, doing: str, **options: Any) -> Result:
        if self.progress:
            self.progress(doing)
        result = self.function(self.data, **self.options | options)
        for phase, spent in result.report.seconds.items():
            self.seconds[phase] = self.seconds.get(phase, 0.0) + spent
        return result

    def warm_up(self, modes: list[str], explicit: bool) -> dict[str, Result]:
        """Compile and sort for each mode. One that is refused is left out, unless it was named."""
        results, refusals = {}, {}
        for mode in modes:
            try:
                results[mode] = self.run(f"warming up {mode}", mode=mode, probe=self.probe)
            except InputError as error:
                if explicit or isinstance(error, ProgramError) or not self.data.session:
                    raise
                refusals[mode] = error
            if mode in results and not results[mode].report.traces:
                raise InputError(f"{self.name} does not run in rounds, so it has no modes")
        for mode, refusal in refusals.items():
            if not results:
                raise refusal
            log.warning("%s is left out: %s", mode, refusal)
        return results

    def reference(self, answers: list[Result]) -> Result:
        """The limit that the modes approach, as nearly as it can be had."""
        doing = "finding the reference"
        if self.tolerance is not None:
            tight = max(self.tolerance * TIGHTER, min(self.tolerance, TIGHTEST))
            return self.run(doing, tolerance=tight, rounds=None)
        first, *others = answers
        if others and first.report.converged and not any(distance(first, a) for a in others):
            return first
        # A program that is given a number of rounds may be one that never ends by itself.
        rounds = self.options.get("rounds")
        rounds = rounds and min(LONGER * rounds + ENCORES, 2**62)
        return self.run(doing, rounds=rounds, probe=Probe(encores=ENCORES))

    def judge(self, result: Result) -> Trial:
        error = self.score(result)
        if not isinstance(error, numbers.Real):
            raise InputError(f"the score must be a number; got {type(error).__name__}")
        return Trial(result.report, float(error))

    def trial(self, mode: str, doing: str, updates: int) -> Trial:
        probe = replace(self.probe, updates=updates)
        return self.judge(self.run(f"{doing} {mode}", mode=mode, probe=probe))

    def cut(self, mode: str, whole: Trial, accuracy: float | None) -> int:
        """The vertex updates after which a mode is accurate enough, if that is before its end."""
        enough, low, high = self.probe.updates, 0, whole.report.vertex_updates
        if accuracy is not None and whole.error > accuracy:
            log.warning("%s ends at %.3g, short of %.3g", mode, whole.error, accuracy)
        for _ in range(HALVINGS if accuracy is not None and whole.error < accuracy else 0):
            middle = (low + high) // 2
            if self.trial(mode, "matching the accuracy in", middle).error <= (accuracy or 0):
                enough = high = middle
            else:
                low = middle
        return enough

    def curve(self, mode: str, timed: Trial) -> list[Trial]:
        """Runs that stop at even steps of the way."""
        most = timed.report.vertex_updates
        steps = sorted({most * step // CURVE_POINTS for step in range(CURVE_POINTS)})
        return [self.trial(mode, "tracing the error of", updates) for updates in steps]
