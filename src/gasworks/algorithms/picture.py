"""A comparison as a picture: error against time, and what each worker was doing."""

from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from .. import datasets
from ..errors import InputError
from ..runtime.trace import ACTIVITIES, SLOWED, Trace
from .comparison import Comparison, Trial, typical

FORMATS = ("png", "svg", "pdf")
SHADES = ("#3b6ea5", "#f2b134", "#d1495b", "#c9ced6")  # one for each activity
LINES = {"sync": "ko-", "waves": "C0s-", "ssp": "C4^-", "async": "C2D-"}
COLUMNS = 300  # a lane is drawn as this many slices of time, however many marks it has


def format_of(path: Any) -> str:
    if (ending := Path(path).suffix.lower()[1:]) not in FORMATS:
        raise InputError(f"cannot draw {path}: its name must end in .png, .svg or .pdf")
    return ending


def draw(comparison: Comparison, path: Any) -> None:
    facts, runs = comparison.report.facts, {m: typical(t) for m, t in comparison.trials.items()}
    height = np.clip(1.6 + 0.3 * len(runs) * (facts["workers"] + 0.7), 4, 12)
    figure = Figure((11, height), layout="constrained")
    halves: Any = figure.subfigures(1, 2, width_ratios=(2, 3))
    _errors(halves[0].subplots(), comparison, runs)
    _timelines(halves[1], runs, facts["workers"], slowed="straggler" in facts)
    title = f"{facts['algorithm']}: {comparison.report.edges:,} edges, workers: {facts['workers']}"
    figure.suptitle(title + (f"; {facts['straggler']}" if "straggler" in facts else ""))
    with datasets.whole_file(path) as stream:
        figure.savefig(stream, format=format_of(path), dpi=100)


def _errors(axes: Any, comparison: Comparison, runs: dict[str, Trial]) -> None:
    facts, errors = comparison.report.facts, []
    for mode, last in runs.items():
        trials = [*comparison.curves[mode], last]
        errors += [trial.error for trial in trials]
        points = last.when([t.report.vertex_updates for t in trials]), [t.error for t in trials]
        axes.plot(*points, LINES[mode], label=mode, markersize=3.5, linewidth=1.2)
    sizes = [error for error in errors if 0 < error < np.inf]
    if sizes and min(errors) > 0 and max(sizes) > 20 * min(sizes):
        axes.set_yscale("log")
    elif sizes and min(errors) == 0 and max(sizes) > 20 * min(sizes):
        axes.set_yscale("symlog", linthresh=min(sizes))  # an exact answer has no logarithm
    if "accuracy" in facts:
        axes.axhline(facts["accuracy"], color="grey", linestyle=":", label="accuracy")
    axes.set(xlabel="seconds", ylabel=facts["measure"], xlim=(0, None))
    axes.legend(frameon=False)
    axes.spines[["top", "right"]].set_visible(False)


def _timelines(figure: Any, runs: dict[str, Trial], workers: int, slowed: bool) -> None:
    end = max(t.times[-1] - run.start for run in runs.values() for t in run.report.traces)
    edges = np.linspace(0, end, COLUMNS + 1)
    panels = figure.subplots(len(runs), sharex=True, squeeze=False)[:, 0]
    for axes, (mode, run) in zip(panels, runs.items(), strict=True):
        for worker in range(workers):
            traces = [trace for trace in run.report.traces if trace.worker == worker]
            shares = sum(_shares(trace, run.start + edges) for trace in traces)
            floor = np.full(COLUMNS, worker + 0.45)
            for share, shade in zip(np.asarray(shares), SHADES, strict=True):
                axes.stairs(floor - 0.9 * share, edges, baseline=floor, fill=True, color=shade)
                floor = floor - 0.9 * share
        ticks = range(0, workers, 1 + workers // 9)
        axes.set(ylabel=mode, yticks=ticks, ylim=(workers - 0.5, -0.5), xlim=(0, end))
        axes.tick_params(axis="y", length=0)
        axes.spines[["top", "right", "left"]].set_visible(False)
    panels[-1].set_xlabel("seconds; a lane for each worker, blank while a run is set up or ended")
    keys = [Patch(color=c, label=name) for c, name in zip(SHADES, ACTIVITIES, strict=True)]
    figure.legend(
        handles=keys if slowed else keys[:SLOWED], loc="outside upper right", ncols=4, frameon=False
    )


def _shares(trace: Trace, edges: np.ndarray) -> np.ndarray:
    """For each activity, its share of the time between each two edges."""
    doing = trace.activities == np.arange(len(ACTIVITIES))[:, None]
    so_far = np.pad(np.cumsum(doing * np.diff(trace.times), axis=1), ((0, 0), (1, 0)))
    spent = np.diff([np.interp(edges, trace.times, row) for row in so_far])
    shares: np.ndarray = spent / np.diff(edges)
    return shares
